"""A plan, or a refusal, as text."""

import json
from collections import Counter
from collections.abc import Iterator

from hotseat.cli.render.screen import (
    Screen,
    Status,
    count,
    diagnostics_json,
    plain,
    shortened,
    styled,
)
from hotseat.engine.stacks.plan import Proposal
from hotseat.placement.model import Host, Infeasible, Objective, Placed
from hotseat.plan.changes import KNOWN_LATER, TAKEN_UP, Change, Difference
from hotseat.plan.expand.templates import INNER_CHANGE
from hotseat.plan.graph import Action
from hotseat.template.secrecy import HIDDEN

ALIKE_SHOWN = 12
"""Of changes that differ only in a member's number, the rest are counted."""
_MARKS = {
    Action.CREATE: ("+", "green"),
    Action.UPDATE: ("~", "yellow"),
    Action.REPLACE: ("±", "magenta"),
    Action.DELETE: ("-", "red"),
}
_EFFECTS = {"replace": "replaces it", "interrupt": "interrupts it", "record": "only recorded"}
_WIDEST_VALUE = 60


def answer_with_plan(screen: Screen, proposal: Proposal, *, everything: bool = False) -> None:
    """The result of `plan`, and of any command whose plan is refused."""
    document = proposal.to_json()
    screen.diagnostics(proposal.diagnostics())
    if not proposal.is_placed:
        infeasible = isinstance(proposal.answer, Infeasible)
        screen.status = Status.INFEASIBLE if infeasible else Status.UNDECIDED
    document |= diagnostics_json(proposal.diagnostics())
    screen.answer(document, lambda: show_plan(screen, proposal, everything=everything))


def show_plan(screen: Screen, proposal: Proposal, *, everything: bool = False) -> None:
    answer, name = proposal.answer, styled(proposal.stack.name, bold=True)
    if not isinstance(answer, Placed):
        _show_refusal(screen, proposal, name)
        return
    if proposal.changes:
        screen.write(f"Plan for {name} on the cloud {plain(proposal.stack.cloud)}:", "")
        _show_changes(screen, proposal, everything)
        tally = Counter(change.action for change in proposal.changes)
        screen.write("", ", ".join(f"{tally[a]:,} to {a}" for a in _MARKS if tally[a]) + ".")
        if begun := sum(TAKEN_UP in change.notes for change in proposal.changes):
            screen.write(f"An earlier run began {begun:,} of these, and its work is taken up.")
    else:
        screen.write(f"No changes: {name} is as its template says.")
    if answer.hosts:
        screen.write(_placement_summary(proposal, answer))
    for growth in proposal.headroom:
        room = f"{'' if growth.exact else 'at least '}{growth.reachable}"
        sizes = f"{count(growth.size, 'member')}, room for {room} (max_size {growth.max_size})"
        screen.write(f"Headroom of {plain(growth.address)}: {sizes}.")


def _show_changes(screen: Screen, proposal: Proposal, everything: bool) -> None:
    hosts = {host.name: host for host in proposal.capacity.inventory.hosts}
    seen, listed = Counter[tuple[str, Action]](), []
    for change in proposal.changes:
        pattern = "/".join("*" if name.isdigit() else name for name in change.address.split("/"))
        seen[pattern, change.action] += 1
        if everything or seen[pattern, change.action] <= ALIKE_SHOWN:
            listed.append((change, plain(change.address), plain(shortened(change.type))))
    widths = max(len(row[1]) for row in listed), max(len(row[2]) for row in listed)
    for change, address, kind in listed:
        mark, colour = _MARKS[change.action]
        where = _where(hosts.get(change.host or ""))
        line = f"  {styled(mark, colour, bold=True)} {styled(address.ljust(widths[0]), colour)}"
        screen.write(f"{line}  {kind.ljust(widths[1]) + '  ' + where if where else kind}")
        for detail in _details(change):
            screen.write(f"      {detail}")
    for (pattern, action), number in seen.items():
        if not everything and number > ALIKE_SHOWN:
            more = (
                f"  {_MARKS[action][0]} {pattern}: {number - ALIKE_SHOWN:,} more (--all lists them)"
            )
            screen.write(styled(more, dim=True))


