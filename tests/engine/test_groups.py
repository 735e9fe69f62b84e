from collections import Counter

import pytest

from hotseat.clouds.interface import CloudError
from hotseat.clouds.kinds import Kind
from support.harness import hosts
from support.stacks import (
    attr,
    bring_up,
    policy,
    probe,
    ref,
    resource,
    rule,
    scaling_group,
    server,
    stack,
)

APART = resource("OS::Nova::ServerGroup")


@pytest.fixture(autouse=True)
def six_hosts(hotseat):
    hotseat.cloud(hosts(3, 2, zones=3))


def members(hotseat, group="web"):
    return [
        at.split("/")[1]
        for at in hotseat.resources()
        if at.startswith(f"{group}/") and at.count("/") == 1
    ]


def per_rack(hotseat):
    return sorted(Counter(host[:2] for host in hotseat.hosts().values()).values(), reverse=True)


def reasons(hotseat, status):
    return [(e["address"], e["reason"]) for e in hotseat.events() if e["status"] == status]


class TestScaling:
    def test_a_spread_stays_even_as_the_group_grows_and_shrinks(self, hotseat):
        hotseat.up(stack(web=scaling_group(server(), 5, 9), even=rule("spread", "zone", "web")))
        assert per_rack(hotseat) == [2, 2, 1]
        for size, spread in ((6, [2, 2, 2]), (3, [1, 1, 1]), (4, [2, 1, 1]), (3, [1, 1, 1])):
            hotseat.json("scale", "main", "web", size)
            assert per_rack(hotseat) == spread

    def test_a_new_member_obeys_the_rules_and_one_too_many_is_refused(self, hotseat):
        group = scaling_group(server(), 2, 9)
        hotseat.up(stack(web=group, apart=rule("diversity", "rack", "web"), grow=policy(1)))
        hotseat.json("signal", "main", "grow")
        assert per_rack(hotseat) == [1, 1, 1]
        assert "apart" in hotseat.json("signal", "main", "grow", status=3)["conflict"]
        assert hotseat.json("show", "main")["status"] == "CREATE_COMPLETE"
        assert "cannot go to 4" in hotseat.events()[-1]["reason"]

    def test_the_failed_member_goes_first_and_then_the_oldest_each_with_its_reason(self, hotseat):
        hotseat.up(stack(web=scaling_group(server(), 3), shrink=policy(-1)))
        hotseat.json("mark-unhealthy", "main", "web/2")
        for _ in range(2):
            hotseat.json("signal", "main", "shrink")
        assert reasons(hotseat, "DELETE_COMPLETE") == [
            ("web/2", "it failed"),
            ("web/0", "it is the oldest"),
        ]

    def test_signals_in_the_cooldown_are_ignored_and_logged(self, hotseat):
        hotseat.up(stack(web=scaling_group(server(), 1, 5), grow=policy(1, cooldown=60)))
        assert [hotseat.json("signal", "main", "grow")["ignored"] for _ in range(3)] == [
            False,
            True,
            True,
        ]
        assert members(hotseat) == ["0", "1"]
        assert (
            sum("cooling down" in reason for _, reason in reasons(hotseat, "SIGNAL_COMPLETE")) == 2
        )

    def test_readers_follow_in_place_and_one_that_would_be_replaced_waits_visibly(self, hotseat):
        size = {"str_replace": {"template": "N", "params": {"N": attr("web", "current_size")}}}
        hotseat.write(
            "inner.yaml",
            stack({"seen": attr("copy", "output")}, copy=probe(value={"get_param": "size"}))
            | {"parameters": {"size": {"type": "string"}}},
        )
        template = stack(
            {"seen": attr("inner", "seen")},
            web=scaling_group(server(), 1, 5),
            grow=policy(1),
            inner=resource("inner.yaml", size=size),
            proxy=server(user_data=size),
        )
        hotseat.up(template)
        before = hotseat.ids()["proxy"]
        scaled = hotseat.json("signal", "main", "grow")
        assert (scaled["outputs"], hotseat.ids()["proxy"]) == ({"seen": "2"}, before)
        assert "proxy reads the group" in scaled["warnings"][0]["message"]
        assert hotseat.changes(template) == {"proxy": "replace"}

    def test_a_signal_does_not_carry_on_an_update_that_failed(self, hotseat):
        group = {"web": scaling_group(server(), 1, 5), "grow": policy(1)}
        hotseat.up(stack(**group, old=server()))
        hotseat.up(
            stack(**group, bad=probe(fail=True), new=server() | {"depends_on": "bad"}), status=1
        )
        hotseat.json("signal", "main", "grow")
        assert sorted(hotseat.hosts()) == ["old", "web/0", "web/1"]

    def test_an_update_that_leaves_the_group_alone_keeps_its_size(self, hotseat):
        hotseat.up(stack(web=scaling_group(server(), 1, 5)))
        hotseat.json("scale", "main", "web", 3)
        hotseat.up(stack(web=scaling_group(server(), 1, 5), other=probe()))
        assert len(members(hotseat)) == 3

    def test_a_plan_warns_where_a_group_cannot_reach_its_max_size(self, hotseat):
        planned = hotseat.plan(stack(apart=APART, web=scaling_group(server(group="apart"), 0, 9)))
        assert planned["headroom"][0]["reachable"] == 6
        assert planned["warnings"][0]["message"] == "web can grow to 6, not to its max_size of 9"

    @pytest.mark.parametrize(
        ("words", "message"),
        [
            (("scale", "main", "web", 9), "web may have from 0 to 2 members, not 9"),
            (("scale", "main", "web/0", 1), "web/0 (OS::Nova::Server) is no scaling group"),
            (("signal", "main", "web/0"), "web/0 (OS::Nova::Server) takes no signals"),
            (("signal", "main", "wbe"), "the stack main has no resource 'wbe'"),
        ],
    )
    def test_what_cannot_be_scaled_is_refused(self, hotseat, words, message):
        hotseat.up(stack(web=scaling_group(server(), 2)))
        assert hotseat.json(*words, status=2)["errors"][0]["message"] == message


