"""What every answer about the whole cloud says of its servers' projects and its blind spots."""

from collections.abc import Mapping, Sequence

from hotseat.cli.render.screen import Screen, plain, styled
from hotseat.engine.results.hosts import MoveView, StuckServer
from hotseat.store.model import LOCAL


def with_project(server: str, projects: Mapping[str, str]) -> str:
    return f"{server} ({projects[server]})" if server in projects else server


def show_unseen(screen: Screen, unseen: Sequence[str]) -> None:
    if unseen:
        screen.write("", styled("This is no all-clear, since not everything is known:", "yellow"))
        screen.write(*(f"  {plain(spot)}." for spot in unseen))


def show_stuck(screen: Screen, stuck: Sequence[StuckServer], projects: Mapping[str, str]) -> None:
    rows = ([with_project(s["server"], projects), s["host"], s["reason"]] for s in stuck)
    screen.table(["SERVER", "HOST", "WHY"], (list(map(plain, row)) for row in rows), indent="  ")


def show_moves(screen: Screen, moves: Sequence[MoveView], projects: Mapping[str, str]) -> None:
    rows = (
        [m["step"], with_project(m["server"], projects), m["from"], m["to"], m["why"]]
        for m in moves
    )
    headings = ["STEP", "SERVER", "FROM", "TO", "WHY"]
    screen.table(headings, (list(map(plain, row)) for row in rows), indent="  ")


def cloud_words(name: str) -> str:
    """Said wherever a forgotten --cloud would have a rehearsal taken for the real thing."""
    return "the embedded cloud" if name == LOCAL else f"the cloud {name}"
