"""`hotseat validate` against `openstack orchestration template validate`, in one run.

Needs `../shared/reference/heat-standalone`, of which it starts a copy of its own.

Each command is timed as a whole process, from start to exit. For the small template, the two take
turns, after one run each to warm the caches, and the median is shown. The large one, 5 MB with
28,000 resources, is past the default size limit of Heat, so only hotseat is timed on it, once.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from standalone_heat import Heat, standalone_heat

ROUNDS = 9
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


def run(command: list[str], home: Path) -> tuple[float, float]:
    """Seconds by the clock, and seconds of CPU in the command's own process."""
    environment = os.environ | {"HOTSEAT_HOME": str(home)}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(heat: Heat) -> None:
    os.environ |= heat.client_settings
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or Heat's client is compiled at every start.
    client = shutil.which("openstack", path=Path(os.environ["HEAT_PYTHON"]).parent) or "openstack"
    ours = [str(Path(sys.executable).with_name("hotseat")), "validate"]
    theirs = [client, "orchestration", "template", "validate", "-t"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = folder / "small.yaml", folder / "large.yaml"
        small.write_text(SMALL)
        many = "".join(LARGE_RESOURCE.format(number=number) for number in range(LARGE_RESOURCES))
        large.write_text(SMALL.replace("outputs:", f"{many}outputs:"))
        rounds = [
            (*run([*ours, str(small)], folder), *run([*theirs, str(small)], folder))
            for _ in range(ROUNDS + 1)
        ]
        wall, cpu, heat_wall, heat_cpu = map(statistics.median, zip(*rounds[1:], strict=True))
        large_wall, large_cpu = run([*ours, str(large)], folder)
    print("| Command | Template | Seconds | CPU seconds | Share of Heat's time |")
    print("| --- | --- | --- | --- | --- |")
    print(f"| `hotseat validate` | small | {wall:.2f} | {cpu:.2f} | {wall / heat_wall:.0%} |")
    print(f"| `openstack ... template validate` | small | {heat_wall:.2f} | {heat_cpu:.2f} | |")
    print(f"| `hotseat validate` | 5 MB | {large_wall:.2f} | {large_cpu:.2f} | |")


if __name__ == "__main__":
    with standalone_heat() as server:
        main(server)
