"""Law 4: a plan keeps to what Nova asks of a host, and refuses only on what it knows."""

from dataclasses import replace

import pytest

from hotseat.clouds.interface import BuildFailed, HostRefused
from hotseat.clouds.kinds import Kind
from hotseat.inventory.nova_settings import NovaSettings
from support.cloud_stacks import behind
from support.harness import hosts
from support.stacks import ref, resource, rule, scaling_group, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

TENANT = {"filter_tenant_id": "local"}
SEGMENTS = {
    "networks": {
        "routed": {
            "subnets": [
                {"name": "left", "cidr": "10.1.0.0/24", "segment_id": "s1"},
                {"name": "right", "cidr": "10.2.0.0/24", "segment_id": "s2"},
            ]
        }
    },
    "aggregates": {
        "Neutron segment id s1": {"hosts": ["r2h2"]},
        "Neutron segment id s2": {"hosts": ["r2h3"]},
    },
}


def cloud(specs=None, image=None, host=None, **more):
    """Two zones of three hosts. `host` has further keys for the last one, r2h3."""
    inventory = hosts(2, 3, zones=2, images=[{"name": "cirros", **(image or {})}], **more)
    inventory["flavors"]["small"]["extra_specs"] = specs or {}
    inventory["hosts"][-1] |= host or {}
    return inventory


def aggregate(metadata, members=("r2h3",)):
    return {"aggregates": {"some": {"hosts": list(members), "metadata": metadata}}}


def all_but_the_last(metadata):
    return aggregate(metadata, ["r1h1", "r1h2", "r1h3", "r2h1", "r2h2"])


def on_other_architecture(inventory):
    for host in inventory["hosts"][:-1]:
        host["architecture"] = "x86_64"
    return inventory


def filtered(name):
    return {"enabled_filters": [name]}


def fleet(count, member=None):
    return stack(web=scaling_group(member or server(), count))


def unstate(intercepts):
    """The cloud goes by its settings, and the plan is not told of them."""

    def survey(real, *_):
        usage = real()
        return replace(usage, inventory=replace(usage.inventory, nova=NovaSettings()))

    intercepts["survey"] = survey


def boots(intercepts, refuse=lambda spec: None):
    """The hosts that boots name, as they come."""
    named = []

    def create(real, kind, spec, *rest):
        if kind is Kind.SERVER:
            named.append(spec.get("host"))
            spec = refuse(spec) or spec
        return real(kind, spec, *rest)

    intercepts["create"] = create
    return named


BY_SETTING = {
    "aggregate": (
        cloud({"disk": "ssd"}, **aggregate({"disk": "ssd"})),
        filtered("AggregateInstanceExtraSpecsFilter"),
    ),
    "own hosts": (cloud(**aggregate(TENANT)), {"limit_tenants_to_placement_aggregate": True}),
    "others' hosts": (
        cloud(**all_but_the_last({"filter_tenant_id1": "x, y"})),
        filtered("AggregateMultiTenancyIsolation"),
    ),
    "isolated": (
        cloud(**all_but_the_last({"trait:CUSTOM_W": "required"})),
        {"enable_isolated_aggregate_filtering": True},
    ),
    "flavor's hosts": (
        cloud(**all_but_the_last({"instance_type": "large"})),
        filtered("AggregateTypeAffinityFilter"),
    ),
    "image's hosts": (
        cloud(image={"os_distro": "debian"}, **all_but_the_last({"os_distro": "windows"})),
        filtered("AggregateImagePropertiesIsolation"),
    ),
    "architecture": (
        on_other_architecture(cloud(image={"architecture": "aarch64"})),
        filtered("ImagePropertiesFilter"),
    ),
    "format": (
        cloud(image={"disk_format": "qcow2"}, host={"traits": ["COMPUTE_IMAGE_TYPE_QCOW2"]}),
        {"query_placement_for_image_type_support": True},
    ),
    "bus": (
        cloud(image={"hw_disk_bus": "scsi"}, host={"traits": ["COMPUTE_STORAGE_BUS_SCSI"]}),
        {"image_metadata_prefilter": True},
    ),
}


@pytest.mark.parametrize(("inventory", "setting"), BY_SETTING.values(), ids=BY_SETTING)
class TestWhatRestsOnASetting:
    def test_it_is_kept_at_the_first_try_while_there_is_room(
        self, hotseat, intercepts, inventory, setting
    ):
        hotseat.cloud(inventory | {"nova": setting})
        unstate(intercepts)
        named = boots(intercepts)
        hotseat.up(fleet(3))
        assert named == ["r2h3"] * 3

    def test_it_refuses_only_once_it_is_stated(self, hotseat, inventory, setting):
        hotseat.cloud(inventory | {"nova": {}})
        (warning,) = hotseat.plan(fleet(9))["warnings"]
        assert "there is no room within" in warning["message"]
        assert next(iter(setting)) in warning["hint"]
        hotseat.cloud(inventory | {"nova": setting})
        assert hotseat.plan(fleet(9), status=3)["status"] == "infeasible"


