import os
import subprocess
import sys

import pytest

from hotseat.cli.main import SECTIONS
from support.harness import hosts
from support.shared import REPOSITORY
from support.stacks import probe, ref, resource, rule, server, stack

EXAMPLES = REPOSITORY / "examples"
MOST_RESOURCES = 20_000 if os.environ.get("TEST_ON_SERVER") else 500_000
TOO_MANY = f"the stack has more than {MOST_RESOURCES:,} resources"
COMMANDS = [name for section in SECTIONS.values() for name in section]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("resources:\n  a: [1\noutputs: {}\n", 4, "expected ',' or ']'"),
        ("resources:\n  a:\n    type: OS::Nova::Srever\n", 4, "unknown resource type"),
        (
            "resources:\n  a:\n    type: OS::Neutron::Net\n    properties:\n      nmae: x\n",
            6,
            "nmae",
        ),
        (
            "resources:\n  a: {type: OS::Heat::None, depends_on: b}\n"
            "  b: {type: OS::Heat::None, depends_on: a}\n",
            3,
            "a dependency cycle: a needs b needs a",
        ),
    ],
)
@pytest.mark.parametrize("command", ["validate", "plan", "up"])
def test_bad_input_names_its_line_and_touches_nothing(hotseat, command, text, line, message):
    (error,) = hotseat.json(command, hotseat.write("main.yaml", text), status=2)["errors"]
    assert (error["file"], error["line"]) == ("main.yaml", line)
    assert message in error["message"]
    assert hotseat.is_untouched()


@pytest.mark.parametrize(
    "words", [("up", "absent.yaml"), ("cloud", "init", "--inventory", "absent.yaml")]
)
def test_a_missing_file_is_named(hotseat, words):
    (error,) = hotseat.json(*words, status=2)["errors"]
    assert error["file"] == "absent.yaml"
    assert "no such file" in error["message"].lower()


def test_a_broken_inventory_names_its_line(hotseat):
    file = hotseat.write(
        "hosts.yaml", "hosts:\n  - {name: a, vcpus: many, ram_mb: 1, disk_gb: 1}\n"
    )
    (error,) = hotseat.json("cloud", "init", "--inventory", file, status=2)["errors"]
    assert (error["file"], error["line"]) == ("hosts.yaml", 2)


@pytest.mark.parametrize(
    "words", [("up",), ("up", "x.yaml", "-P", "novalue"), ("frobnicate",), ("show", "nobody")]
)
def test_a_misused_command_still_prints_one_json_document(hotseat, words):
    assert hotseat.json(*words, status=2)["errors"][0]["message"]


def test_all_mistakes_are_reported_at_once_with_the_way_to_each(hotseat):
    hotseat.write(
        "inner.yaml", "resources:\n  net: {type: OS::Neutron::Net, properties: {nmae: x}}\n"
    )
    template = stack(inner={"type": "inner.yaml"}, vm=server(image=ref("imgae")), image=probe())
    result = hotseat.run("validate", hotseat.write("main.yaml", template))
    assert result.status == 2
    for expected in (
        "inner.yaml:3:",
        "{nmae: x}",
        "did you mean 'name'?",
        "used at main.yaml:",
        "did you mean 'image'?",
    ):
        assert expected in result.stderr


@pytest.mark.parametrize("counts", [[10**12], [1000, 1000, 1000]])
def test_a_stack_past_the_limit_is_refused_before_it_is_expanded(hotseat, counts):
    member = probe()
    for count in counts:
        member = resource("OS::Heat::ResourceGroup", count=count, resource_def=member)
    assert hotseat.errors(stack(big=member)) == [TOO_MANY]


def test_templates_that_multiply_are_refused_before_they_are_expanded(hotseat):
    hotseat.write("9.yaml", stack(leaf=probe()))
    for level in range(9):
        hotseat.write(
            f"{level}.yaml", stack(**{f"r{n}": {"type": f"{level + 1}.yaml"} for n in range(10)})
        )
    assert hotseat.errors(stack(top={"type": "0.yaml"})) == [TOO_MANY]


def test_a_refusal_names_the_rule_its_line_and_the_fixes_and_touches_nothing(hotseat):
    hotseat.json("cloud", "init", "--inventory", EXAMPLES / "hosts.yaml")
    result = hotseat.run("up", EXAMPLES / "kafka.yaml")
    assert result.status == 3
    for expected in ("4 racks", "broker_racks", "kafka.yaml:", "makes it fit"):
        assert expected in result.stdout
    assert (hotseat.objects(), hotseat.json("list")["stacks"]) == ([], [])


def test_a_stack_goes_up_is_listed_and_shown_and_goes_down(hotseat):
    hotseat.json("cloud", "init", "--inventory", EXAMPLES / "hosts.yaml")
    planned = hotseat.json("plan", EXAMPLES / "shop.yaml")
    assert hotseat.json("list")["stacks"] == []
    hotseat.json("up", EXAMPLES / "shop.yaml")
    assert hotseat.hosts("shop") == planned["placements"]
    assert len({planned["placements"][f"db/{n}/server"][:2] for n in range(3)}) == 3
    assert "CREATE_COMPLETE" in hotseat.run("list").stdout
    assert "\x1b" not in hotseat.run("show", "shop").stdout
    assert hotseat.run("outputs", "shop", "db_addresses").stdout.count("192.0.2.") == 3
    assert "No changes" in hotseat.run("plan", EXAMPLES / "shop.yaml").stdout
    assert hotseat.json("down", "shop", "--yes")["status"] == "DELETE_COMPLETE"
    assert (hotseat.objects(), hotseat.json("list")["stacks"]) == ([], [])


def test_a_stack_respects_what_other_stacks_have_placed(hotseat):
    hotseat.cloud(hosts(1, 2, vcpus=4))
    template = stack(a=server("large"), alone=rule("affinity", "host", "a"))
    for name in ("one", "two"):
        hotseat.up(template, stack=name)
    assert {hotseat.hosts(name)["a"] for name in ("one", "two")} == {"r1h1", "r1h2"}
    assert hotseat.up(template, stack="three", status=3)["status"] == "infeasible"


def test_what_a_terminal_would_obey_is_shown_as_text(hotseat):
    hotseat.up(stack({"note": "\x1b[2Jgone"}))
    assert "\\x1b[2Jgone" in hotseat.run("show", "main").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(hotseat, name):
    result = hotseat.run(name, "--help")
    assert (result.status, f"hotseat {name}" in result.stdout) == (0, True)
    assert name in hotseat.run("--help").stdout


def test_validate_loads_nothing_heavy(hotseat):
    heavy = {
        "numpy",
        "ortools",
        "sqlalchemy",
        "asyncio",
        "rich",
        "yaql",
        "openstack",
        "cryptography",
    }
    program = (
        "import sys; from hotseat.cli.main import run; "
        f"assert run(['validate', {str(EXAMPLES / 'shop.yaml')!r}]) == 0; "
        f"print(sorted({heavy!r} & set(sys.modules)))"
    )
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert result.stdout.splitlines()[-1] == "[]"
