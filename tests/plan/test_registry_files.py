"""Broken files that the registry names. Heat asks of an unused one only that its client find it."""

import pytest

from support.harness import HEADER
from support.heat_api import HeatApi
from support.service import serving
from support.stacks import attr, probe, resource, scaling_group, stack

REGISTRY = {"resource_registry": {"Lib::Good": "good.yaml", "Lib::Bad": "bad.yaml"}}
GOOD = HEADER + "resources: {v: {type: OS::Heat::Value, properties: {value: 1}}}\n"
BAD = {"type": "Lib::Bad"}
# The file's content, and the file, line and cause of its error.
BROKEN = {
    "bad YAML": (HEADER + "resources:\n    a: 1\n  b: 2\n", "bad.yaml", 4, "invalid YAML"),
    "a list": ("- a\n", "bad.yaml", 1, "this is no template"),
    "empty": ("", "bad.yaml", 1, "this is no template"),
    "no version": ("a: 1\n", "bad.yaml", 1, "version"),
    "not UTF-8": (HEADER + "description: café\n", "bad.yaml", 2, "not UTF-8"),
    "missing": (None, "env.yaml", 4, "cannot read"),
    "too large": (HEADER + "#" * 5000, "env.yaml", 4, "larger than"),
    "names a missing one": (HEADER + "resources: {a: {type: no.yaml}}", "bad.yaml", 2, "no.yaml"),
    "names a broken one": (HEADER + "resources: {a: {type: 0.yaml}}", "0.yaml", 1, "no template"),
    "gets a missing one": (HEADER + "outputs: {a: {value: {get_file: x}}}", "bad.yaml", 2, "read"),
    "names itself": (HEADER + "resources: {a: {type: bad.yaml}}", "bad.yaml", 2, "includes itself"),
}
UNREADABLE = ("missing", "too large", "names a missing one", "gets a missing one")


@pytest.fixture
def with_bad(hotseat, monkeypatch):
    """Writes the files, and gives the flags that name the environment."""

    def write(kind):
        if kind == "too large":
            monkeypatch.setattr("hotseat.template.limits.FILE_BYTES", 4096)
        hotseat.write("good.yaml", GOOD)
        hotseat.write("0.yaml", "")
        if (text := BROKEN[kind][0]) is not None:
            (hotseat.folder / "bad.yaml").write_text(text, "latin-1")
        return "-e", hotseat.write("env.yaml", REGISTRY)

    return write


@pytest.mark.parametrize("kind", [kind for kind in BROKEN if kind not in UNREADABLE])
def test_an_unused_file_is_warned_of_and_stops_nothing(hotseat, with_bad, kind):
    template, flags = stack(web=scaling_group({"type": "Lib::Good"}, 1, 2)), with_bad(kind)
    [warning] = hotseat.plan(template, *flags)["warnings"]
    assert (warning["file"].rpartition("/")[2], warning["line"]) == ("env.yaml", 4)
    assert "no resource uses this file" in warning["message"]
    assert BROKEN[kind][3] in warning["message"]
    hotseat.up(template, *flags)
    hotseat.json("scale", "main", "web", "2")
    assert "web/1/v" in hotseat.resources()
    hotseat.json("down", "main", "--yes")


@pytest.mark.parametrize(
    ("kind", "used"),
    [*((kind, "Bad") for kind in BROKEN), *((kind, "Good") for kind in UNREADABLE)],
)
def test_a_file_that_is_used_or_cannot_be_read_is_refused(hotseat, with_bad, kind, used):
    _, file, line, cause = BROKEN[kind]
    template = stack(a={"type": f"Lib::{used}"})
    error = hotseat.up(template, *with_bad(kind), status=2)["errors"][0]
    assert (error["file"].rpartition("/")[2], error["line"]) == (file, line)
    assert cause in error["message"]


def group(count, member=BAD):
    return resource("OS::Heat::ResourceGroup", count=count, resource_def=member)


@pytest.mark.parametrize(
    ("user", "status"),
    [
        (group(1), 2),
        (scaling_group(BAD, 0, 1), 2),
        (group(attr("later", "output")), 2),
        (group(attr("later", "output"), {"type": "outer.yaml"}), 2),
        (group(attr("later", "output"), {"type": "Lib::Good"}), 0),
        (group(0), 0),
        (BAD | {"condition": False}, 0),
    ],
)
@pytest.mark.parametrize("kind", ["bad YAML", "names a broken one"])
def test_a_file_is_used_if_a_member_may_come_to_have_it(hotseat, with_bad, kind, user, status):
    hotseat.write("outer.yaml", stack(inner=BAD))
    hotseat.plan(stack(later=probe(value="1"), user=user), *with_bad(kind), status=status)


def test_heats_api_refuses_a_broken_file_only_where_it_is_used(hotseat, quick_polls):
    texts = [text for kind, (text, *_) in BROKEN.items() if kind not in ("too large", "not UTF-8")]
    with serving(hotseat.home) as client:
        heat = HeatApi(client)
        for number, text in enumerate(texts):
            files = {"good.yaml": GOOD, "0.yaml": ""} | ({} if text is None else {"bad.yaml": text})
            sent = {"files": files, "environment": REGISTRY}
            path = heat.create(stack(a={"type": "Lib::Good"}), f"s{number}", **sent)
            assert heat.get(f"{path}/files") == files
            assert ".yaml" in heat.refusal(stack(a=BAD), **sent)["error"]["message"]
        heat.change("PATCH", path, {})
