"""`hotseat metric`: feeds the alarms that hotseat evaluates itself."""

import math
from collections.abc import Sequence

import click

from hotseat.cli.options import command, stack_argument
from hotseat.cli.render.progress import progress
from hotseat.cli.render.screen import Screen, plain
from hotseat.engine.client.protocol import Client
from hotseat.engine.results.stacks import AlarmView
from hotseat.template.paths import is_url


@click.group()
def metric() -> None:
    """Feed and evaluate alarms, on a cloud without Aodh."""


def _address(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> str | None:
    """A URL is what --server means in every other command."""
    ctx.params["server_urls"] = [one for one in given if is_url(one)]
    return next((one for one in reversed(given) if not is_url(one)), None)


@command()
@stack_argument
@click.argument("metric_name", metavar="METRIC")
@click.argument("value", type=float)
@click.option(
    "--server",
    metavar="ADDRESS",
    multiple=True,
    callback=_address,
    help="Whose sample it is; by default the stack's. A URL names a `hotseat serve`, as elsewhere.",
)
def push(
    screen: Screen,
    client: Client,
    name: str,
    metric_name: str,
    value: float,
    server: str | None,
) -> None:
    """Add a sample, and evaluate the alarms on that metric.

    It returns when what they set off is complete.

    \b
      hotseat metric push shop cpu_util 85
      hotseat metric push shop cpu_util 85 --server web/0/server
      hotseat metric push shop balance -- -5
    """
    if not math.isfinite(value):
        raise click.BadParameter("it must be a finite number", param_hint="VALUE")
    with progress(screen) as watch:
        done = client.alarms.push(name, metric_name, value, server, watch)
    _answer(screen, done)


@command()
@stack_argument
@click.argument("metric_name", metavar="METRIC")
@click.option("--query", metavar="PROMQL", help="Each evaluation takes a sample of its result.")
@click.option("--url", envvar="HOTSEAT_PROMETHEUS_URL", show_envvar=True, help="Of Prometheus.")
@click.option("--remove", is_flag=True, help="Stop querying.")
def source(
    screen: Screen,
    client: Client,
    name: str,
    metric_name: str,
    query: str | None,
    url: str | None,
    remove: bool,
) -> None:
    """Feed a metric from a Prometheus query, which is tried first.

    \b
      hotseat metric source shop cpu_util --url http://localhost:9090 --query 'avg(web_cpu)'
    """
    if bool(query) == remove or (query and not url):
        raise click.UsageError("give --query and --url, or --remove")
    values = client.alarms.feed(name, metric_name, url, query) if url and query else []
    if remove:
        client.alarms.stop_feeding(name, metric_name)
    gives = ", ".join(f"{value:g}" for value in values[:10]) or "nothing"
    said = "is no longer queried" if remove else f"comes from that query, which now gives {gives}"
    document = {"metric": metric_name, "query": query, "values": values}
    screen.answer(document, lambda: screen.write(f"{plain(metric_name)} {said}."))


@command()
@stack_argument
def evaluate(screen: Screen, client: Client, name: str) -> None:
    """Evaluate a stack's alarms and schedules now.

    The service does this by itself. Without it, run this from cron.

    \b
      hotseat metric evaluate shop
    """
    with progress(screen) as watch:
        done = client.alarms.evaluate(name, watch)
    _answer(screen, done)


def _answer(screen: Screen, done: Sequence[AlarmView]) -> None:
    def render() -> None:
        rows = [(a["address"], a["state"], a["reason"], "; ".join(a["actions"])) for a in done]
        screen.table(("ALARM", "STATE", "WHY", "ACTIONS"), [list(map(plain, row)) for row in rows])
        if not done:
            screen.say("Nothing was to be evaluated.")

    screen.answer({"alarms": done}, render)


for subcommand in (push, source, evaluate):
    metric.add_command(subcommand)