def test_a_setting_that_is_stated_to_be_off_is_no_preference(hotseat):
    hotseat.cloud(
        cloud(
            **aggregate(TENANT),
            nova={"enabled_filters": [], "limit_tenants_to_placement_aggregate": False},
        )
    )
    assert len(set(hotseat.plan(fleet(6))["placements"].values())) == 6


def test_a_flavor_with_a_label_that_no_aggregate_has_is_built(hotseat):
    hotseat.cloud(cloud({"category": "general"}, nova={}))
    (notice,) = hotseat.plan(fleet(2))["notices"]
    assert "no host meets the extra_specs of small" in notice["message"]
    hotseat.up(fleet(2))


def test_a_wish_that_cannot_be_kept_costs_no_other(hotseat):
    inventory = cloud({"disk": "ssd"}, **aggregate({"disk": "ssd"}), nova={})
    inventory["flavors"]["large"]["extra_specs"] = {"gpu": "yes"}
    inventory["aggregates"]["gpu"] = {"hosts": ["r1h1"], "metadata": {"gpu": "yes"}}
    hotseat.cloud(inventory)
    template = stack(a=scaling_group(server("large"), 3), b=scaling_group(server(), 2))
    placed = hotseat.plan(template)["placements"]
    assert (placed["b/0"], placed["b/1"]) == ("r2h3", "r2h3")


def test_a_wish_gives_way_where_only_the_way_there_has_no_room(hotseat):
    def version(text):
        member = server(user_data=text)
        return stack(web=scaling_group(member, 8, min_in_service=8))

    hotseat.cloud(cloud(**aggregate(TENANT), nova={}))
    hotseat.up(version("one"))
    assert hotseat.plan(version("two"))["status"] == "placed"


def test_an_evacuation_keeps_to_what_is_presumed(hotseat):
    hotseat.cloud(cloud(**aggregate(TENANT, ["r2h2", "r2h3"]), nova={}))
    hotseat.up(fleet(2))
    moves = hotseat.json("evacuate", "r2h2", "--dry-run")["moves"]
    assert [move["to"] for move in moves] == ["r2h3"]
    assert len(hotseat.json("evacuate", "r2h2", "r2h3", "--dry-run")["moves"]) == 2


PORT = resource("OS::Neutron::Port", network="routed", fixed_ips=[{"subnet": "right"}])
FROM_IMAGE = {"image": "cirros", "volume_size": 5, "boot_index": 0}
FAST = {"image": {"trait:CUSTOM_FAST": "required"}, "host": {"traits": ["CUSTOM_FAST"]}}
ALWAYS = {
    "image trait": (cloud(**FAST), {}, {}),
    "trait of a boot volume's image": (
        cloud(**FAST),
        {"image": None, "block_device_mapping_v2": [FROM_IMAGE]},
        {},
    ),
    "trait of the stack's own volume": (
        cloud(**FAST),
        {"image": None, "block_device_mapping_v2": [{"volume_id": ref("disk")}]},
        {"disk": resource("OS::Cinder::Volume", size=5, image="cirros")},
    ),
    "pinned CPUs": (cloud({"hw:cpu_policy": "dedicated"}, host={"resources": {"PCPU": 4}}), {}, {}),
    "the image's pinned CPUs": (
        cloud(image={"hw_cpu_policy": "dedicated"}, host={"resources": {"PCPU": 4}}),
        {},
        {},
    ),
    "zone in an extra spec": (
        cloud({"aggregate_instance_extra_specs:availability_zone": "az9"}, host={"zone": "az9"}),
        {},
        {},
    ),
    "default zone": (cloud(host={"zone": "az9"}, nova={"default_schedule_zone": "az9"}), {}, {}),
    "volume's zone": (
        cloud(host={"zone": "az9"}, nova={"cross_az_attach": False}),
        {"block_device_mapping_v2": [{"volume_id": ref("disk"), "boot_index": -1}]},
        {"disk": resource("OS::Cinder::Volume", size=5, availability_zone="az9")},
    ),
    "segment by subnet": (cloud(**SEGMENTS), {"networks": [{"subnet": "right"}]}, {}),
    "segment by address": (
        cloud(**SEGMENTS),
        {"networks": [{"network": "routed", "fixed_ip": "10.2.0.9"}]},
        {},
    ),
    "segment by port": (cloud(**SEGMENTS), {"networks": [{"port": ref("port")}]}, {"port": PORT}),
}


@pytest.mark.parametrize(("inventory", "properties", "others"), ALWAYS.values(), ids=ALWAYS)
def test_a_server_goes_to_the_one_host_that_suits_it(hotseat, inventory, properties, others):
    hotseat.cloud(inventory)
    template = stack(vm=server(**properties), **others)
    hotseat.up(template)
    assert hotseat.hosts() == {"vm": "r2h3"}
    assert hotseat.changes(template) == {}
    hotseat.json("down", "main", "--yes")
    hotseat.json("cloud", "disable", "r2h3")
    hotseat.plan(template, status=3)


def test_a_routed_network_allows_the_hosts_of_all_its_segments(hotseat):
    hotseat.cloud(cloud(**SEGMENTS))
    placed = hotseat.plan(fleet(4, server(networks=[{"network": "routed"}])))["placements"]
    assert set(placed.values()) == {"r2h2", "r2h3"}


@pytest.mark.parametrize(
    ("specs", "demand"),
    [
        ({"hw:cpu_policy": "dedicated"}, (0, 4)),
        ({"hw:cpu_policy": "dedicated", "hw:emulator_threads_policy": "isolate"}, (0, 5)),
        ({"hw:cpu_policy": "mixed", "hw:cpu_dedicated_mask": "0-2,^1"}, (2, 2)),
        ({"hw:cpu_policy": "mixed", "hw:cpu_dedicated_mask": "^0"}, (1, 3)),
    ],
)
def test_pinned_cpus_are_counted_apart_from_shared_ones(hotseat, specs, demand):
    inventory = cloud(host={"resources": {"PCPU": 8}})
    inventory["flavors"]["large"]["extra_specs"] = specs
    hotseat.cloud(inventory)
    hotseat.up(stack(vm=server("large")))
    with behind(hotseat) as embedded:
        (occupant,) = embedded.survey().occupants
    assert (occupant.demand["vcpus"], occupant.demand["PCPU"]) == demand


def test_hosts_with_a_limit_of_instances_take_no_more(hotseat):
    inventory = cloud()
    for host in inventory["hosts"]:
        host["resources"] = {"INSTANCES": 1}
    hotseat.cloud(inventory)
    hotseat.up(fleet(6))
    assert "INSTANCES" in hotseat.plan(stack(vm=server()), stack="more", status=3)["reason"]


@pytest.mark.parametrize(
    ("image", "properties", "message"),
    [
        ({"min_ram": 2048}, {}, "the image needs 2048 MB of memory, and small has 1024"),
        ({"min_disk": 11}, {}, "the image needs 11 GB of disk, and small has 10"),
        ({"size": 10 * 2**30 + 1}, {}, "the image needs 11 GB of disk, and small has 10"),
        (
            {"min_disk": 6},
            {"image": None, "block_device_mapping_v2": [FROM_IMAGE]},
            "the image needs 6 GB of disk, and the volume has 5",
        ),
        ({"status": "deactivated"}, {}, "the image is deactivated"),
    ],
)
def test_an_image_that_nova_would_refuse_stops_only_new_servers(
    hotseat, image, properties, message
):
    hotseat.cloud(cloud())
    hotseat.up(stack(vm=server(**properties)))
    hotseat.cloud(cloud(image=image))
    hotseat.up(stack(vm=server(name="renamed", **properties)))
    (error,) = hotseat.plan(stack(new=server(**properties)), stack="more", status=2)["errors"]
    assert (error["message"], error["line"] > 1) == (message, True)


def test_a_trait_that_the_image_requires_and_the_flavor_forbids_leaves_no_host(hotseat):
    trait = "trait:CUSTOM_FAST"
    hotseat.cloud(cloud({trait: "forbidden"}, {trait: "required"}, {"traits": ["CUSTOM_FAST"]}))
    assert "which small forbids" in hotseat.plan(fleet(1), status=3)["reason"]


