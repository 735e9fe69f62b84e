"""Security groups and their rules."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_network
from typing import Any, TypeAlias

from hotseat.clouds.interface import CloudObject
from hotseat.clouds.kinds import Kind
from hotseat.resources import slots
from hotseat.resources.base import Lookups, Properties
from hotseat.resources.cloud_resource import (
    CloudResource,
    digest,
    either,
    entries,
    id_of,
    is_set,
    resolve,
    same,
    within,
)
from hotseat.resources.holdings import Holding, Slot, itself
from hotseat.resources.neutron.common import CIDR, NAME
from hotseat.resources.record import MAIN, Record
from hotseat.resources.step import Step
from hotseat.template.constraints import AllowedValues, Custom, Range
from hotseat.template.schema import BOOLEAN, INTEGER, LIST, MAP, STRING, Finding, Property
from hotseat.template.values import UNKNOWN, Value, is_known

_Rules: TypeAlias = dict[str, dict[str, Any]]
"""By their meaning."""

_NUMBERS = {"icmp": "1", "tcp": "6", "udp": "17", "icmpv6": "58", "ipv6-icmp": "58", "sctp": "132"}
_PROTOCOLS = (
    *map(str, range(256)),
    *("ah", "dccp", "egp", "esp", "gre", "icmp", "icmpv6", "igmp", "ipv6-encap", "ipv6-frag"),
    *("ipv6-icmp", "ipv6-nonxt", "ipv6-opts", "ipv6-route", "ospf", "pgm", "rsvp", "sctp"),
    *("tcp", "udp", "udplite", "vrrp"),
)
_GROUP = Property(STRING, constraints=(Custom("neutron.security_group"),))
_PORT_NUMBER = Property(INTEGER, constraints=(Range(0, 65535),))
_RULE = {
    "direction": Property(
        STRING, default="ingress", constraints=(AllowedValues(("ingress", "egress")),)
    ),
    "ethertype": Property(STRING, default="IPv4", constraints=(AllowedValues(("IPv4", "IPv6")),)),
    "port_range_min": _PORT_NUMBER,
    "port_range_max": _PORT_NUMBER,
    "protocol": Property(
        STRING,
        constraints=(AllowedValues(_PROTOCOLS, "a protocol's name, such as tcp, or its number"),),
    ),
    "remote_ip_prefix": Property(STRING, constraints=CIDR),
    "description": Property(STRING),
}
_OPEN_EGRESS = [{"direction": "egress", "ethertype": family} for family in ("IPv4", "IPv6")]
_REMOTE_GROUPS = ("remote_group_id", "remote_address_group_id")


class SecurityGroup(CloudResource):
    """The traffic that its ports may send and receive."""

    name = "OS::Neutron::SecurityGroup"
    kind = Kind.SECURITY_GROUP
    is_shared = True
    properties = {
        "name": NAME,
        "description": Property(STRING, updatable=True),
        "rules": Property(
            LIST,
            "Unless one is for egress, the cloud's default rules say what may leave.",
            default=[],
            updatable=True,
            items=Property(
                MAP,
                keys={
                    **_RULE,
                    "remote_mode": Property(
                        STRING,
                        "With remote_group_id and no group named, the group itself is meant.",
                        default="remote_ip_prefix",
                        constraints=(AllowedValues(("remote_ip_prefix", "remote_group_id")),),
                    ),
                    "remote_group_id": _GROUP,
                },
            ),
        ),
        "stateful": Property(BOOLEAN, updatable=True),
    }
    fields = same("name", "description", "stateful")
    resets = {"stateful": True}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        if properties.get("name") == "default":
            yield Finding(("name",), "the name 'default' is reserved for the project's own group")
        for at, rule in enumerate(entries(properties.get("rules"))):
            yield from within(("rules", at), _check_rule(rule))

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        """A rule that is listed twice is made once."""
        own = record.physical_id
        rules = entries(record.properties.get("rules"))
        held = (_rule_holding("rules", own, rule, _remote_of(rule, own), lookups) for rule in rules)
        return [holding._replace(can_release=True) for holding in dict.fromkeys(held)]

    def quota(self, properties: Properties, lookups: Lookups) -> Mapping[str, int]:
        rules = entries(properties.get("rules"))
        defaults = [] if _has_egress(rules) else _open_egress(lookups)
        return {"security_group": 1, "security_group_rule": len(rules) + len(defaults)}

    def drift(self, record: Record, found: CloudObject) -> dict[str, Any]:
        """A rule that is missing. One that was added may be another resource's."""
        changed = super().drift(record, found)
        held = _by_meaning(found["security_group_rules"])
        asked = set(record.data.get("rules", ()))
        if "has_egress" not in record.data and not _has_egress(record.properties.get("rules")):
            asked -= _by_meaning(_OPEN_EGRESS).keys()  # 0.1.0 listed these as the template's.
        if not held.keys() >= asked:
            changed["rules"] = [_only_set(rule) for rule in held.values()]
        return changed

    async def complete(
        self, step: Step, found: CloudObject, changed: Collection[str]
    ) -> CloudObject:
        record, given = step.record, step.properties.get("rules") or []
        asked = _by_meaning([await _rule_spec(step, rule, found["id"]) for rule in given])
        held = _by_meaning(found["security_group_rules"])
        _note_defaults(record, held)
        wanted, has_egress = dict(asked), _has_egress(given)
        if has_egress and not record.data["has_egress"]:
            _displace_defaults(step, held, asked)
        elif record.data["has_egress"] and not has_egress:
            if "defaults" not in record.data:
                record.data["defaults"] = _by_meaning(_open_egress(step))
            for meaning, rule in record.data["defaults"].items():
                wanted[meaning] = rule | {"security_group_id": found["id"]}
        ours = {*record.data.get("rules", ()), *record.parts} - {MAIN}
        stale = ours - wanted.keys() - set(() if has_egress else record.data["defaults"])
        # New rules come first, so that traffic which both allow is never cut off.
        for meaning, spec in wanted.items():
            rule, part = held.get(meaning), record.parts.get(meaning)
            reworded = rule and (rule.get("description") or "") != spec.get("description", "")
            if rule and reworded and meaning in ours and not (part and part.spec):
                await step.delete(Kind.SECURITY_GROUP_RULE, rule["id"])
                rule = None
            if not rule and part and part.id:
                await step.unmake(meaning)
            if not rule or (part and part.spec):
                await step.make(Kind.SECURITY_GROUP_RULE, spec, meaning)
        for meaning in sorted(stale):
            if meaning in record.parts:
                await step.unmake(meaning)
            elif meaning in held:
                await step.delete(Kind.SECURITY_GROUP_RULE, held[meaning]["id"])
        record.data |= {"rules": list(asked), "has_egress": has_egress}
        is_as_found = wanted.keys() <= held.keys() and stale.isdisjoint(held)
        return found if is_as_found else await self.current(step)

    async def release(self, step: Step, holdings: Sequence[Holding]) -> None:
        record, found = step.record, await step.read(self.kind, id_of(step)) or {}
        asked = {holding.slot.value for holding in holdings if holding.slot}
        for meaning, rule in _by_meaning(found.get("security_group_rules", ())).items():
            is_its_own = meaning in record.parts or meaning in record.data.get("rules", ())
            if is_its_own and _traffic(rule, rule.get("remote_group_id")) in asked:
                if meaning in record.parts:
                    await step.unmake(meaning)
                else:
                    await step.delete(Kind.SECURITY_GROUP_RULE, rule["id"])
                # Or a later update would delete the rule that another resource has made since.
                record.data["rules"] = [m for m in record.data.get("rules", ()) if m != meaning]

    async def delete(self, step: Step) -> None:
        await step.unmake()
        step.record.parts.clear()  # The rules went with the group.


