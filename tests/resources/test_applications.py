"""Whole templates, written as people write them, go up, change, change back and go down."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.system

HERE = Path(__file__).with_name("applications")


@pytest.mark.parametrize(
    ("template", "changes"),
    [
        ("cluster.yaml", ["release=2.0", "workers=3", "ports=22"]),
        ("cluster.yaml", ["flavor=m1.medium", "workers=1"]),
        ("cluster.yaml", ["workers=0"]),
        ("elastic.yaml", ["stage=production"]),
        ("elastic.yaml", ["password=another", "flavor=m1.medium"]),
    ],
    ids=str,
)
def test_each_step_settles_and_nothing_is_left(hotseat, template, changes):
    counts = []
    for parameters in ([], changes, []):
        given = [HERE / template, "--stack", "main", *(f"-P{one}" for one in parameters)]
        assert hotseat.json("up", *given, "--yes", "--assume-signals")["output_errors"] == {}
        assert hotseat.json("plan", *given)["changes"] == []
        counts.append(len(hotseat.objects()))
    assert counts[0] == counts[-1]
    assert "swordfish" not in str(hotseat.events())
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []
