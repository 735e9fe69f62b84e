"""Servers that are bound to cells all land, since each host boots them in a planned order."""

import json

import pytest

from hotseat.clouds.interface import BuildFailed, HostRefused
from hotseat.clouds.kinds import Kind
from support.cloud_stacks import behind
from support.shared import SHARED, needs_shared
from support.stacks import attr, policy, ref, resource, rule, scaling_group, stack
from support.telco import cells, flavor, setbacks, telco, vm, with_vf

pytestmark = pytest.mark.usefixtures("quick_polls")

TIGHT = {"a": "pin3", "b": "pin3", "c": "pin2", "d": "pin4", "e": "pin4"}
"""They fill a host, as 3+3+2 and 4+4. In the order of their sizes or names, one is refused."""


def servers(flavors, **after):
    return {name: vm(size, after.get(name)) for name, size in flavors.items()}


def boots(hotseat):
    """In the order in which they began and ended."""
    placed = hotseat.hosts()
    events = [(e["address"], e["status"]) for e in hotseat.events() if e["address"] in placed]
    return list(dict.fromkeys(events))


class TestTheOrder:
    def test_it_is_planned_and_kept(self, hotseat):
        hotseat.cloud(telco())
        order = hotseat.plan(stack(**servers(TIGHT)))["boot_order"]["h1"]
        hotseat.up(stack(**servers(TIGHT)))
        steps = ("CREATE_IN_PROGRESS", "CREATE_COMPLETE")
        assert boots(hotseat) == [(name, step) for name in order for step in steps]
        where = cells(hotseat)
        assert where["a"] == where["b"] == where["c"] != where["d"] == where["e"]
        assert not setbacks(hotseat)

    def test_hosts_do_not_wait_for_one_another(self, hotseat):
        hotseat.cloud(telco(2))
        hotseat.up(stack(web=scaling_group(vm("pin8"), 4)))
        assert [status for _, status in boots(hotseat)[:2]] == ["CREATE_IN_PROGRESS"] * 2

    def test_it_lists_the_hosts_other_new_servers_too(self, hotseat):
        hotseat.cloud(telco())
        planned = hotseat.plan(stack(plain=vm("small"), pinned=vm("pin2")))
        assert planned["boot_order"] == {"h1": ["pinned", "plain"]}
        assert "boot_order" not in hotseat.plan(stack(plain=vm("small")))

    def test_it_keeps_to_dependencies(self, hotseat):
        hotseat.cloud(telco())
        hotseat.up(stack(**servers(TIGHT, a="d", d="c")))
        order = [name for name, _ in boots(hotseat)]
        assert order.index("c") < order.index("d") < order.index("a")
        assert not setbacks(hotseat)

    def test_dependencies_that_leave_no_order_are_refused(self, hotseat):
        chain = stack(**servers({"a": "pin4", "b": "pin4", "c": "pin8"}, b="a", c="b"))
        hotseat.cloud(telco())
        assert "boot orders" in hotseat.plan(chain, status=3)["reason"]

    def test_a_host_that_packs_its_cells_lands_that_chain(self, hotseat):
        hotseat.cloud(telco(pack=True))
        hotseat.up(stack(**servers({"a": "pin4", "b": "pin4", "c": "pin8"}, b="a", c="b")))
        assert not setbacks(hotseat)

    def test_a_server_behind_a_wait_is_not_put_before_the_one_that_signals(self, hotseat):
        hotseat.cloud(telco())
        template = stack(
            handle=resource("OS::Heat::WaitConditionHandle"),
            first=vm("pin2", user_data=attr("handle", "curl_cli")),
            ready=resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=60),
            second=vm("pin8", after="ready"),
        )
        assert hotseat.plan(template)["boot_order"] == {"h1": ["first", "second"]}

    def test_it_does_not_outlast_the_build(self, hotseat):
        hotseat.cloud(telco())
        hotseat.up(stack(**servers(TIGHT)))
        assert hotseat.changes(stack(**servers(TIGHT))) == {}
        ids = hotseat.ids()
        hotseat.up(stack(**servers({name: TIGHT[name] for name in "ace"})))
        assert hotseat.ids() == {name: ids[name] for name in "ace"}


