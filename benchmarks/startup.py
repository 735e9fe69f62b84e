"""The CPU of `hotseat list` and `show`, beside an earlier commit, which needs the git history.

Each has a home of its own with the same small stack. The two take turns, and the median is shown.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from old_commit import has_commit, sources_beside
from skipping import skip_all

BASELINE, ROUNDS = "c799350", 15
TEMPLATE = """\
heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.0.0.0/24}}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{subnet: {get_resource: subnet}}]}
"""


def cpu_seconds(settings, *words):
    command = [sys.executable, "-m", "hotseat", *words]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    if not has_commit(BASELINE):
        skip_all(f"the git history lacks {BASELINE}")
    with sources_beside(BASELINE) as sources, tempfile.TemporaryDirectory() as folder:
        (template := Path(folder, "small.yaml")).write_text(TEMPLATE)
        both = [
            {"PYTHONPATH": str(source), "HOTSEAT_HOME": f"{folder}/{number}"}
            for number, source in enumerate(sources)
        ]
        for settings in both:
            cpu_seconds(settings, "up", template)
        print(f"| Seconds of CPU | {BASELINE} | Now | Ratio |\n|---|--:|--:|--:|")
        for words in (["list"], ["show", "small"]):
            turns = [[cpu_seconds(settings, *words) for settings in both] for _ in range(ROUNDS)]
            before, now = map(median, zip(*turns, strict=True))
            print(f"| `{words[0]}` | {before:.3f} | {now:.3f} | {now / before:.2f} |")


if __name__ == "__main__":
    main()
