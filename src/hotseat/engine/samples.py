"""The samples that alarms are judged on, and where they come from. Both belong to one stack."""

import json
import math
import os
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode

from hotseat.clouds.interface import Cloud
from hotseat.diagnostics import CannotProceed, InvalidInput
from hotseat.engine.workspace import Workspace
from hotseat.plan.rights import Rights
from hotseat.resources.alarms.samples import METRIC, PROMETHEUS, Sample
from hotseat.store.model import Stack

MAX_SAMPLES = 5_000
"""For each metric of a stack. Beyond it the oldest are dropped."""
_MAX_ANSWER_BYTES = 4 * 1024 * 1024
_QUERY_SECONDS = 10


class NoAnswer(CannotProceed):
    """Prometheus cannot be asked, or refuses the query."""


def lacks_with_metrics(
    workspace: Workspace, stack: Stack, cloud: Cloud, rights: Rights
) -> Callable[[str], str | None]:
    """The cloud's `lacks`, which also knows the metrics that nothing feeds."""

    def lacks(feature: str) -> str | None:
        if feature == PROMETHEUS:
            return why_no_prometheus(rights)
        if not feature.startswith(METRIC):
            return cloud.lacks(feature)
        metric = feature.removeprefix(METRIC)
        if stack.revision and Metric(workspace, stack, metric).has_source():
            return None
        return f"the metric {metric!r} has no source"

    return lacks


class Metric:
    def __init__(self, workspace: Workspace, stack: Stack, name: str) -> None:
        self._store, self._stack_id, self.name = workspace.store, stack.id, name
        self._key = f"{stack.id}/{name}"
        self._topic = f"samples of {self._key}"

    def has_source(self) -> bool:
        return bool(self.query() or self._store.entries.of(self._topic))

    def query(self) -> dict[str, str] | None:
        """The `url` of the Prometheus that feeds it, and the `query`."""
        found: dict[str, str] | None = self._store.entries.get("metric queries", self._key)
        return found

    def set_query(self, source: dict[str, str] | None) -> None:
        self._store.entries.put("metric queries", self._key, source, self._stack_id)

    def add(self, sample: Sample) -> None:
        # An entry each, so that agents that push at the same moment lose nothing.
        self._store.entries.put(self._topic, uuid.uuid4().hex, asdict(sample), self._stack_id)

    def since(self, start: float) -> list[Sample]:
        """Oldest first. Earlier samples are forgotten."""
        stored = sorted(self._store.entries.of(self._topic).items(), key=lambda e: e[1]["time"])
        kept = {key: fields for key, fields in stored[-MAX_SAMPLES:] if fields["time"] >= start}
        for key in dict(stored).keys() - kept.keys():
            self._store.entries.put(self._topic, key, None)
        return [Sample(**fields) for fields in kept.values()]

    def pull(self) -> None:
        """Take a sample of each series that its query gives, if it has a query."""
        if source := self.query():
            for sample in ask_prometheus(source["url"], source["query"]):
                self.add(sample)


def prometheus_url() -> str | None:
    return os.environ.get("HOTSEAT_PROMETHEUS_URL") or None


def why_no_prometheus(rights: Rights) -> str | None:
    if not rights.is_admin:
        return "Prometheus holds every project's metrics, so only an admin's stack may query it"
    return None if prometheus_url() else "HOTSEAT_PROMETHEUS_URL is not set"


def ask_prometheus(url: str, query: str) -> list[Sample]:
    """The present value of each series. Values that are no finite number are left out."""
    if not url.startswith(("http://", "https://")):
        raise InvalidInput.because(f"Prometheus's URL must begin with http:// or https://: {url!r}")
    try:
        data = _get(url, query)["data"]
        single = data["resultType"] == "scalar"
        series = [{"metric": {}, "value": data["result"]}] if single else data["result"]
        samples = [
            Sample(time.time(), float(one["value"][1]), json.dumps(one["metric"], sort_keys=True))
            for one in series
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise NoAnswer("Prometheus gave no instant vector or scalar for the query") from None
    return [sample for sample in samples if math.isfinite(sample.value)]


def _get(url: str, query: str) -> Any:
    from hotseat.engine.fetching import ErrorReply, fetch

    target = f"{url.rstrip('/')}/api/v1/query?{urlencode({'query': query})}"
    try:
        return json.loads(fetch(target, _QUERY_SECONDS, _MAX_ANSWER_BYTES))
    except ErrorReply as reply:
        raise NoAnswer(f"Prometheus refused the query ({reply.status}): {reply.said}") from None
    except OSError as error:
        raise NoAnswer(f"Prometheus cannot be reached: {error}") from None
