"""Each service's types on the embedded cloud."""

import itertools
from collections import Counter
from contextlib import suppress

import pytest

from hotseat.engine.files import load
from hotseat.engine.stacks.actions import perform
from hotseat.engine.stacks.plan import plan_stack
from hotseat.engine.stacks.submit import apply
from hotseat.resources.record import Verb
from support import services
from support.faulty_cloud import Crash, Fuse, watched_workspace

pytestmark = pytest.mark.usefixtures("quick_polls")


@pytest.fixture(scope="module")
def url():
    with services.serving_files() as url:
        yield url


@pytest.mark.usefixtures("deleted_afterwards")
@pytest.mark.parametrize("service", services.TEMPLATES)
def test_a_stack_is_made_updated_mended_and_deleted(hotseat, service, url):
    hotseat.json("up", *services.arguments(service, "main", url))
    with hotseat.workspace() as workspace:
        services.live_a_life(hotseat.json, workspace.cloud(), hotseat.home, service, "main", url)
    assert hotseat.objects() == []


@pytest.mark.parametrize(
    "service", sorted(services.TEMPLATES.keys() - {"balancer", "octavia", "aodh", "heat"})
)
def test_a_kill_at_any_call_neither_leaks_nor_duplicates(hotseat, service, url):
    """Each run gets a little further than the one before."""
    workspace, cloud = watched_workspace(hotseat.home)

    def up(later):
        goal = load(
            services.TEMPLATES[service], parameters=services.parameters(service, url, later=later)
        )
        assert apply(workspace, plan_stack(workspace, "main", goal)).status.endswith("COMPLETE")

    def down():
        for stack in workspace.stacks():
            assert perform(workspace, stack, Verb.DELETE).status == "DELETE_COMPLETE"

    def census():
        return Counter(thing["kind"] for thing in cloud.objects())

    with workspace:
        wanted = []
        for operation in (lambda: up(False), lambda: up(True), down):
            operation()
            wanted.append(census())
        for operation in (lambda: up(False), lambda: up(True), down):
            for moments in itertools.count(3):
                fuse = Fuse(workspace, cloud, moments)
                with suppress(Crash):
                    operation()
                fuse.remove()
                for stack in workspace.stacks():
                    workspace.store.let_go(stack)  # As the end of the process would.
                if fuse.left >= 0:
                    break
            assert census() == wanted.pop(0)
        assert census() == {}
