"""A cloud's racks and hosts, as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from hotseat.cli.render.screen import Screen, count, plain, styled
from hotseat.cli.render.whole_cloud import show_unseen, with_project
from hotseat.engine.results.hosts import HostUsage, Load, UsageByLevel

_BAR = 8
_HEADINGS = {"vcpus": "VCPUS", "ram_mb": "RAM GB", "disk_gb": "DISK GB"}
_WIDEST_LIST = 44


def some(names: Sequence[str], width: int = _WIDEST_LIST) -> str:
    """As many names as fit, and a count of the rest."""
    shown = 1
    while shown < len(names) and len(", ".join(names[: shown + 1])) <= width:
        shown += 1
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return plain(", ".join(names[:shown]) + rest)


def show_map(screen: Screen, found: UsageByLevel, *, every: bool) -> None:
    hosts, racks = found["hosts"], {rack["name"]: rack for rack in found["racks"]}
    resources = list(dict.fromkeys(name for host in hosts for name in host["capacity"]))
    by_rack, dead = defaultdict(list), set(found["dead"])
    for host in hosts:
        names = [
            with_project(s, found["projects"]) + " [dead]" * (s in dead) for s in host["servers"]
        ]
        by_rack[host["rack"]].append(host | {"servers": names})
    rows = []
    for name, members in by_rack.items():
        if racks:
            title = styled(name or "no rack", bold=True)
            amounts = _amounts(racks[name], resources) if name else [""] * (len(resources) + 1)
            rows.append([title, *amounts, styled(_whereabouts(members), dim=True)])
        rows += _host_rows(members, resources, "  " if racks else "", every)
    headings = [_HEADINGS.get(name, plain(name)) for name in resources]
    screen.table(["HOST", "LOAD", *headings, "SERVERS"], rows)

    servers = sum(host["server_count"] for host in hosts)
    occupied = sum(host["server_count"] > 0 for host in hosts)
    free = Counter[str]()
    for host in hosts:
        free.update(host["free"])
    screen.write(
        "",
        f"{count(servers, 'server')} on {occupied:,} of {count(len(hosts), 'host')}. Free: "
        f"{free['vcpus']:,} vCPUs, {free['ram_mb'] // 1024:,} GB RAM, {free['disk_gb']:,} GB disk.",
    )
    show_unseen(screen, found["unseen"])


def _whereabouts(hosts: Sequence[HostUsage]) -> str:
    by_level = {"cluster": [h["cluster"] for h in hosts], "zone": [h["zone"] for h in hosts]}
    places = (
        f"{level} {', '.join(names)}"
        for level, given in by_level.items()
        if (names := list(dict.fromkeys(filter(None, given))))
    )
    return ", ".join(places)


def _host_rows(
    hosts: Sequence[HostUsage], resources: Sequence[str], indent: str, every: bool
) -> Iterator[list[str]]:
    idle = [host for host in hosts if host["enabled"] and not any(host["used"].values())]
    folded = {host["name"] for host in idle} if len(idle) > 2 and not every else set()
    for host in hosts:
        if host["name"] not in folded:
            servers = plain(", ".join(host["servers"])) if every else some(host["servers"])
            state = "" if host["enabled"] else styled(*_state_of(host)) + " "
            yield [
                indent + plain(host["name"]),
                *_amounts(host, resources),
                (state + servers).rstrip(),
            ]
    if folded:
        names = some([host["name"] for host in idle])
        blanks = [""] * (len(resources) + 1)
        yield [styled(f"{indent}{len(idle)} empty", dim=True), *blanks, styled(names, dim=True)]


def _state_of(host: HostUsage) -> tuple[str, str]:
    reason = f" ({host['disabled_reason']})" if host["disabled_reason"] else ""
    return ("failed", "red") if host["failed"] else (f"disabled{reason}", "yellow")


def _amounts(domain: Load, resources: Sequence[str]) -> list[str]:
    """A bar for the scarcest resource, and then what is used of each."""
    used, capacity = domain["used"], domain["capacity"]
    share = max((used[name] / size for name, size in capacity.items() if size), default=0)
    filled = min(max(round(share * _BAR), share > 0), _BAR)
    colour = "red" if share >= 0.9 else "yellow" if share >= 0.7 else "green"
    bar = styled("█" * filled, colour) + styled("·" * (_BAR - filled), dim=True)
    cells = [f"{bar} {share:4.0%}"]
    for name in resources:
        unit = 1024 if name == "ram_mb" else 1
        pair = (f"{round(amounts.get(name, 0) / unit, 1):,.10g}" for amounts in (used, capacity))
        cells.append("/".join(pair) if name in capacity else "")
    return cells