class SecurityGroupRule(CloudResource):
    """One rule of a security group, kept apart from it."""

    name = "OS::Neutron::SecurityGroupRule"
    kind = Kind.SECURITY_GROUP_RULE
    counts_as = "security_group_rule"
    is_stateless = True
    properties = {
        **_RULE,
        "security_group": replace(_GROUP, required=True),
        "protocol": replace(_RULE["protocol"], default="tcp"),
        "remote_group": _GROUP,
    }
    fields = same(*_RULE) | {
        "security_group": "security_group_id",
        "remote_group": "remote_group_id",
    }
    references = {"security_group": Kind.SECURITY_GROUP, "remote_group": Kind.SECURITY_GROUP}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield from either(properties, "remote_group", "remote_ip_prefix")
        yield from _check_rule(properties)

    def holdings(self, record: Record, lookups: Lookups) -> Iterable[Holding]:
        yield from super().holdings(record, lookups)
        given, shown = record.properties, record.shown
        group = shown.get("security_group_id") or given["security_group"]
        remote = shown.get("remote_group_id") or given.get("remote_group")
        group = lookups.identity(Kind.SECURITY_GROUP, group)
        yield _rule_holding("security_group", group, given, remote, lookups)


def _check_rule(rule: Properties) -> Iterator[Finding]:
    low, high = rule.get("port_range_min"), rule.get("port_range_max")
    protocol = rule.get("protocol")
    if (low is not None or high is not None) and not is_set(protocol):
        yield Finding((), "a rule with a port range needs a protocol")
    ranged = protocol is not UNKNOWN and _NUMBERS.get(str(protocol), protocol) in ("6", "17", "132")
    if ranged and isinstance(low, int) and isinstance(high, int) and low > high:
        yield Finding(("port_range_min",), f"the port range {low} to {high} runs backwards")


