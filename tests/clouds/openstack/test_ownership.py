"""What is another user's, and what a balancer in ERROR holds, on a scripted OpenStack."""

import pytest

from hotseat import apply
from hotseat.engine.stacks import actions
from hotseat.engine.stacks.check import check
from support.scripted_openstack import Reply
from support.stacks import attr, bring_up, proposal_for, ref, resource, stack

KEYS, LBAAS = "/nova/v2.1/os-keypairs", "/octavia/v2/lbaas"


def refusal(status, message):
    return Reply(status, {"itemNotFound": {"code": status, "message": message}})


def octavia_refusal(status, message):
    return Reply(status, {"faultcode": "Client", "faultstring": message, "debuginfo": None})


class TestAKeyPairIsItsUsers:
    @pytest.fixture
    def keys(self, hotseat, remote, signed_in):
        """Ann builds a stack with a generated key, and Bob has a key of that name himself."""
        keys = {}

        def as_owner(answer):
            def respond(request):
                if request.query.get("user_id", request.user) != request.user:
                    return refusal(403, "Policy doesn't allow this")
                if request.user not in keys:
                    return refusal(404, f"Keypair key not found for user {request.user}")
                return answer(request.user)

            return respond

        def create(request):
            keys[request.user] = request.body["keypair"] | {"user_id": request.user}
            return {"keypair": keys[request.user]}

        remote.on(f"POST {KEYS}", create)
        remote.on(f"GET {KEYS}/key", as_owner(lambda user: {"keypair": keys[user]}))
        remote.on(f"DELETE {KEYS}/key", as_owner(lambda user: keys.pop(user) and Reply(204, "")))
        pair = resource("OS::Nova::KeyPair", name="key", save_private_key=True)
        hotseat.write("main.yaml", stack({"key": attr("pair", "private_key")}, pair=pair))
        with signed_in("ann") as ann:
            assert bring_up(ann, "main.yaml").status == "CREATE_COMPLETE"
        return keys

    def test_another_user_does_not_take_it_for_missing(self, keys, signed_in):
        with signed_in("bob") as bob:
            proposal, before = proposal_for(bob, "main.yaml"), bob.stack("main").outputs
            assert proposal.changes == []
            assert apply(bob, proposal).outputs == before
            assert [found.kind for found in check(bob, bob.stack("main")).deviations] == ["unseen"]

    def test_another_users_down_says_whose_it_is_and_spares_their_own(self, keys, signed_in):
        keys["bob"] = {"name": "key", "public_key": "bob's", "user_id": "bob"}
        with signed_in("bob") as bob:
            assert "the key pair key belongs to the user ann" in actions.delete(bob, "main").reason
        with signed_in("ann") as ann:
            assert actions.delete(ann, "main").status == "DELETE_COMPLETE"
        assert list(keys) == ["bob"]


class TestABalancerInError:
    @pytest.fixture
    def balancer(self, hotseat, remote, signed_in):
        """It is built, with a listener, and then fails as after a failover."""
        alike = {"provisioning_status": "ACTIVE", "operating_status": "ONLINE", "tags": []}
        balancer = alike | {"id": "lb", "listeners": [], "pools": [], "vip_port_id": None}
        balancer |= {"vip_address": "192.0.2.1"}
        listener = alike | {"id": "li", "loadbalancers": [{"id": "lb"}], "protocol_port": 80}

        def delete(request):
            if request.query.get("cascade") != "true":
                return octavia_refusal(400, "Cannot delete Load Balancer lb with children")
            gone = octavia_refusal(404, "Load Balancer lb not found.")
            remote.on(f"GET {LBAAS}/loadbalancers/lb", gone)
            return Reply(204, "")

        remote.on("GET /neutron/v2.0/subnets", {"subnets": [{"id": "s", "name": "lan"}]})
        remote.on("GET /neutron/v2.0/floatingips", {"floatingips": []})
        remote.on(f"GET {LBAAS}/loadbalancers", {"loadbalancers": []})
        remote.on(f"GET {LBAAS}/listeners", {"listeners": [listener]})
        for method, path in (("POST", ""), ("GET", "/lb")):
            remote.on(f"{method} {LBAAS}/loadbalancers{path}", {"loadbalancer": balancer})
        for method, path in (("POST", ""), ("GET", "/li")):
            remote.on(f"{method} {LBAAS}/listeners{path}", {"listener": listener})
        immutable = octavia_refusal(409, "Load Balancer lb is immutable and cannot be updated.")
        remote.on(f"DELETE {LBAAS}/listeners/li", immutable)
        remote.on(f"DELETE {LBAAS}/loadbalancers/lb", delete)
        front = {"loadbalancer": ref("lb"), "protocol": "HTTP", "protocol_port": 80}
        self.lb = resource("OS::Octavia::LoadBalancer", vip_subnet="lan")
        hotseat.write(
            "main.yaml", stack(lb=self.lb, web=resource("OS::Octavia::Listener", **front))
        )
        with signed_in("ann") as ann:
            assert (ended := bring_up(ann, "main.yaml")).status == "CREATE_COMPLETE", ended.reason
            balancer.update(provisioning_status="ERROR", listeners=[{"id": "li"}])
            yield balancer, ann

    def test_no_update_builds_a_second(self, balancer):
        assert proposal_for(balancer[1], "main.yaml").changes == []

    def test_a_change_fails_at_once_with_the_cause(self, hotseat, balancer):
        hotseat.write("main.yaml", stack(lb=self.lb))
        assert (
            "is in status ERROR, and takes no change" in bring_up(balancer[1], "main.yaml").reason
        )

    def test_down_takes_it_with_its_parts(self, balancer):
        assert actions.delete(balancer[1], "main").status == "DELETE_COMPLETE"

    def test_but_not_with_those_of_others(self, remote, balancer):
        balancer[0]["listeners"].append({"id": "theirs"})
        assert "what others made: theirs" in actions.delete(balancer[1], "main").reason
        assert remote.asked(f"DELETE {LBAAS}/loadbalancers/lb") == []