def _where(host: Host | None) -> str:
    if host is None:
        return ""
    domains = ", ".join(domain for domain in (host.rack, host.zone) if domain)
    return plain(host.name) + (styled(f" ({domains})", dim=True) if domains else "")


def _details(change: Change) -> Iterator[str]:
    if change.action is Action.REPLACE and not change.certain:
        yield styled("may be replaced, depending on values that are not known yet", "magenta")
    for difference in change.differences:
        yield from _difference(difference)
    for note in change.notes:
        if note not in (TAKEN_UP, INNER_CHANGE):
            yield styled(note, dim=True)


def _difference(found: Difference) -> Iterator[str]:
    remarks = [_EFFECTS[found.effect]] if found.effect in _EFFECTS else []
    remarks += [f"follows {found.follows}"] if found.follows else []
    remark = styled(f"  ({'; '.join(remarks)})", dim=True) if remarks else ""
    texts = [value for value in (found.old, found.new) if isinstance(value, str)]
    if len(texts) == 2 and all("\n" in text for text in texts):
        from difflib import unified_diff

        yield f"{plain(found.property)}:{remark}"
        before, after = (text.split("\n") for text in texts)
        lines = list(unified_diff(before, after, n=0, lineterm=""))[2:]
        lines = [line for line in lines if not line.startswith("@@")]
        for line in lines[:ALIKE_SHOWN]:
            yield styled(f"  {line[0]} {line[1:]}", "green" if line[0] == "+" else "red")
        yield from [f"  ... {len(lines) - ALIKE_SHOWN} more lines"] * (len(lines) > ALIKE_SHOWN)
    else:
        yield f"{plain(found.property)}: {_value(found.old)} → {_value(found.new)}{remark}"


def _value(value: object) -> str:
    if value is None or value in (HIDDEN, KNOWN_LATER):
        return styled(value or "(not set)", dim=True)
    text = json.dumps(value, ensure_ascii=False)
    return plain(text if len(text) <= _WIDEST_VALUE else f"{text[: _WIDEST_VALUE - 3]}...")


def _placement_summary(proposal: Proposal, answer: Placed) -> str:
    used = set(answer.hosts.values())
    racks = {host.rack for host in proposal.capacity.inventory.hosts if host.name in used} - {None}
    text = f"Placed {count(len(answer.hosts), 'server')} on {count(len(used), 'host')}"
    text += f" in {count(len(racks), 'rack')}" if racks else ""
    text += f", in {proposal.schedule.seconds:.2f} s."
    if proposal.preferences.objective is Objective.PACK:
        least = "which is optimal" if answer.hosts_opened == answer.lower_bound else ""
        least = least or f"and no placement opens fewer than {answer.lower_bound:,}"
        text += f" It opens {count(answer.hosts_opened, 'empty host')}, {least}."
    return text


def _show_refusal(screen: Screen, proposal: Proposal, name: str) -> None:
    answer = proposal.answer
    assert not isinstance(answer, Placed)
    if not isinstance(answer, Infeasible):
        screen.write(f"{name}: {styled('undecided', 'yellow', bold=True)}: {plain(answer.reason)}.")
        screen.write("Nothing was touched. A longer --time-limit may settle it.")
        return
    screen.write(f"{name} {styled('cannot be placed', 'red', bold=True)}: {plain(answer.reason)}.")
    servers = Counter(server.origin for server in answer.servers if server.demand)
    roles = {rule.origin: "rule" for rule in answer.rules}
    roles |= {
        s.origin: count(servers[s.origin], "server") if s.demand else "" for s in answer.servers
    }
    rows = [
        [plain(origin.address), role, plain(shortened(f"{at.file}:{at.line}")) if at else ""]
        for origin, role in roles.items()
        for at in [origin.location]
    ]
    screen.write("", "In conflict:")
    screen.table([], rows[: 2 * ALIKE_SHOWN], indent="  ")
    if len(rows) > 2 * ALIKE_SHOWN:
        screen.write(f"  ... and {len(rows) - 2 * ALIKE_SHOWN:,} more; --json lists all")
    if answer.fixes:
        screen.write("", "Any one of these makes it fit:")
        for fix in answer.fixes:
            screen.write(f"  - {plain(fix)}")
    screen.write("", "Nothing was touched.")
