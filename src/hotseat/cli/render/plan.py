"""A plan, or a refusal, as text."""

from collections import Counter
from collections.abc import Iterator, Mapping

from hotseat.cli.render.difference import difference_lines
from hotseat.cli.render.screen import (
    Screen,
    Status,
    count,
    diagnostics_json,
    place_of,
    plain,
    shortened,
    styled,
)
from hotseat.engine.client.protocol import Offer
from hotseat.engine.results.hosts import OriginView, Whereabouts
from hotseat.engine.results.plans import ChangeView
from hotseat.placement.model import Objective
from hotseat.plan.changes import TAKEN_UP
from hotseat.plan.expand.templates import INNER_CHANGE
from hotseat.plan.graph import Action

ALIKE_SHOWN = 12
"""Of changes that differ only in a member's number, the rest are counted."""
STATUS_OF = {"placed": Status.DONE, "infeasible": Status.INFEASIBLE, "undecided": Status.UNDECIDED}
_MARKS: dict[str, tuple[str, str]] = {
    Action.CREATE: ("+", "green"),
    Action.UPDATE: ("~", "yellow"),
    Action.REPLACE: ("±", "magenta"),
    Action.DELETE: ("-", "red"),
}


def answer_with_plan(screen: Screen, offer: Offer, *, everything: bool = False) -> None:
    """The result of `plan`, and of any command whose plan is refused."""
    screen.diagnostics(offer.diagnostics)
    screen.status = STATUS_OF[offer.plan["status"]]
    document = {**offer.plan, **diagnostics_json(offer.diagnostics)}
    screen.answer(document, lambda: show_plan(screen, offer, everything=everything))


def show_plan(screen: Screen, offer: Offer, *, everything: bool = False) -> None:
    plan, name = offer.plan, styled(offer.plan["stack"], bold=True)
    if plan["status"] != "placed":
        _show_refusal(screen, offer, name)
        return
    own = {"Parameters": plan["parameter_changes"], "Outputs": plan["output_changes"]}
    if plan["changes"] or any(own.values()):
        screen.write(f"Plan for {name} on the cloud {plain(offer.cloud)}:", "")
    else:
        screen.write(f"No changes: {name} is as its template says.")
    if plan["changes"]:
        _show_changes(screen, offer, everything)
        screen.write("")
    for title, differences in own.items():
        if differences:
            lines = (f"      {line}" for one in differences for line in difference_lines(one))
            screen.write(f"  {title}", *lines, "")
    if plan["changes"]:
        tally = Counter(change["action"] for change in plan["changes"])
        screen.write(", ".join(f"{tally[a]:,} to {a}" for a in _MARKS if tally[a]) + ".")
        if begun := offer.takes_up:
            screen.write(f"An earlier run began {begun:,} of these, and its work is taken up.")
    elif any(own.values()):
        screen.write("No resource changes.")
    if offer.arrivals:
        screen.write(_placement_summary(offer))
    for group in plan["headroom"]:
        room = f"{'' if group['exact'] else 'at least '}{group['reachable']}"
        sizes = f"{count(group['size'], 'member')}, room for {room} (max_size {group['max_size']})"
        screen.write(f"Headroom of {plain(group['address'])}: {sizes}.")


def _show_changes(screen: Screen, offer: Offer, everything: bool) -> None:
    seen, listed = Counter[tuple[str, str]](), []
    for change in offer.plan["changes"]:
        address, action = change["address"], change["action"]
        pattern = "/".join("*" if name.isdigit() else name for name in address.split("/"))
        seen[pattern, action] += 1
        if everything or seen[pattern, action] <= ALIKE_SHOWN:
            listed.append((change, plain(address), plain(shortened(change["type"]))))
    widths = max(len(row[1]) for row in listed), max(len(row[2]) for row in listed)
    for change, address, kind in listed:
        mark, colour = _MARKS[change["action"]]
        where = _where(change, offer.places)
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


def _where(change: ChangeView, places: Mapping[str, Whereabouts]) -> str:
    host = place_of(change)
    if host not in places:
        return plain(change.get("region", ""))
    domains = ", ".join(filter(None, (places[host]["rack"], places[host]["zone"])))
    return plain(host) + (styled(f" ({domains})", dim=True) if domains else "")


def _details(change: ChangeView) -> Iterator[str]:
    if change["action"] == Action.REPLACE and not change["certain"]:
        yield styled("may be replaced, depending on values that are not known yet", "magenta")
    for difference in change["differences"]:
        yield from difference_lines(difference)
    for note in change["notes"]:
        if note not in (TAKEN_UP, INNER_CHANGE):
            yield styled(note, dim=True)


def _placement_summary(offer: Offer) -> str:
    plan, used = offer.plan, set(offer.arrivals.values())
    racks = {(h.rpartition("/")[0], rack) for h in used if (rack := offer.places[h]["rack"])}
    text = f"Placed {count(len(offer.arrivals), 'server')} on {count(len(used), 'host')}"
    text += f" in {count(len(racks), 'rack')}" if racks else ""
    text += f", in {plan['solve_seconds']:.2f} s."
    if offer.objective == Objective.PACK:
        opened, bound = plan["hosts_opened"], plan["lower_bound"]
        least = "which is optimal" if opened == bound else ""
        least = least or f"and no placement opens fewer than {bound:,}"
        text += f" It opens {count(opened, 'empty host')}, {least}."
    return text


def written_at(origin: OriginView) -> str:
    return plain(shortened(f"{origin['file']}:{origin['line']}")) if origin["file"] else ""


def _show_refusal(screen: Screen, offer: Offer, name: str) -> None:
    reason, fixes = plain(offer.plan["reason"]), offer.plan.get("fixes", ())
    if offer.plan["status"] == "undecided":
        screen.write(f"{name}: {styled('undecided', 'yellow', bold=True)}: {reason}.")
        screen.write("Nothing was touched. A longer --time-limit may settle it.")
        return
    screen.write(f"{name} {styled('cannot be placed', 'red', bold=True)}: {reason}.")
    rows = [
        [
            plain(part.origin["address"]),
            "rule" if part.is_rule else count(part.servers, "server") if part.servers else "",
            written_at(part.origin),
        ]
        for part in offer.conflict
    ]
    screen.write("", "In conflict:")
    screen.table([], rows[: 2 * ALIKE_SHOWN], indent="  ")
    if len(rows) > 2 * ALIKE_SHOWN:
        screen.write(f"  ... and {len(rows) - 2 * ALIKE_SHOWN:,} more; --json lists all")
    if fixes:
        screen.write("", "Any one of these makes it fit:")
        for fix in fixes:
            screen.write(f"  - {plain(fix)}")
    screen.write("", "Nothing was touched.")
