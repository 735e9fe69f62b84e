"""The hosts' cells: what they have from the hardware file, and what is in use from the servers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from hotseat.clouds.interface import CloudObject, NotFound
from hotseat.clouds.openstack.account import Account
from hotseat.clouds.openstack.compute import as_flavor
from hotseat.clouds.openstack.servers import HOST, Servers
from hotseat.clouds.openstack.service import NEUTRON, NOVA, path
from hotseat.inventory.cells import amounts_of, joined, totals_of
from hotseat.inventory.guest import devices_of
from hotseat.inventory.model import Inventory
from hotseat.inventory.profile import asked_of_cells
from hotseat.placement.model import Host
from hotseat.placement.numa.fit import Cells
from hotseat.placement.numa.model import SMALL_PAGE, Claim, Guest, Share, Topology

TOPOLOGY = (2, 78)


def topology_of(operator: Account, server_id: str) -> CloudObject | None:
    """None where the server has gone, or this user is not told of the host's cells."""
    try:
        where = path("servers", server_id, "topology")
        shown: CloudObject = operator.service(NOVA).call("GET", where, version=TOPOLOGY)
    except NotFound:
        return None
    return shown if all("host_node" in node for node in shown["nodes"]) else None


class CellCensus:
    def __init__(self, servers: Servers, inventory: Inventory) -> None:
        self._servers, self._operator = servers, servers.operator
        hardware = self._operator.settings.hardware
        if self._operator.service(NOVA).newest < TOPOLOGY:
            hardware = {}
        self._hosts = {
            host.name: replace(host, topology=_with_ratios(hardware[host.name], host))
            for host in inventory.hosts
            if host.name in hardware and _is_described_by(host, hardware[host.name])
        }
        self._misdescribed = sorted(hardware.keys() - self._hosts.keys() - inventory.unreachable)
        self.claims: dict[str, Claim] = {}
        """By server, of any project."""
        self._foreign: defaultdict[str, list[Claim]] = defaultdict(list)
        if self._hosts:
            self._read_claims()

    def described(self, inventory: Inventory, *, has_everyone: bool = False) -> Inventory:
        """With each host's cells, less those of other projects' servers unless these are listed."""

        def with_cells(host: Host) -> Host:
            topology = self._hosts[host.name].topology if host.name in self._hosts else None
            taken = joined(() if has_everyone else self._foreign[host.name])
            return replace(host, topology=topology and topology._replace(taken=taken))

        hosts = list(map(with_cells, inventory.hosts))
        return replace(inventory, hosts=hosts, hides_cells=True, misdescribed=self._misdescribed)

    def _read_claims(self) -> None:
        listed = self._servers.listing({"all_tenants": 1})
        present = [s for s in listed[::-1] if s.get(HOST) in self._hosts and s["status"] != "BUILD"]
        shares = self._shares(
            [s for s in present if asked_of_cells(s["flavor"].get("extra_specs", {}))]
        )
        # An image can ask for pinned CPUs too. Placement's count tells where to look further.
        unexplained = {name: host.used.get("PCPU", 0) for name, host in self._hosts.items()}
        for server in present:
            unexplained[server[HOST]] -= amounts_of(Claim(shares.get(server["id"], ()))).get(
                "PCPU", 0
            )
        shares |= self._shares(
            [s for s in present if s["id"] not in shares and unexplained[s[HOST]] > 0]
        )
        ports = self._direct_ports()
        cells = {name: Cells.of(h.topology) for name, h in self._hosts.items() if h.topology}
        for server in present:
            claim, host = Claim(shares.get(server["id"], ())), server[HOST]
            # No API tells a device's cell. It is taken to be the one that Nova chooses first.
            guest = Guest(devices=devices_of(as_flavor("", server["flavor"]), ports[server["id"]]))
            claim = claim._replace(
                devices=cells[host].devices_for(guest, claim.cells)
                or cells[host].devices_for(guest, ())
                or ()
            )
            if any(claim):
                self.claims[server["id"]], cells[host] = claim, cells[host].after(claim)
                if server["tenant_id"] != self._operator.project_id:
                    self._foreign[host].append(claim)

    def _shares(self, servers: Sequence[CloudObject]) -> dict[str, tuple[Share, ...]]:
        with ThreadPoolExecutor(self._operator.settings.calls_at_once) as pool:
            shown = pool.map(lambda server: topology_of(self._operator, server["id"]), servers)
            return {
                server["id"]: _shares_in(one, server, topology) if one and topology else ()
                for server, one in zip(servers, shown, strict=True)
                for topology in [self._hosts[server[HOST]].topology]
            }

    def _direct_ports(self) -> Mapping[str, list[tuple[str, str | None]]]:
        """By server. Neutron cannot filter by the type of a port's NIC."""
        ports = defaultdict(list)
        cells = (
            cell for host in self._hosts.values() if host.topology for cell in host.topology.cells
        )
        if physical := sorted(
            {device.name for cell in cells for device, _ in cell.devices if device.is_vf}
        ):
            neutron = self._operator.service(NEUTRON)
            networks = neutron.pages(
                "/networks", "networks", {"provider:physical_network": physical}
            )
            for network in networks:
                for port in neutron.pages("/ports", "ports", {"network_id": network["id"]}):
                    profile = port.get("binding:profile") or {}
                    if profile.get("pci_slot") and (name := profile.get("physical_network")):
                        ports[port["device_id"]].append((name, port.get("numa_affinity_policy")))
        return ports


def _is_described_by(host: Host, topology: Topology) -> bool:
    return host.capacity.get("PCPU", 0) == totals_of(topology).get("PCPU", 0)


def _with_ratios(topology: Topology, host: Host) -> Topology:
    """Unless the file gives them, they follow from what Placement hands out."""
    totals = totals_of(topology)
    cpus, ram = (max(host.capacity.get(n, 0) / (totals[n] or 1), 1) for n in ("vcpus", "ram_mb"))
    return topology._replace(
        cpu_ratio=cpus if topology.cpu_ratio == 1 else topology.cpu_ratio,
        ram_ratio=ram if topology.ram_ratio == 1 else topology.ram_ratio,
    )


def _shares_in(shown: CloudObject, server: CloudObject, topology: Topology) -> tuple[Share, ...]:
    """Nova leaves out the emulator's CPU. Pins count only if numbered as the file's are."""
    specs = server["flavor"].get("extra_specs", {})
    sizes = [cell.shared + cell.dedicated for cell in topology.cells]
    shares = []
    for index, node in enumerate(shown["nodes"]):
        cell, pins = node["host_node"], list(node["cpu_pinning"].values())
        own = range(sum(sizes[:cell]), sum(sizes[: cell + 1]))
        is_numbered = topology.threads > 1 and all(pin in own for pin in pins)
        cores = tuple(own.index(pin) // topology.threads for pin in pins) if is_numbered else ()
        emulator = index == 0 and specs.get("hw:emulator_threads_policy") == "isolate"
        page_kb = shown["pagesize_kb"] if (shown["pagesize_kb"] or 0) > 0 else SMALL_PAGE
        shared = len(node["vcpu_set"]) - len(pins)
        shares.append(Share(cell, shared, len(pins) + emulator, node["memory_mb"], page_kb, cores))
    return tuple(shares)
