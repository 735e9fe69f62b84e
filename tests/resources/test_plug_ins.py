import shutil
import tomllib
from contextlib import closing, contextmanager

import pytest

from hotseat.clouds import kinds
from hotseat.resources import registry
from support.scripted_hosts import ON, sign_in
from support.scripted_neutron import serve
from support.scripted_openstack import ScriptedOpenStack
from support.shared import REPOSITORY
from support.stacks import attr, resource, stack

EXAMPLE = REPOSITORY / "examples" / "plugin"
STACK = EXAMPLE / "stack.yaml"


@contextmanager
def installed(folder):
    """Lays the example out as pip does, with no build. `.ci/checks/install` uses pip itself."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    info = folder / "hotseat_hostname-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\n")
    lines = []
    for group, points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    for module in EXAMPLE.glob("*.py"):
        shutil.copy(module, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        forget_types()
        try:
            yield
        finally:
            forget_types()


def forget_types():
    registry._plug_ins.cache_clear()
    registry.find_type.cache_clear()
    kinds._plug_ins.cache_clear()
    kinds.users_of.cache_clear()


def test_an_unknown_type_is_refused_by_name_with_both_ways_out(hotseat):
    (error,) = hotseat.json("up", STACK, status=2)["errors"]
    assert error["message"] == "unknown resource type 'Example::Hostname'"
    assert "plug-in" in error["hint"]
    assert "OS::Heat::None" in error["hint"]


def test_a_registry_line_switches_the_type_off(hotseat):
    off = hotseat.write("off.yaml", {"resource_registry": {"Example::Hostname": "OS::Heat::None"}})
    assert hotseat.json("up", STACK, "-e", off)["outputs"] == {"host": None}


def test_an_installed_plug_in_adds_the_type(hotseat, tmp_path):
    with installed(tmp_path / "site"):
        assert hotseat.json("up", STACK)["outputs"] == {"host": "shop-front-eu"}
        assert hotseat.json("plan", STACK)["changes"] == []
        updated = hotseat.json("up", STACK, "-P", "title=Back Office")
        assert updated["outputs"] == {"host": "back-office"}
        hotseat.json("down", "stack", "--yes")


def test_a_stack_is_not_deleted_behind_the_back_of_a_plug_in_that_is_gone(hotseat, tmp_path):
    with installed(tmp_path / "site"):
        hotseat.json("up", STACK)
    refused = hotseat.run("down", "stack", "--yes")
    assert refused.status != 0
    assert "Example::Hostname" in refused.stdout + refused.stderr


def ipam(method):
    it = resource("Example::Ipam", name="plant", management={"method": method})
    return stack({"name": attr("it", "name")}, it=it)


def test_a_plug_in_adds_a_kind_to_the_embedded_cloud(hotseat, tmp_path):
    with installed(tmp_path / "site"):
        assert hotseat.up(ipam("dhcp"))["outputs"] == {"name": "plant"}
        assert hotseat.changes(ipam("fixed")) == {"it": "update"}
        assert [thing["kind"] for thing in hotseat.objects()] == ["example_ipam"]
        hotseat.json("down", "main", "--yes")
        assert hotseat.objects() == []


def test_a_plug_in_adds_a_kind_to_openstack(hotseat, tmp_path, monkeypatch):
    with installed(tmp_path / "site"), closing(ScriptedOpenStack()) as remote:
        sign_in(remote, monkeypatch, tmp_path)
        kept = serve(remote, "/ipams", "ipam", "ipam", hangs_up=True)
        hotseat.up(ipam("dhcp"), *ON)
        [made] = kept.values()
        assert (made["name"], made["mgmt"]) == ("plant", {"method": "dhcp"})
        made["mgmt"] = {"method": "none"}
        assert hotseat.changes(ipam("dhcp")) == {"it": "update"}
        hotseat.up(ipam("fixed"))
        assert made["mgmt"] == {"method": "fixed"}
        hotseat.json("down", "main", "--yes")
        assert kept == {}


def test_the_manual_shows_the_examples_as_they_are():
    manual = (REPOSITORY / "docs" / "plugins.md").read_text()
    assert all(module.read_text() in manual for module in EXAMPLE.glob("*.py"))