class TestARefusal:
    def test_it_speaks_of_cells(self, hotseat):
        hotseat.cloud(telco(2))
        hotseat.up(stack(web=scaling_group(vm("pin4"), 4)), stack="other")
        reason = hotseat.plan(stack(one=vm("pin5")), status=3)["reason"]
        assert reason == "one fits no host's cells: 16 pinned CPUs are free, and no cell has 5"

    def test_it_counts_cells_and_offers_fewer(self, hotseat):
        hotseat.cloud(telco())
        refusal = hotseat.plan(stack(web=scaling_group(vm("pin5"), 3)), status=3)
        assert refusal["reason"].startswith("3 servers each need a cell with 5 pinned CPUs")
        assert refusal["fixes"][0] == "add 1 more host like h1"
        assert refusal["fixes"][1].endswith("web: 2, not 3")

    @pytest.mark.parametrize(
        ("resources", "words"),
        [
            ({"web": scaling_group(vm("pin2.big"), 3)}, "10 pages of 1 GiB"),
            ({"web": scaling_group(vm("pin2.crypto"), 3)}, "crypto device"),
            (with_vf("a", "pin5", "sriov0") | with_vf("b", "pin5", "sriov0"), "VF on physnet0"),
        ],
    )
    def test_it_names_what_is_short(self, hotseat, resources, words):
        hotseat.cloud(telco())
        assert words in hotseat.up(stack(**resources), status=3)["reason"]
        assert not hotseat.objects("server")

    @pytest.mark.parametrize(
        ("specs", "words"),
        [
            ({"hw:numa_nodes": "2"}, "3 vCPUs"),
            ({"hw:cpu_policy": "shared", "hw:cpu_thread_policy": "require"}, "needs pinned CPUs"),
            ({"hw:mem_page_size": "huge"}, "hw:mem_page_size"),
        ],
    )
    def test_what_nova_calls_a_bad_request_is_told_at_its_line(self, hotseat, specs, words):
        hotseat.cloud(telco(flavors={"odd": flavor(3, **specs)}))
        template = """
            resources:
              vm:
                type: OS::Nova::Server
                properties:
                  image: cirros
                  flavor: odd
                  networks: [{network: private}]
        """
        (error,) = hotseat.plan(template, status=2)["errors"]
        assert error["line"] == 7
        assert words in error["message"]


class TestWhatIsAsked:
    def test_a_direct_port_draws_its_server_to_the_cell_of_its_network(self, hotseat):
        hotseat.cloud(telco())
        hotseat.up(stack(**with_vf("a", "pin2", "sriov1"), **with_vf("b", "pin2", "sriov1")))
        assert cells(hotseat) == {"a": (1,), "b": (1,)}

    def test_what_the_cells_answer_is_not_warned_of(self, hotseat):
        hotseat.cloud(telco())
        flavors = {"a": "pin2.crypto", "b": "pin8.wide", "c": "pin2.2m"}
        assert not hotseat.plan(stack(**servers(flavors), **with_vf("d", "pin1", "sriov0")))[
            "warnings"
        ]

    def test_an_image_can_pin(self, hotseat):
        image = {"name": "pinning", "hw_cpu_policy": "dedicated"}
        plain = {"six": {"vcpus": 6, "ram_mb": 1024, "disk_gb": 1}}
        hotseat.cloud(telco(flavors=plain, images=[image]))
        member = vm("six", image="pinning")
        hotseat.plan(stack(web=scaling_group(member, 3)), status=3)
        hotseat.up(stack(web=scaling_group(member, 2)))
        assert sorted(cells(hotseat).values()) == [(0,), (1,)]

    def test_a_host_without_cells_takes_no_pinned_server(self, hotseat):
        inventory = telco()
        inventory["hosts"].append({"name": "flat", "vcpus": 64, "ram_mb": 2**18, "disk_gb": 900})
        hotseat.cloud(inventory)
        hotseat.plan(stack(web=scaling_group(vm("pin8"), 3)), status=3)

    def test_where_no_cell_is_known_the_plan_says_so_once(self, hotseat):
        flat = {
            "name": "flat",
            "vcpus": 1,
            "ram_mb": 2**18,
            "disk_gb": 900,
            "resources": {"PCPU": 16},
        }
        hotseat.cloud(telco() | {"hosts": [flat]})
        (warning,) = hotseat.plan(stack(**servers(TIGHT)))["warnings"]
        assert "cells are not known" in warning["message"]
        assert "17 PCPU" in hotseat.plan(stack(**servers(TIGHT), f=vm("pin1")), status=3)["reason"]


