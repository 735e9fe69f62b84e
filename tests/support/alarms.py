"""A scaling group that an alarm grows, or heals."""

from support import balancers
from support.stacks import attr, policy, ref, resource, scaling_group, server, stack

STACK_ID = {"get_param": "OS::stack_id"}
OUR_SERVERS = {
    "str_replace": {"template": '{"=": {"server_group": "ID"}}', "params": {"ID": STACK_ID}}
}


def alarm(kind="OS::Aodh::GnocchiAggregationByResourcesAlarm", **changes):
    """Null takes a property away."""
    given = {"threshold": 80, "comparison_operator": "gt"}
    given["alarm_actions"] = [attr("grow", "alarm_url")]
    if kind.endswith("ByResourcesAlarm"):
        given |= {"metric": "cpu_util", "resource_type": "instance", "query": OUR_SERVERS}
        given |= {"aggregation_method": "mean", "granularity": 600}
    return resource(kind, **{k: v for k, v in (given | changes).items() if v is not None})


def scaled_by(hot, cooldown=0, **more):
    member = server(metadata={"metering.server_group": STACK_ID})
    return stack(
        web=scaling_group(member, 1, 5), grow=policy(1, cooldown=cooldown), hot=hot, **more
    )


def healed_by(hotseat, *actions):
    joined = balancers.member(attr("server", "first_address"), pool={"get_param": "pool"})
    inside = stack(server=server(networks=[{"network": "private"}]), member=joined)
    hotseat.write("member.yaml", inside | {"parameters": {"pool": {"type": "string"}}})
    watch = resource(
        "OS::Aodh::LBMemberHealthAlarm",
        pool=ref("pool"),
        stack=STACK_ID,
        autoscaling_group_id=ref("web"),
        alarm_actions=list(actions),
    )
    web = scaling_group(resource("member.yaml", pool=ref("pool")), 2)
    return stack(**balancers.octavia(), web=web, watch=watch, database=server())


def size(hotseat):
    return sum(address.startswith("web/") for address in hotseat.hosts())


def push(hotseat, value, *words, metric="cpu_util"):
    """The evaluation of the one alarm on that metric."""
    (evaluation,) = hotseat.json("metric", "push", "main", metric, value, *words)["alarms"]
    return evaluation


def warnings(hotseat, template):
    return " | ".join(warning["message"] for warning in hotseat.plan(template)["warnings"])
