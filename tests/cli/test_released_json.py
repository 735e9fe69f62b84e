"""Scripts read the JSON of a release. A field may be added, and none may go or change its kind."""

from pathlib import Path

from support.harness import hosts
from support.stacks import policy, rule, scaling_group, server, stack

RELEASED = Path(__file__).with_name("released_json.txt").read_text().splitlines()
KINDS = {str: "text", int: "number", float: "number", bool: "boolean", list: "list", dict: "map"}
TEMPLATE = stack(
    web=scaling_group(server(), 2, 9), grow=policy(1), apart=rule("diversity", "rack", "web")
) | {"outputs": {"size": {"value": {"get_attr": ["web", "current_size"]}}}}
COMMANDS = """
cloud init --inventory hosts.json
validate main.yaml
validate wrong.yaml
plan main.yaml
up main.yaml --yes
list
show main
outputs main
events main
check main
scale main web 9 --dry-run
explain main web/0
what-if --lose r1h1
evacuate r1h1 --yes
rebalance --dry-run
signal main grow
groups create quiet --type exclusivity --level host
groups list
groups show quiet
cloud map
inventory
down main --yes
""".strip().splitlines()


def fields_of(value, path=""):
    if value is not None and path:
        yield f"{path}={KINDS[type(value)]}"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields_of(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields_of(item, f"{path}[]")


def test_every_released_field_is_still_there(hotseat):
    hotseat.write("hosts.json", hosts(4, 2))
    hotseat.write("main.yaml", TEMPLATE)
    hotseat.write("wrong.yaml", stack(vm={"type": "OS::Nova::Sever"}))
    printed = {
        f"{command}: {field}"
        for command in COMMANDS
        for field in fields_of(hotseat.run(*command.split(), "--json").json)
    }
    assert set(RELEASED) - printed == set()