def _has_egress(rules: Value) -> bool:
    return any(rule.get("direction") == "egress" for rule in entries(rules))


def _open_egress(cloud: Lookups | Step) -> list[dict[str, str]]:
    """Those of Neutron's stock rules for a new group that the operator has kept."""
    return [rule for rule in _OPEN_EGRESS if not cloud.lacks(f"open-egress:{rule['ethertype']}")]


def _note_defaults(record: Record, held: _Rules) -> None:
    """The egress that a group is first seen with is the operator's, and is not the template's."""
    data, stock = record.data, _by_meaning(_OPEN_EGRESS)
    if "has_egress" in data:
        return
    # 0.1.0 listed the stock rules unless the template had egress of its own.
    data["has_egress"] = not stock.keys() <= set(data.get("rules", stock))
    if not data["has_egress"]:
        data["defaults"] = {
            meaning: _only_set(rule)
            for meaning, rule in held.items()
            if rule["direction"] == "egress" and (meaning in stock or meaning not in record.parts)
        }


def _displace_defaults(step: Step, held: _Rules, asked: _Rules) -> None:
    """Count them among the template's former rules, which go. They return when its egress goes."""
    data = step.record.data
    data["defaults"] = {
        meaning: rule
        for meaning, rule in data["defaults"].items()
        if meaning in held and not step.lookup(held[meaning]["id"])
    }
    data |= {"rules": [*data.get("rules", ()), *data["defaults"]], "has_egress": True}
    egress = {meaning for meaning, rule in asked.items() if rule["direction"] == "egress"}
    if step.record.never_created and egress <= held.keys():
        del data["defaults"]  # It may be adopted, and have lost them before it was first seen.


def _only_set(rule: Properties) -> dict[str, Any]:
    return {name: rule[name] for name in (*_RULE, *_REMOTE_GROUPS) if is_set(rule.get(name))}


def _remote_of(rule: Properties, group: Value) -> Value:
    """Heat drops a remote group unless remote_mode asks for it, and so opens the rule to all."""
    remote = rule.get("remote_group_id")
    if rule.get("remote_mode") == "remote_group_id":
        return remote or group
    return None if is_set(rule.get("remote_ip_prefix")) else remote


def _rule_holding(
    name: str, group: Hashable, rule: Properties, remote: Value, lookups: Lookups
) -> Holding:
    """A group cannot have the same rule twice."""
    other = lookups.identity(Kind.SECURITY_GROUP, remote) if is_set(remote) else None
    slot = Slot(slots.RULE, group, _traffic(rule, other))
    return Holding((name,), slot, (itself(other),) if other else ())


async def _rule_spec(step: Step, rule: Properties, group_id: str) -> dict[str, Any]:
    spec = _only_set(rule) | {"security_group_id": group_id}
    spec.pop("remote_group_id", None)
    if remote := _remote_of(rule, group_id):
        spec.pop("remote_ip_prefix", None)
        spec["remote_group_id"] = await resolve(step, Kind.SECURITY_GROUP, remote)
    return spec


def _traffic(rule: Properties, remote: Hashable) -> Hashable:
    """Like `_meaning`, for a rule whose values may not all be known."""
    plain = {name: value for name, value in _only_set(rule).items() if name not in _REMOTE_GROUPS}
    if remote:
        plain.pop("remote_ip_prefix", None)
    return (_meaning(plain) if is_known(plain) else UNKNOWN), remote or None


def _by_meaning(rules: Sequence[dict[str, Any]]) -> _Rules:
    """Of several spellings of a rule, the first."""
    by_meaning: _Rules = {}
    for rule in rules:
        by_meaning.setdefault(_meaning(rule), rule)
    return by_meaning


def _meaning(rule: Properties) -> str:
    """The same for rules that match the same packets, however they or Neutron spell it."""
    plain = _only_set(rule)
    plain.pop("description", None)
    block = ip_network(plain.pop("remote_ip_prefix", "::/0"), strict=False)
    protocol = str(plain.pop("protocol", ""))
    protocol = _NUMBERS.get(protocol, protocol)
    if protocol == "1" and plain.get("ethertype") == "IPv6":
        protocol = "58"
    if (plain.get("port_range_min"), plain.get("port_range_max")) == (1, 65535):
        del plain["port_range_min"], plain["port_range_max"]
    return f"rule {digest([plain, protocol, str(block) if block.prefixlen else None])}"