class TestAStackThatStands:
    def test_it_scales_until_the_cells_are_full(self, hotseat):
        hotseat.cloud(telco(2))
        template = stack(web=scaling_group(vm("pin5"), 3, most=6), more=policy(1))
        (headroom,) = hotseat.plan(template)["headroom"]
        assert headroom["reachable"] == 4
        assert "cell" in headroom["limited_by"]
        hotseat.up(template)
        hotseat.json("signal", "main", "more")
        assert len(set(zip(hotseat.hosts().values(), cells(hotseat).values(), strict=True))) == 4
        assert hotseat.run("signal", "main", "more").status == 3
        assert not setbacks(hotseat)

    def test_a_roll_on_full_hosts_makes_room_first(self, hotseat):
        def fleet(version):
            member = vm("pin5", user_data=version)
            return stack(web=scaling_group(member, 4, max_batch_size=2, min_in_service=1))

        hotseat.cloud(telco(2))
        hotseat.up(fleet("one"))
        before = set(hotseat.ids().values())
        hotseat.up(fleet("two"))
        assert len(set(hotseat.ids().values()) - before) == 4
        assert not setbacks(hotseat)

    def test_a_resize_goes_where_a_cell_has_room(self, hotseat):
        hotseat.cloud(telco(2))
        hotseat.up(stack(**servers({"a": "pin4", "b": "pin4", "c": "pin4"})), "--objective", "pack")
        home = hotseat.hosts()["a"]
        hotseat.up(stack(**servers({"a": "pin8", "b": "pin4", "c": "pin4"})))
        assert hotseat.hosts()["a"] != home
        assert not setbacks(hotseat)

    def test_a_rebuild_may_not_change_the_cells(self, hotseat):
        hotseat.cloud(telco(images=[{"name": "wide", "hw_numa_nodes": "2"}]))
        hotseat.up(stack(a=vm("pin4")))
        (error,) = hotseat.plan(stack(a=vm("pin4", image="wide")), status=2)["errors"]
        assert "rebuild" in error["message"]
        hotseat.up(stack(a=vm("pin4", image="wide", image_update_policy="REPLACE")))
        assert cells(hotseat) == {"a": (0, 1)}

    def test_an_evacuation_moves_only_what_lands(self, hotseat):
        hotseat.cloud(telco(2))
        hotseat.up(stack(web=scaling_group(vm("pin5"), 3)))
        hosts = list(hotseat.hosts().values())
        lighter, fuller = sorted(set(hosts), key=hosts.count)
        refused = hotseat.run("evacuate", lighter, "--yes")
        assert refused.status == 3
        assert "no cell has 5" in refused.stdout + refused.stderr
        hotseat.up(stack(web=scaling_group(vm("pin5"), 2)))
        hotseat.json("evacuate", fuller, "--yes")
        assert set(hotseat.hosts().values()) == {lighter}
        assert sorted(cells(hotseat).values()) == [(0,), (1,)]

    def test_explain_tells_why_another_host_would_not_do(self, hotseat):
        hotseat.cloud(telco(2))
        hotseat.up(stack(web=scaling_group(vm("pin5"), 4)))
        told = hotseat.run("explain", "main", next(iter(hotseat.hosts()))).stdout
        assert "6 pinned CPUs are free, and no cell has 5" in told

    def test_servers_made_by_hand_count(self, hotseat):
        hotseat.cloud(telco())
        with behind(hotseat) as cloud:
            for name in "ab":
                boot(cloud, name, "pin4")
            with pytest.raises((HostRefused, BuildFailed), match="no cell has 5"):
                boot(cloud, "c", "pin5")
        assert "no cell has 5" in hotseat.plan(stack(a=vm("pin5")), status=3)["reason"]

    def test_a_saved_inventory_gives_the_same_answer(self, hotseat):
        hotseat.cloud(telco())
        hotseat.up(
            stack(**with_vf("a", "pin4", "sriov0"), **with_vf("b", "pin4", "sriov1")), stack="other"
        )
        hotseat.write("saved.json", hotseat.json("inventory"))
        for size, status in (("pin4", 0), ("pin5", 3)):
            hotseat.plan(stack(a=vm(size)), "--inventory", "saved.json", status=status)


