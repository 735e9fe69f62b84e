"""`protocol.Alarms`, in this process."""

from dataclasses import dataclass

from hotseat.engine.results.stacks import AlarmView
from hotseat.engine.samples import ask_prometheus
from hotseat.engine.signals import alarms
from hotseat.engine.workspace import Workspace
from hotseat.store.model import Watch


@dataclass
class LocalAlarms:
    workspace: Workspace

    def push(
        self, stack: str, metric: str, value: float, server: str | None, watch: Watch
    ) -> list[AlarmView]:
        found = self.workspace.stack(stack)
        done = alarms.push(self.workspace, found, metric, value, server=server, watch=watch)
        return [one.view() for one in done]

    def evaluate(self, stack: str, watch: Watch) -> list[AlarmView]:
        done = alarms.evaluate(self.workspace, self.workspace.stack(stack), watch=watch)
        return [one.view() for one in done]

    def feed(self, stack: str, metric: str, url: str, query: str) -> list[float]:
        fed = alarms.metric_named(self.workspace, self.workspace.stack(stack), metric)
        values = [sample.value for sample in ask_prometheus(url, query)]
        fed.set_query({"url": url, "query": query})
        return values

    def stop_feeding(self, stack: str, metric: str) -> None:
        alarms.metric_named(self.workspace, self.workspace.stack(stack), metric).set_query(None)
