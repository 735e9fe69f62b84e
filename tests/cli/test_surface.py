"""Scripts rely on the commands and flags of a release. They may be added to, and nothing else."""

from collections import defaultdict
from pathlib import Path

import click

from support.commands import COMMANDS
from support.stacks import probe, scaling_group, stack

RELEASED = Path(__file__).with_name("released_commands.txt").read_text().splitlines()


def options_of(command):
    return [param for param in command.params if isinstance(param, click.Option)]


def test_every_released_command_and_flag_is_still_there():
    for line in RELEASED:
        name, _, flags = line.partition(":")
        known = {f for one in options_of(COMMANDS[name]) for f in (*one.opts, *one.secondary_opts)}
        assert {"--json", *flags.split()} <= known, name


def test_a_flag_has_one_short_form_and_one_kind_of_value_wherever_it_is():
    forms = defaultdict(set)
    for command in COMMANDS.values():
        for option in options_of(command):
            for flag in option.opts:
                forms[flag].add((frozenset(option.opts), option.is_flag, option.multiple))
    assert {flag for flag, found in forms.items() if len(found) > 1} == set()


def test_json_may_be_asked_for_before_the_command(hotseat):
    assert hotseat.run("--json", "cloud", "objects").json == {"objects": []}


def test_a_command_that_does_not_exist_gets_the_one_that_was_meant(hotseat):
    for wrong, right in (("evacuat", "evacuate"), ("destroy", "down")):
        assert hotseat.json(wrong, status=2)["errors"][0]["hint"] == f"did you mean {right!r}?"


def test_a_scaling_can_be_seen_without_being_done(hotseat):
    hotseat.up(stack(web=scaling_group(probe(), 1, 3)))
    changes = hotseat.json("scale", "main", "web", 2, "--dry-run")["changes"]
    assert [change["address"] for change in changes] == ["web", "web/1"]
    assert "web/1" not in hotseat.resources()


def test_a_parameter_that_is_no_longer_given_is_pointed_out(hotseat):
    template = stack(one=probe(value={"get_param": "release"}))
    template["parameters"] = {"release": {"type": "string", "default": "1"}}
    hotseat.up(template, "-P", "release=2")
    assert "release changes" in hotseat.plan(template)["notices"][0]["message"]
    assert hotseat.plan(template, "--existing")["notices"] == []


def test_progress_says_that_what_a_replacement_deletes_is_the_old_one(hotseat):
    hotseat.up(stack(one=probe(value="a", update_replace=True)))
    file = hotseat.write("main.yaml", stack(one=probe(value="b", update_replace=True)))
    assert "the old one" in hotseat.run("up", file, "--yes").stderr.splitlines()[-1]


def test_the_events_of_an_address_that_never_was_are_an_error(hotseat):
    hotseat.up(stack(one=probe()))
    assert hotseat.json("events", "main", "onne", status=2)["errors"][0]["hint"]