class TestHostsThatRefuse:
    @staticmethod
    def unless(accepted, chosen=None):
        """Named hosts refuse unless `accepted`. Left to itself, Nova takes the next of `chosen`."""

        def refuse(spec):
            if spec.get("host") and spec["host"] not in accepted:
                raise HostRefused("No valid host was found")
            return (
                spec | {"host": next(chosen), "scheduler_hints": {}}
                if chosen and not spec.get("host")
                else spec
            )

        return refuse

    def test_hosts_like_one_that_refused_are_left_out_too(self, hotseat, intercepts):
        inventory = hosts(2, 3)
        inventory["hosts"][-1]["traits"] = ["CUSTOM_NEW"]
        hotseat.cloud(inventory)
        named = boots(intercepts, self.unless({"r2h3"}))
        hotseat.up(stack(vm=server()))
        assert named[1:] == ["r2h3"]

    def test_after_two_refusals_nova_chooses_and_the_server_stays_there(self, hotseat, intercepts):
        hotseat.cloud(hosts(4, 5))
        named = boots(intercepts, self.unless((), iter(["r4h4"])))
        hotseat.up(stack(vm=server()))
        assert (len(set(named[:2])), named[2:]) == (2, [None])
        assert hotseat.hosts() == {"vm": "r4h4"}
        assert hotseat.changes(stack(vm=server())) == {}
        hotseat.json("check", "main")

    def test_the_only_host_is_left_to_nova_and_not_named_twice(self, hotseat, intercepts):
        hotseat.cloud(hosts(1, 1))
        named = boots(intercepts, self.unless(()))
        hotseat.up(stack(vm=server()))
        assert named == ["r1h1", None]

    def test_hints_keep_novas_choices_within_the_rules(self, hotseat, intercepts):
        hotseat.cloud(hosts(1, 4))
        boots(intercepts, self.unless(()))
        hotseat.up(stack(a=server(), b=server(), together=rule("affinity", "host", "a", "b")))
        assert len(set(hotseat.hosts().values())) == 1

    def test_a_choice_that_breaks_a_rule_is_deleted(self, hotseat, intercepts):
        hotseat.cloud(hosts(2, 4))
        boots(intercepts, self.unless((), iter(["r1h1", "r1h2", "r2h1"])))
        hotseat.up(stack(a=server(), b=server(), apart=rule("diversity", "rack", "a", "b")))
        assert sorted(hotseat.hosts().values()) == ["r1h1", "r2h1"]
        assert len(hotseat.objects("server")) == 2

    def test_nova_may_not_choose_a_host_that_another_stack_has_to_itself(self, hotseat, intercepts):
        hotseat.cloud(hosts(1, 5))
        alone = rule("exclusivity", "host", "vm")
        alone["properties"]["group_name"] = "vault"
        hotseat.up(stack(vm=server(), alone=alone), stack="vault")
        kept = hotseat.hosts("vault")["vm"]
        boots(intercepts, self.unless((), iter([kept] * 9)))
        failed = hotseat.up(stack(vm=server()), status=1)
        assert "in 6 tries" in failed["status_reason"]
        assert len(hotseat.objects("server")) == 1

    def test_it_fails_with_novas_words_once_nova_finds_no_host(self, hotseat, intercepts):
        def refuse(spec):
            raise HostRefused("No valid host was found. There are not enough hosts available.")

        named = boots(intercepts, refuse)
        assert "not enough hosts" in hotseat.up(stack(vm=server()), status=1)["status_reason"]
        assert len(named) == 3

    def test_a_build_that_fails_on_novas_own_hosts_is_tried_as_often_as_in_heat(
        self, hotseat, intercepts
    ):
        def refuse(spec):
            if len(named) < 6:
                raise BuildFailed("Exceeded maximum number of retries.")

        named = boots(intercepts, refuse)
        hotseat.up(stack(vm=server()))
        assert len(named) == 6


class TestWhatIsNotModelled:
    DIRECT = resource("OS::Neutron::Port", network="lan", **{"binding:vnic_type": "direct"})

    @pytest.fixture(autouse=True)
    def real_hosts(self, intercepts):
        intercepts["survey"] = lambda real, *_: replace(real(), candidates=lambda *asked: None)

    def test_a_port_for_which_no_host_has_a_device_fails_after_one_boot(self, hotseat, intercepts):
        def refuse(spec):
            raise HostRefused("No valid host was found.")

        named = boots(intercepts, refuse)
        template = stack(port=self.DIRECT, vm=server(networks=[{"port": ref("port")}]))
        reason = hotseat.up(template, status=1)["status_reason"]
        assert (named, "binding:vnic_type=direct" in reason) == ([None], True)

    def test_the_plan_names_no_host_and_can_be_saved(self, hotseat, intercepts):
        hotseat.cloud(cloud({"hw:mem_page_size": "small"}))
        template = stack(huge=server(), plain=server("medium"))
        planned = hotseat.plan(template, "--out", "saved.json")
        assert list(planned["placements"]) == ["plain"]
        assert "a page size" in planned["warnings"][0]["message"]
        named = boots(intercepts)
        hotseat.json("up", "--plan", "saved.json", "--yes")
        assert set(named) == {None, planned["placements"]["plain"]}

    def test_a_rule_that_nova_does_not_know_still_has_it_pinned(self, hotseat):
        hotseat.cloud(cloud({"hw:mem_page_size": "1GB"}))
        template = stack(a=server(), b=server(), apart=rule("diversity", "rack", "a", "b"))
        assert len(hotseat.plan(template)["placements"]) == 2
