"""Moves that no hard rule asks for: they even out spreads, and then load."""

from hotseat.placement.analysis.board import members_of
from hotseat.placement.analysis.steps import Step, Stepper
from hotseat.placement.model import Apart, Together


def ease_soft_rules(stepper: Stepper) -> None:
    """Move a server wherever that suits the soft rules better, taken all together."""
    rules = [r for r in stepper.board.problem.rules if isinstance(r, Apart | Together) and r.soft]
    moved: set[str] = set()
    length = -1
    while length < len(stepper.taken):
        length = len(stepper.taken)
        for rule in rules:
            while step := _easing(stepper, rule, moved):
                stepper.take(step)
                moved.update(move.server for move in step)


def even_out_load(stepper: Stepper, tolerance: float) -> None:
    """Relieve each host that is fuller than another by more than `tolerance`, fullest first."""
    moved = {move.server for step in stepper.taken for move in step}
    fullness = {host: stepper.board.fullness(host) for host in stepper.open_hosts}
    sources = dict.fromkeys(fullness)
    while sources:
        source = max(sources, key=fullness.__getitem__)
        emptier = (host for host in fullness if fullness[host] < fullness[source] - tolerance)
        step = _relief(stepper, source, sorted(emptier, key=fullness.__getitem__), moved)
        if step is None:
            del sources[source]
            continue
        stepper.take(step)
        for move in step:
            moved.add(move.server)
            for host in fullness.keys() & {move.source, move.target}:
                fullness[host] = stepper.board.fullness(host)


def _easing(stepper: Stepper, rule: Apart | Together, moved: set[str]) -> Step | None:
    """A step for the server that is worst off. From the fullest to the emptiest is fewest."""
    board = stepper.board
    keys = [key for member in members_of(rule) for key in member if key not in moved]
    strains = {key: board.strain(key, board.where[key]) for key in reversed(keys)}
    tried = set()
    for key in sorted(strains, key=lambda key: -strains[key]):
        # Servers of one size, on one host and under the same rules would fail alike.
        kind = (board.where[key], *board.demand[key].items(), *(r for r, _ in board.seats[key]))
        if kind in tried or (
            isinstance(rule, Apart) and strains[key] <= _least(stepper, rule, key)
        ):
            continue
        tried.add(kind)
        better = [host for host in stepper.ranked(key) if board.strain(key, host) < strains[key]]
        for step in stepper.steps(key, better):
            if moved.isdisjoint(move.server for move in step) and _added_strain(stepper, step) < 0:
                return step
    return None


def _least(stepper: Stepper, rule: Apart, key: str) -> float:
    """A strain that no host undercuts, if this is the server's only soft rule."""
    board = stepper.board
    soft = sum(isinstance(r, Apart | Together) and r.soft for r, _ in board.seats[key])
    tally = board.tallies[rule]
    if soft > 1:
        return float("-inf")
    return min(map(len, tally.values())) if stepper.domains(rule.level) <= tally.keys() else 0


def _relief(stepper: Stepper, source: str, targets: list[str], moved: set[str]) -> Step | None:
    """The step that leaves the fuller of its hosts emptiest, if that is a gain."""
    board = stepper.board
    best, peak = None, board.fullness(source)
    for key in sorted(board.occupants(source) - moved) if targets else ():
        for step in stepper.steps(key, targets):
            if moved.isdisjoint(move.server for move in step) and _added_strain(stepper, step) <= 0:
                with stepper.trying(step):
                    after = max(map(board.fullness, {source, *(move.target for move in step)}))
                if after < peak:
                    best, peak = step, after
                break
    return best


def _added_strain(stepper: Stepper, step: Step) -> int:
    board, added = stepper.board, 0
    with stepper.trying():
        for move in step:
            added += board.strain(move.server, move.target) - board.strain(move.server, move.source)
            stepper.take((move,))
    return added
