"""hotseat's solver beside a one-at-a-time filter scheduler and a plain CP-SAT model.

All three get the same problems in the same process, and pack. Time is CPU time for solving alone,
with libraries loaded; hotseat's includes verifying, and explaining a refusal. For large cases that
fit, hotseat and the scheduler take three turns each, and the quickest counts. A placement counts
only if the verifier passes it. "Hosts / best" compares the hosts opened with the planted placement,
over the cases that the planner placed. Median times are over the cases that fit.

The cases are those of `placement_planted.py`. By default each family gives five small and five
medium cases and one large one, and plain CP-SAT gets one small case of each family and a medium
one of every other. `--full` gives it all of those, and adds more large cases and two huge ones.
Where the maintainers' yardstick is at hand, its cases get a table too.
"""

import argparse
import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from placement_cases import Case, planted_packing, read_case
from placement_peers import one_at_a_time, plain_cp_sat
from placement_planted import FITTING, REFUTABLE, planted_case
from standalone_heat import SHARED

from hotseat.placement.model import Answer, Infeasible, Objective, Placed, Problem
from hotseat.placement.solve import place
from hotseat.placement.verify import violations

YARDSTICK = SHARED / "placement" / "cases.py"
VARIANTS, LARGE_TURNS = 5, 3
HUGE_FAMILIES = ("anti-affinity", "mixed")
CP_SAT_SECONDS = 10
PLANNERS: dict[str, Callable[[Problem], Answer]] = {
    "hotseat": lambda problem: place(problem, objective=Objective.PACK),
    "one at a time": one_at_a_time,
    "plain CP-SAT": lambda problem: plain_cp_sat(problem, CP_SAT_SECONDS),
}
PACKINGS = [(100, 3), (100, 10), (1000, 3)]
MORE_PACKINGS = [(50, 4), (100, 5), (300, 20), (1000, 5), (1000, 10), (3000, 3)]


@dataclass(frozen=True)
class Result:
    best: int | None
    opened: int | None
    refuted: bool
    seconds: float


def run(planner: str, case: Case) -> Result:
    gc.collect()
    started = time.process_time()
    answer = PLANNERS[planner](case.problem)
    seconds = time.process_time() - started
    opened = None
    if isinstance(answer, Placed) and not violations(case.problem, answer.hosts):
        empty = {host.name for host in case.problem.hosts if not any(host.used.values())}
        opened = len(empty & set(answer.hosts.values()))
    if (isinstance(answer, Infeasible) and case.best) or (opened is not None and not case.best):
        sys.exit(f"{planner} is wrong about {case.name}")
    return Result(case.best, opened, isinstance(answer, Infeasible), seconds)


def planners_for(size: str, number: int, full: bool) -> list[str]:
    """Those that get the case with this number, where each family has `VARIANTS` in a row."""
    family, variant = divmod(number, VARIANTS)
    sampled = full or variant == family % VARIANTS
    if size in ("small", "medium"):
        slow_too = sampled and (full or size == "small" or family % 2 == 0)
        return list(PLANNERS)[: 3 if slow_too else 2]
    return list(PLANNERS)[:2] if sampled else []


def planted(size: str, seed: int) -> Iterator[Callable[[], Case]]:
    families = HUGE_FAMILIES if size == "huge" else (*FITTING, *REFUTABLE)
    for family in families:
        for variant in range(1 if size == "huge" else VARIANTS):
            yield partial(planted_case, size, family, seed * VARIANTS + variant)


def yardstick(size: str, seed: int) -> Iterator[Callable[[], Case]]:
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, YARDSTICK, folder, f"--size={size}", f"--seed={seed}"]
        subprocess.run(words, check=True, stdout=2)
        yield from (partial(read_case, path) for path in sorted(Path(folder).iterdir()))


def in_turns(case: Case, planners: list[str], turns: int) -> dict[str, Result]:
    rounds = [{planner: run(planner, case) for planner in planners} for _ in range(turns)]
    return {p: min((one[p] for one in rounds), key=lambda r: r.seconds) for p in planners}


def median_seconds(results: list[Result]) -> float:
    return statistics.median(result.seconds for result in results if result.best)


def row(size: str, planner: str, results: list[Result]) -> str:
    fitting = [result for result in results if result.best]
    placed = [result for result in fitting if result.opened is not None]
    ratios = "- | -"
    if placed:
        overall = sum(r.opened for r in placed) / sum(r.best for r in placed)
        ratios = f"{overall:.3f} | {max(r.opened / r.best for r in placed):.3f}"
    return (
        f"| {size} | {planner} | {len(placed)}/{len(fitting)} "
        f"| {sum(r.refuted for r in results)}/{len(results) - len(fitting)} | {ratios} "
        f"| {median_seconds(results):.3f} "
        f"| {max(r.seconds for r in results):.2f} |"
    )


def compare(
    cases: Callable[[str], Iterator[Callable[[], Case]]], sizes: list[str], full: bool
) -> None:
    print("| Cases | Planner | Placed | Refuted | Hosts / best | Worst | Median s | Longest s |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    speedups, ratio = [], None
    for size in sizes:
        results: dict[str, list[Result]] = defaultdict(list)
        for number, make in enumerate(cases(size)):
            if not (planners := planners_for(size, number, full)):
                continue
            case = make()
            found = in_turns(case, planners, LARGE_TURNS if size == "large" and case.best else 1)
            for planner, result in found.items():
                results[planner].append(result)
            if size == "medium" and (plain := found.get("plain CP-SAT")) and plain.opened:
                speedups.append(plain.seconds / found["hotseat"].seconds)
        for planner, own in results.items():
            print(row(size, planner, own), flush=True)
        if size == "large":
            ratio = median_seconds(results["hotseat"]) / median_seconds(results["one at a time"])
    if ratio:
        print(f"\nLarge: hotseat's median time is {ratio:.2f} of the one-at-a-time scheduler's.")
    if speedups:
        print(
            f"\nOn the {len(speedups)} medium cases that both placed, hotseat was "
            f"{statistics.median(speedups):,.0f} times as fast as plain CP-SAT at the median. "
            f"CP-SAT stops at a proven optimum, or after {CP_SAT_SECONDS} s."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="every case, at every size")
    parser.add_argument("--size", action="append", choices=["small", "medium", "large", "huge"])
    parser.add_argument("--seed", type=int, default=1, help="0 is the seed that was tuned on")
    options = parser.parse_args()
    sizes = options.size or ["small", "medium", "large", *(["huge"] if options.full else [])]
    gc.set_threshold(200_000)  # As the command does.
    run("hotseat", planted_packing(2, 2, seed=0))
    for title, cases in {"Planted cases": planted, "The yardstick's cases": yardstick}.items():
        if cases is planted or YARDSTICK.exists():
            print(f"\n{title}\n")
            compare(partial(cases, seed=options.seed), sizes, options.full or bool(options.size))
    if options.size:
        return

    print("\n| Servers, each of its own shape | Optimum | hotseat | Hosts / optimum | Seconds |")
    print("|--:|--:|--:|--:|--:|")
    for hosts, per_host in sorted(PACKINGS + (MORE_PACKINGS if options.full else [])):
        result = run("hotseat", planted_packing(hosts, per_host, options.seed))
        print(
            f"| {hosts * per_host:,} | {hosts:,} | {result.opened:,} "
            f"| {result.opened / hosts:.3f} | {result.seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
