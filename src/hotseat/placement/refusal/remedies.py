"""Changes that might cure a conflict. Each has a size, so that the least can be sought."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from hotseat.placement.model import (
    FOREIGN,
    Allowed,
    Apart,
    Exclusive,
    Host,
    Level,
    Origin,
    Problem,
    Rule,
    Server,
    Together,
    quorum_limit,
)
from hotseat.placement.numa.model import Claim
from hotseat.placement.wording import counted, listed

_OF_A_SORT = 2
"""How many rules, or groups, get a remedy of each sort."""


@dataclass(frozen=True, slots=True)
class Remedy:
    most: int
    """Sizes run from 1 to this."""
    apply: Callable[[Problem, int], Problem]
    describe: Callable[[int], str]
    shrinks: tuple[Origin, int] | None = None
    """Whose servers it takes away, and how many those are at first."""


def remedies(
    problem: Problem, rules: Sequence[Rule], servers: Sequence[Server]
) -> Iterator[Remedy]:
    """For a conflict of these rules and servers; those that give up the least come first."""
    own = [rule for rule in rules if rule.origin != FOREIGN]
    adjustable = [rule for rule in own if isinstance(rule, Apart) and rule.limit_name]
    yield from map(_raise_limit, adjustable[:_OF_A_SORT])
    hosts = _most_useful_first(problem, rules, servers)
    if disabled := [host.name for host in hosts if not host.enabled]:
        yield _enable(problem, disabled)
    parting = [rule for rule in rules if isinstance(rule, Apart | Exclusive)]
    for level in Level:
        if level is Level.HOST or any(rule.level is level for rule in parting):
            inside = [host for host in hosts if host.domain(level) is not None]
            if model := next((host for host in inside if host.enabled), None):
                yield _add(problem, level, model)
    for origin, _ in Counter(server.origin for server in servers).most_common(_OF_A_SORT):
        yield _fewer(problem, origin)
    if len(servers) == 1 and not servers[0].guest:
        yield from (_smaller(servers[0], name) for name, n in servers[0].demand.items() if n > 1)
    levelled = [rule for rule in own if not isinstance(rule, Allowed)]
    yield from [remedy for remedy in map(_move_level, levelled) if remedy.most][:_OF_A_SORT]
    yield from map(_drop, own[:_OF_A_SORT])


def only(problem: Problem, servers: Sequence[Server], rules: Sequence[Rule]) -> Problem:
    """The problem with these of its new servers, and these of its rules."""
    return Problem(problem.hosts, [*(s for s in problem.servers if s.host), *servers], rules)


def _raise_limit(rule: Apart) -> Remedy:
    return Remedy(
        len(rule.members) - rule.limit,
        lambda problem, size: _swap(problem, rule, replace(rule, limit=rule.limit + size)),
        lambda size: f"set {rule.limit_name}: {rule.limit + size} on {rule.origin.address}",
    )


def _enable(whole: Problem, names: Sequence[str]) -> Remedy:
    def apply(problem: Problem, size: int) -> Problem:
        chosen = set(names[:size])
        hosts = [replace(h, enabled=True) if h.name in chosen else h for h in problem.hosts]
        return replace(problem, hosts=hosts)

    def describe(size: int) -> str:
        which = f": {listed(names[:size])}" if whole.names_hosts else ""
        return f"enable {counted(size, 'host')}{which}"

    return Remedy(len(names), apply, describe)


def _add(whole: Problem, level: Level, model: Host) -> Remedy:
    """More domains like the model's: its hosts, empty, in the same wider domains."""
    domain = model.domain(level)
    originals = [host for host in whole.hosts if host.domain(level) == domain and host.enabled]
    names = {host.name for host in originals}

    def copy(host: Host, number: int) -> Host:
        # No name in an inventory holds a line break.
        renewed = {"name"} if level is Level.HOST else {"name", "rack", level.value}
        fields = {field: f"{getattr(host, field)}\n{number}" for field in renewed}
        unused = host.topology and host.topology._replace(taken=Claim())
        return replace(host, used={}, topology=unused, **fields)  # type: ignore[arg-type]

    def apply(problem: Problem, size: int) -> Problem:
        copies = [(host.name, copy(host, n)) for n in range(size) for host in originals]
        widened: dict[frozenset[str], frozenset[str]] = {}
        rules = list(problem.rules)
        for index, rule in enumerate(rules):
            # A rule that names one host, or lies within the zone that is copied, means just that.
            if not isinstance(rule, Allowed) or (len(rule.hosts) == 1 and len(whole.hosts) > 1):
                continue
            if level is not Level.ZONE or not rule.hosts <= names:
                if rule.hosts not in widened:
                    alike = {host.name for name, host in copies if name in rule.hosts}
                    widened[rule.hosts] = rule.hosts | alike
                rules[index] = replace(rule, hosts=widened[rule.hosts])
        return Problem([*problem.hosts, *(host for _, host in copies)], problem.servers, rules)

    new = sum(server.host is None for server in whole.servers)
    most = min(new, 1 + 10 * max(len(whole.hosts), 1000) // len(originals))
    like = f" like {domain}" if whole.names_hosts or level is Level.ZONE else ""
    return Remedy(most, apply, lambda size: f"add {counted(size, f'more {level}')}{like}")


def _fewer(whole: Problem, origin: Origin) -> Remedy:
    group = [server for server in whole.servers if server.origin == origin]
    new = [server.key for server in group if server.host is None]

    def apply(problem: Problem, size: int) -> Problem:
        gone = set(new[-size:])
        servers = [server for server in problem.servers if server.key not in gone]
        return Problem(problem.hosts, servers, [_without(rule, gone) for rule in problem.rules])

    def describe(size: int) -> str:
        if size == len(group):
            return f"leave out {origin.address}"
        fewer = counted(size, "fewer server")
        return f"ask for {fewer} in {origin.address}: {len(group) - size:,}, not {len(group):,}"

    return Remedy(len(new), apply, describe, (origin, len(group)))


def _smaller(model: Server, resource: str) -> Remedy:
    amount = model.demand[resource]

    def apply(problem: Problem, size: int) -> Problem:
        servers = [
            replace(server, demand={**server.demand, resource: amount - size})
            if server.host is None
            and server.origin == model.origin
            and server.demand.get(resource, 0) > amount - size
            else server
            for server in problem.servers
        ]
        return replace(problem, servers=servers)

    who = model.origin.address
    return Remedy(
        amount - 1, apply, lambda size: f"give {who} at most {amount - size:,} {resource}"
    )


def _move_level(rule: Together | Apart | Exclusive) -> Remedy:
    """A wider level relaxes a `Together`, and a narrower one the others."""
    ladder = list(Level) if isinstance(rule, Together) else list(reversed(Level))
    ladder = ladder[ladder.index(rule.level) :]
    verb = "widen" if isinstance(rule, Together) else "lower"
    return Remedy(
        len(ladder) - 1,
        lambda problem, size: _swap(problem, rule, replace(rule, level=ladder[size])),
        lambda size: f"{verb} the level of {rule.origin.address} to {ladder[size]}",
    )


def _drop(rule: Rule) -> Remedy:
    what = f"{rule.reason} from" if isinstance(rule, Allowed) else "the rule of"
    return Remedy(
        1, lambda problem, _: _swap(problem, rule), lambda _: f"drop {what} {rule.origin.address}"
    )


def _swap(problem: Problem, old: Rule, *new: Rule) -> Problem:
    return replace(problem, rules=[*(rule for rule in problem.rules if rule is not old), *new])


def _without(rule: Rule, gone: set[str]) -> Rule:
    if not isinstance(rule, Apart):
        if gone.isdisjoint(rule.servers):
            return rule
        return replace(rule, servers=[key for key in rule.servers if key not in gone])
    if all(map(gone.isdisjoint, rule.members)):
        return rule
    members = [rest for keys in rule.members if (rest := [k for k in keys if k not in gone])]
    limit = quorum_limit(len(members)) if rule.quorum else rule.limit
    return replace(rule, members=members, limit=limit)


def _most_useful_first(
    problem: Problem, rules: Sequence[Rule], servers: Sequence[Server]
) -> list[Host]:
    """The hosts, by how much an empty one like each would help."""
    hosts = {host.name: host for host in problem.hosts}
    homes = {s.key: hosts[s.host] for s in problem.servers if s.host in hosts}
    anchors = {
        (rule.level, homes[key].domain(rule.level))
        for rule in rules
        if isinstance(rule, Together)
        for key in rule.servers
        if key in homes
    }
    allowed = {rule.hosts for rule in rules if isinstance(rule, Allowed)}
    need: Counter[str] = Counter()
    for server in servers:
        need.update(server.demand)
    rack_sizes = Counter(host.rack for host in problem.hosts if host.enabled)

    def use(host: Host) -> tuple[float, ...]:
        return (
            sum(host.name in names for names in allowed),
            sum(host.domain(level) == domain for level, domain in anchors),
            min((host.capacity.get(name, 0) / n for name, n in need.items() if n), default=0),
            rack_sizes[host.rack],
        )

    return sorted(problem.hosts, key=use, reverse=True)
