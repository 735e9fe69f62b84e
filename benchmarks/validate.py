"""`hotseat validate` beside the `openstack` client on a real Heat, and beside an earlier commit.

Each command is timed as a whole process, from start to exit. Those that are compared take turns,
after one run each to warm the caches, and the median is shown.

The small template goes to Heat too, which needs `openstack` with python-heatclient, and a Heat as
`standalone_heat.py` describes. The large one, 5 MB with 28,000 resources, is past Heat's default
size limit. It goes to the commit `BASELINE` too, which needs the git history.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from old_commit import has_commit, sources_beside
from skipping import skipped
from standalone_heat import NO_HEAT, has_heat, standalone_heat

BASELINE = "c799350"
SMALL_ROUNDS, LARGE_ROUNDS = 9, 5
VALIDATE = [sys.executable, "-m", "hotseat", "validate"]
LARGE_RESOURCES = 28_000
SMALL = """\
heat_template_version: 2021-04-16
parameters:
  site: {type: string, default: harbour}
resources:
  password: {type: OS::Heat::RandomString, properties: {length: 16}}
  url:
    type: OS::Heat::Value
    properties:
      value: {list_join: ["", ["https://", {get_param: site}, .example]]}
outputs:
  url: {value: {get_attr: [url, value]}}
"""
LARGE_RESOURCE = """\
  value{number}:
    type: OS::Heat::Value
    properties:
      value:
        name: node-{number}
        site: {{get_param: site}}
        links:
          - url: {{get_attr: [url, value]}}
"""


def run(command: list[str], settings: dict[str, str]) -> tuple[float, float]:
    """Seconds by the clock, and seconds of CPU in the command's own process."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def in_turns(
    template: Path, commands: dict[str, tuple[list[str], dict[str, str]]], rounds: int
) -> list[float]:
    """Prints a row for each command, and gives their seconds of CPU."""
    turns = [
        [run([*words, str(template)], settings) for words, settings in commands.values()]
        for _ in range(rounds + 1)
    ]
    spent = []
    for name, own in zip(commands, zip(*turns[1:], strict=True), strict=True):
        wall, cpu = map(statistics.median, zip(*own, strict=True))
        print(f"| {name} | {template.stem} | {wall:.2f} | {cpu:.2f} |", flush=True)
        spent.append(cpu)
    return spent


def heat_client(parts: ExitStack) -> dict[str, tuple[list[str], dict[str, str]]]:
    if not has_heat():
        skipped("Heat's row", NO_HEAT)
        return {}
    settings = parts.enter_context(standalone_heat()).client_settings
    folder = Path(settings["HEAT_PYTHON"]).parent if "HEAT_PYTHON" in settings else None
    if not (client := shutil.which("openstack", path=folder)):
        skipped("Heat's row", "there is no `openstack` command")
        return {}
    words = [client, "orchestration", "template", "validate", "-t"]
    return {"`openstack ... template validate`": (words, settings)}


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or a command is compiled at every start.
    with ExitStack() as parts:
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        os.environ["HOTSEAT_HOME"] = str(folder)
        small, large = folder / "small.yaml", folder / "large.yaml"
        small.write_text(SMALL)
        many = "".join(LARGE_RESOURCE.format(number=number) for number in range(LARGE_RESOURCES))
        large.write_text(SMALL.replace("outputs:", f"{many}outputs:"))
        ours, theirs, earlier = {"`hotseat validate`": (VALIDATE, {})}, heat_client(parts), {}
        if has_commit(BASELINE):
            old, new = parts.enter_context(sources_beside(BASELINE))
            os.environ["PYTHONPATH"] = str(new)
            earlier = {f"The same at {BASELINE}": (VALIDATE, {"PYTHONPATH": str(old)})}
        else:
            skipped(f"the ratio to commit {BASELINE}", "there is no git history that holds it")
        print("| Command | Template | Seconds | CPU seconds |\n|---|---|--:|--:|")
        in_turns(small, ours | theirs, SMALL_ROUNDS)
        now, *before = in_turns(large, ours | earlier, LARGE_ROUNDS)
    if before:
        print(f"\nThe large template takes {now / before[0]:.2f} of the CPU it did at {BASELINE}.")


if __name__ == "__main__":
    main()