class TestRolling:
    def roll(self, hotseat, watched, version):
        """The servers that exist after each change of the roll from release 1 to 2."""
        workspace, cloud = watched
        hotseat.up(version("1"))
        assert (
            bring_up(workspace, hotseat.write("main.yaml", version("2"))).status
            == "UPDATE_COMPLETE"
        )
        assert hotseat.changes(version("2")) == {}
        return [list(servers.values()) for servers in cloud.history]

    def anti_affine(self, size, **rolling):
        def version(release):
            member = server(group="apart", user_data=release)
            return stack(apart=APART, web=scaling_group(member, size, **rolling))

        return version

    def test_new_members_stand_before_old_ones_go_a_batch_at_a_time(self, hotseat, watched):
        moments = self.roll(
            hotseat, watched, self.anti_affine(3, min_in_service=3, max_batch_size=2)
        )
        assert [len(servers) for servers in moments] == [4, 5, 4, 3, 4, 3]

    def test_one_spare_host_is_enough(self, hotseat, watched):
        moments = self.roll(
            hotseat, watched, self.anti_affine(5, min_in_service=5, max_batch_size=3)
        )
        assert {len(servers) for servers in moments} == {5, 6}

    def test_with_no_spare_host_it_deletes_first_as_far_as_min_in_service_allows(
        self, hotseat, watched
    ):
        moments = self.roll(
            hotseat, watched, self.anti_affine(6, min_in_service=4, max_batch_size=3)
        )
        assert min(map(len, moments)) == 4

    def test_with_no_spare_host_and_no_slack_it_is_refused_up_front(self, hotseat):
        version = self.anti_affine(6, min_in_service=6)
        hotseat.up(version("1"))
        refusal = hotseat.up(version("2"), status=3)
        assert refusal["reason"].startswith(
            "web must keep 6 in service, so it needs room for one more"
        )
        assert refusal["fixes"][0] == "lower min_in_service of web to 5"

    def test_a_rack_diverse_member_is_replaced_within_its_own_rack(self, hotseat, watched):
        def version(release):
            group = scaling_group(server(user_data=release), 3, min_in_service=3)
            return stack(web=group, apart=rule("diversity", "rack", "web"))

        for servers in self.roll(hotseat, watched, version):
            assert {found["host"][:2] for found in servers} == {"r1", "r2", "r3"}

    def test_the_quota_makes_the_batches_smaller(self, hotseat, watched):
        hotseat.cloud(hosts(3, 2, quotas={"instances": 4}))
        moments = self.roll(
            hotseat, watched, self.anti_affine(3, min_in_service=3, max_batch_size=3)
        )
        assert {len(servers) for servers in moments} == {3, 4}

    def test_a_spare_stands_in_while_members_are_rebuilt_and_readers_never_see_too_few(
        self, hotseat, watched
    ):
        def version(release):
            member = server(user_data=release, user_data_update_policy="REBUILD")
            ids = {"list_join": [",", attr("web", "refs")]}
            reader = resource("OS::Cinder::Volume", size=1, description=ids)
            return stack(web=scaling_group(member, 2, min_in_service=2), reader=reader)

        cloud, listed = watched[1], []

        def look(verb, kind, subject):
            serving = cloud.search(Kind.VOLUME, {})[0]["description"].split(",")
            listed.append(len(serving))
            if kind is Kind.SERVER and verb in ("act", "delete"):
                assert subject not in serving

        cloud.before = look
        self.roll(hotseat, watched, version)
        assert min(listed) == 2
        assert members(hotseat) == ["0", "1"]

    def test_it_stops_at_the_first_batch_that_fails_and_can_be_undone(self, hotseat, watched):
        workspace, cloud = watched
        version = self.anti_affine(3, min_in_service=3)
        hotseat.up(version("1"))
        before = hotseat.ids()

        def refuse_the_second(verb, kind, subject):
            if verb == "create" and cloud.made:
                raise CloudError("the image is broken")

        cloud.before = refuse_the_second
        failed = bring_up(workspace, hotseat.write("main.yaml", version("2")))
        assert (failed.status, failed.reason) == ("UPDATE_FAILED", "web/1: the image is broken")
        standing = {found["id"] for found in hotseat.objects("server")}
        assert len(standing) == 3
        assert {before["web/1"], before["web/2"]} < standing
        hotseat.up(version("1"))
        assert [hotseat.ids()[at] == before[at] for at in ("web/0", "web/1", "web/2")] == [
            False,
            True,
            True,
        ]

    def test_members_that_are_nested_stacks_roll_whole(self, hotseat, watched):
        node = stack(
            port=resource("OS::Neutron::Port", network="private"),
            vm=server(user_data={"get_param": "release"}, networks=[{"port": ref("port")}]),
        )
        hotseat.write("node.yaml", node | {"parameters": {"release": {"type": "string"}}})

        def version(release):
            member = resource("node.yaml", release=release)
            return stack(web=scaling_group(member, 4, min_in_service=3, max_batch_size=4))

        moments = self.roll(hotseat, watched, version)
        assert min(sum(bool(found["addresses"]) for found in servers) for servers in moments) == 3


