"""A secret follows its value wherever that goes, and nothing else is masked."""

import json
import logging
import re
import shutil

import pytest

from hotseat.api.settings import Limits
from hotseat.resources.registry import find_type, type_names
from support import services
from support.heat_api import HeatApi
from support.keystone import behind_keystone
from support.secrets import WORD, EveryType, each_property_wrong, found, read_by, stored
from support.service import eventually

pytestmark = pytest.mark.usefixtures("quick_polls")

NAMED_BY_A_PROPERTY = ("OS::Nova::KeyPair", "OS::Nova::Flavor", "OS::Swift::Container")
NAMED_BY_A_PROPERTY += ("OS::Keystone::Region", "OS::Octavia::AvailabilityZone")


@pytest.fixture
def hotseat(hotseat):
    """A balancer's processes leave when their home is deleted."""
    yield hotseat
    shutil.rmtree(hotseat.home, ignore_errors=True)


@pytest.fixture(scope="module")
def url():
    with services.serving_files() as url:
        yield url


def printed(hotseat, *words, status=0):
    result = hotseat.run(*words)
    assert result.status == status, result.stdout + result.stderr
    return {" ".join(words): result.stdout + result.stderr}


def planned(hotseat, *words):
    """A plan as text, as a page and as a file, which holds its JSON too."""
    seen = printed(hotseat, "plan", *words, "--html", "plan.html", "--out", "saved")
    return seen | {name: (hotseat.folder / name).read_text() for name in ("plan.html", "saved")}


def _is_for_admins(name):
    kind = find_type(name).acts_on
    return kind is not None and kind.spec.for_admins


def written(hotseat, every):
    template = hotseat.write("main.yaml", every.template)
    return template, "-e", hotseat.write("env.yaml", every.environment)


def status_at_rest(heat):
    """From the list, since the stack's own page is long."""

    def status():
        (stack,) = heat.get("/stacks")["stacks"]
        return None if stack["stack_status"].endswith("PROGRESS") else stack["stack_status"]

    return eventually(status)


def test_no_command_shows_or_stores_a_secret_of_any_type(hotseat, url):
    for version in (1, 2):
        every = EveryType(url, version, in_place=True)
        assert found({"": json.dumps(every.environment)})
        seen = planned(hotseat, *(files := written(hotseat, every)))
        seen |= printed(hotseat, "up", *files, "--yes", "--assume-signals")
        for command in ("show", "outputs", "events", "check"):
            seen |= printed(hotseat, command, "main")
        shown = hotseat.json("show", "main")
        assert found({"": json.dumps(shown.pop("outputs"))}), "its owner can read them"
        assert found(seen | {"show --json": json.dumps(shown)} | stored(hotseat.home)) == {}
    assert found(planned(hotseat, *written(hotseat, EveryType(url, 3)))) == {}
    assert found(printed(hotseat, "down", "main", "--yes") | stored(hotseat.home)) == {}


def test_no_route_shows_a_reader_a_secret_of_any_type(hotseat, caplog, url):
    caplog.set_level(logging.DEBUG, "hotseat")
    every = EveryType(url)
    with behind_keystone(hotseat.home, limits=Limits(changes_per_second=10_000)) as (client, _):
        admin, reader = (HeatApi(client.with_token(f"u.a.{r}"), "a") for r in ("admin", "reader"))
        # Heat's API cannot ask for signals to be assumed, but a stack remembers that it did.
        path = admin.create({})
        with hotseat.workspace() as workspace:
            stack = workspace.store.stack(path.rpartition("/")[2])
            stack.options.assume_signals = True
            workspace.store.begin(stack)
        files = {"e": every.environment, f"{url}inner.yaml": json.dumps(services.INNER)}
        body = admin.body(every.template, files=files, environment_files=["e"])
        seen = {"preview": json.dumps(admin.ask("PUT", f"{path}/preview", body, show_nested=True))}
        admin.ask("PUT", path, body, 202)
        assert status_at_rest(admin) == "UPDATE_COMPLETE"
        admin.ask("POST", f"{path}/actions", {"check": None})
        assert status_at_rest(admin) == "CHECK_COMPLETE"
        admin.ask("POST", f"{path}/snapshots")
        with hotseat.workspace() as workspace:
            records = workspace.store.records(stack.id)
        of_admins = {name: "OS::Heat::None" for name in type_names() if _is_for_admins(name)}
        seen |= read_by(reader, body | {"environment": {"resource_registry": of_admins}})
        admin.ask("DELETE", path, status=204)
        eventually(lambda: not admin.get("/stacks")["stacks"])
    assert found(seen | {"log": caplog.text} | stored(hotseat.home)) == {}
    # An id is no secret for standing beside one.
    made_up = {one.physical_id for one in records if one.type not in NAMED_BY_A_PROPERTY}
    secrets = {secret for one in records for secret in one.secrets}
    assert {one.type for one in records if one.physical_id in made_up & secrets} == set()


def test_no_refusal_of_any_property_shows_its_secret(hotseat, url):
    errors = hotseat.json("plan", hotseat.write("main.yaml", each_property_wrong(url)), status=2)
    assert len(errors["errors"]) > 500, errors
    assert found({"": json.dumps(errors)}, re.compile(WORD, re.IGNORECASE)) == {}