def boot(cloud, name, size):
    spec = {
        "name": name,
        "flavorRef": cloud.resolve(Kind.FLAVOR, size)["id"],
        "imageRef": cloud.resolve(Kind.IMAGE, "cirros")["id"],
        "networks": "none",
    }
    return cloud.create(Kind.SERVER, spec, name)


@needs_shared
@pytest.mark.parametrize(("name", "status"), [("telco-fits", 0), ("telco-does-not-fit", 3)])
def test_the_reference_templates(hotseat, name, status):
    hardware = json.loads((SHARED / "reference/numa-hosts.json").read_text())["hosts"][:4]
    hosts = [host | {"zone": "az1", "disk_gb": 320} for host in hardware]
    hotseat.cloud(telco() | {"hosts": hosts})
    hotseat.json("up", SHARED / f"reference/{name}.yaml", "--stack", "main", "--yes", status=status)
    assert len(hotseat.objects("server")) == (0 if status else 15)
    assert status or not setbacks(hotseat)


class TestPartitions:
    @staticmethod
    def sides(level, *sizes, flavor="small"):
        groups = {f"side{n}": scaling_group(vm(flavor), size) for n, size in enumerate(sizes)}
        return stack(**groups, apart=rule("partition", level, *groups))

    @staticmethod
    def domains(hotseat):
        found = {}
        for address, host in hotseat.hosts().items():
            found.setdefault(address.split("/")[0], set()).add(host)
        return list(found.values())

    @pytest.mark.parametrize("objective", ["spread", "pack"])
    def test_each_takes_many_domains_and_shares_none(self, hotseat, objective):
        hotseat.cloud(telco(5))
        hotseat.up(self.sides("rack", 5, 3, flavor="pin8"), "--objective", objective)
        one, other = self.domains(hotseat)
        assert (len(one), len(other), one & other) == (3, 2, set())

    def test_what_fits_only_in_a_shared_domain_is_refused(self, hotseat):
        hotseat.cloud(telco(3))
        refusal = hotseat.plan(self.sides("rack", 3, 3, flavor="pin8"), status=3)
        assert "apart" in refusal["conflict"]

    def test_an_entry_may_be_a_list(self, hotseat):
        hotseat.cloud(telco(2))
        template = stack(**servers(dict.fromkeys("abcd", "pin8")), apart=rule("partition", "host"))
        entries = [[ref("a"), ref("d")], [ref("b"), ref("c")]]
        template["resources"]["apart"]["properties"]["resources"] = entries
        hotseat.up(template)
        at = hotseat.hosts()
        assert at["a"] == at["d"] != at["b"] == at["c"]

    def test_one_grows_only_where_the_other_is_not(self, hotseat):
        hotseat.cloud(telco(3))
        hotseat.up(self.sides("host", 1, 1, flavor="pin8"))
        hotseat.up(self.sides("host", 4, 2, flavor="pin8"))
        one, other = self.domains(hotseat)
        assert not one & other
        hotseat.plan(self.sides("host", 5, 1, flavor="pin8"), status=3)

    def test_a_server_in_two_is_a_mistake(self, hotseat):
        template = stack(a=vm("small"), apart=rule("partition", "host", "a", "a"))
        hotseat.cloud(telco(2))
        assert "two partitions" in hotseat.plan(template, status=2)["errors"][0]["message"]