class TestResourceGroups:
    def group(self, count, update_policy=None, release="1", **properties):
        member = server(user_data=release)
        group = resource("OS::Heat::ResourceGroup", count=count, resource_def=member, **properties)
        return stack(web=group | ({"update_policy": update_policy} if update_policy else {}))

    def test_a_removal_that_names_no_member_is_flagged_and_the_real_victim_shown(self, hotseat):
        hotseat.up(self.group(3))
        planned = hotseat.plan(self.group(2, removal_policies=[{"resource_list": ["web-1"]}]))
        assert "'web-1' is no member's name or id" in planned["warnings"][0]["message"]
        assert [c["address"] for c in planned["changes"] if c["action"] == "delete"] == ["web/2"]

    def test_a_member_can_be_removed_by_its_id(self, hotseat):
        hotseat.up(self.group(3))
        smaller = self.group(2, removal_policies=[{"resource_list": [hotseat.ids()["web/1"]]}])
        hotseat.up(smaller)
        assert members(hotseat) == ["0", "2"]
        planned = hotseat.plan(smaller)
        assert (planned["changes"], planned["warnings"]) == ([], [])

    def test_members_are_made_and_changed_in_batches(self, hotseat):
        paced = {"batch_create": {"max_batch_size": 2}, "rolling_update": {"max_batch_size": 3}}
        for release, most in (("1", 2), ("2", 3)):
            seen = len(hotseat.events()) if release == "2" else 0
            hotseat.up(self.group(5, paced, release))
            under_way = peak = 0
            for event in hotseat.events()[seen:]:
                if event["address"].startswith("web/") and event["status"].startswith("CREATE"):
                    under_way += 1 if event["status"].endswith("PROGRESS") else -1
                    peak = max(peak, under_way)
            assert peak == most


def test_scaling_one_group_takes_up_no_unfinished_member_of_another(hotseat):
    def template(**others):
        return stack(web=scaling_group(probe(), 1, 3), **others)

    hotseat.up(template())
    waits = resource("OS::Heat::ResourceGroup", count=1, resource_def=probe(fail=True))
    hotseat.up(template(other=waits), status=1)
    before = hotseat.resources()["other/0"]
    hotseat.json("scale", "main", "web", 2, "--yes")
    assert hotseat.resources()["other/0"] == before
