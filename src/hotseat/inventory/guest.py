"""Reads what a server asks of a host's cells from its flavor, its image and its direct ports."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import count, takewhile
from typing import Any, TypeVar

from hotseat.inventory.model import Flavor
from hotseat.placement.numa.model import (
    SMALL_PAGE,
    CpuPolicy,
    Device,
    DevicePolicy,
    DeviceRequest,
    Guest,
    GuestCell,
    PagePolicy,
    ThreadPolicy,
)

MOST_VCPUS = 2**16
_Choice = TypeVar("_Choice", bound=StrEnum)
_PAGE_SIZE = re.compile(r"(\d{1,12}(?:\.\d{1,6})?)([KMGT])?i?(B|b|bit)")
_CPUS = re.compile(r"(\^?)\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?")
_TRUE = ("1", "t", "true", "on", "y", "yes")


class _EmulatorPolicy(StrEnum):
    SHARE = "share"
    ISOLATE = "isolate"


class Unbootable(Exception):
    """Nova refuses this flavor with this image, whatever its hosts are. The message says why."""


def guest_of(
    flavor: Flavor, image: Mapping[str, Any], ports: Sequence[tuple[str, str | None]] = ()
) -> Guest | None:
    """None if it asks for nothing. Each port has its physical network, and maybe a policy."""
    if not (flavor.extra_specs or ports or any(key.startswith("hw_") for key in image)):
        return None
    guest = _Reader(flavor, image).guest(ports)
    return guest if guest.cells or guest.devices else None


def devices_of(
    flavor: Flavor, ports: Sequence[tuple[str, str | None]]
) -> tuple[DeviceRequest, ...]:
    """Those of a server that stands, whose image may be long gone."""
    try:
        return tuple(_Reader(flavor, {}).devices(ports))
    except Unbootable:
        return ()


class _Reader:
    """A key is given as a flavor has it. An image writes `hw_` for `hw:`."""

    def __init__(self, flavor: Flavor, image: Mapping[str, Any]) -> None:
        self._flavor, self._specs, self._image = flavor, flavor.extra_specs, image
        self._all = range(min(flavor.vcpus, MOST_VCPUS))

    def guest(self, ports: Sequence[tuple[str, str | None]]) -> Guest:
        emulator = _choice(_EmulatorPolicy, "hw:emulator_threads_policy", self._specs)
        isolates = emulator is _EmulatorPolicy.ISOLATE
        cpus, threads = self._cpu_policy(isolates), self._thread_policy()
        if cpus is CpuPolicy.SHARED and (threads or isolates):
            what = "a CPU thread policy" if threads else "hw:emulator_threads_policy=isolate"
            raise Unbootable(f"{what} needs pinned CPUs")
        pinned, pages = self._pinned(cpus, has_emulator_policy=bool(emulator)), self._pages()
        nodes = self._nodes()
        is_confined = nodes or pages or cpus is not CpuPolicy.SHARED or self._specs.get("hw:pmem")
        cells = tuple(
            GuestCell(len(own - pinned), len(own & pinned), ram_mb)
            for own, ram_mb in (self._layout(nodes or 1) if is_confined else ())
        )
        devices = tuple(self.devices(ports))
        return Guest(cells, cpus, threads or ThreadPolicy.PREFER, pages, isolates, devices)

    def _both(self, key: str) -> tuple[str | None, str | None]:
        by_image = self._image.get(key.replace(":", "_"))
        return self._specs.get(key) or None, None if by_image in (None, "") else str(by_image)

    def _choices(self, kind: type[_Choice], key: str) -> tuple[_Choice | None, _Choice | None]:
        return _choice(kind, key, self._specs), _choice(kind, key.replace(":", "_"), self._image)

    def _conflict(self, key: str) -> Unbootable:
        by_flavor, by_image = self._both(key)
        said = f"{key}={by_flavor}" if by_flavor else f"no {key}"
        return Unbootable(
            f"the image asks for {key.replace(':', '_')}={by_image}, and the flavor has {said}"
        )

    def _cpu_policy(self, isolates_emulator: bool) -> CpuPolicy:
        by_flavor, by_image = self._choices(CpuPolicy, "hw:cpu_policy")
        gives_way = by_flavor is CpuPolicy.DEDICATED or by_image in (None, by_flavor, "shared")
        if by_flavor and not gives_way:
            raise self._conflict("hw:cpu_policy")
        shared, dedicated = self._resources("VCPU"), self._resources("PCPU")
        if sum(map(bool, (by_flavor or by_image, shared, dedicated))) > 1:
            raise Unbootable(
                "only one of a CPU policy, resources:VCPU and resources:PCPU may be given"
            )
        if dedicated and dedicated != (needed := self._flavor.vcpus + isolates_emulator):
            raise Unbootable(f"resources:PCPU is {dedicated}, and must be {needed}")
        return by_flavor or by_image or (CpuPolicy.DEDICATED if dedicated else CpuPolicy.SHARED)

    def _resources(self, name: str) -> int:
        asked = (v for k, v in self._specs.items() if re.fullmatch(rf"resources\d*:{name}", k))
        return sum(int(value) for value in asked if value.isdecimal())

    def _thread_policy(self) -> ThreadPolicy | None:
        by_flavor, by_image = self._choices(ThreadPolicy, "hw:cpu_thread_policy")
        if by_flavor not in (None, ThreadPolicy.PREFER) and by_image not in (None, by_flavor):
            raise self._conflict("hw:cpu_thread_policy")
        asked = [
            v for k, v in self._specs.items() if re.fullmatch(r"trait\d*:HW_CPU_HYPERTHREADING", k)
        ]
        asked += ["required"] * (self._image.get("trait:HW_CPU_HYPERTHREADING") == "required")
        if asked and (by_flavor or by_image):
            raise Unbootable("a CPU thread policy does not go with the trait HW_CPU_HYPERTHREADING")
        by_trait = {"required": ThreadPolicy.REQUIRE, "forbidden": ThreadPolicy.ISOLATE}
        return by_trait.get(asked[0]) if asked else by_flavor or by_image

    def _pinned(self, policy: CpuPolicy, *, has_emulator_policy: bool) -> set[int]:
        """The guest's CPUs that are pinned."""
        realtime, masked = self._realtime(has_emulator_policy), None
        if mask := self._specs.get("hw:cpu_dedicated_mask"):
            masked = self._mask("hw:cpu_dedicated_mask", mask)
            if policy is not CpuPolicy.MIXED or len(masked) == len(self._all):
                raise Unbootable(
                    "hw:cpu_dedicated_mask needs hw:cpu_policy=mixed, and a CPU left to share"
                )
        if policy is CpuPolicy.SHARED and realtime:
            raise Unbootable("hw:cpu_realtime needs pinned CPUs")
        if policy is CpuPolicy.MIXED and bool(realtime) == bool(masked):
            raise Unbootable(
                "hw:cpu_policy=mixed needs either hw:cpu_dedicated_mask or hw:cpu_realtime"
            )
        return set(self._all) if policy is CpuPolicy.DEDICATED else masked or realtime

    def _realtime(self, has_emulator_policy: bool) -> set[int]:
        if self._specs.get("hw:cpu_realtime", "").strip().lower() not in _TRUE:
            return set()
        by_flavor, by_image = self._both("hw:cpu_realtime_mask")
        mask = by_image or by_flavor
        cpus = self._mask("hw:cpu_realtime_mask", mask) if mask else set(self._all)
        if len(cpus) == len(self._all) and not has_emulator_policy:
            raise Unbootable("if all CPUs are real-time, hw:emulator_threads_policy is needed")
        return cpus

    def _mask(self, key: str, text: str) -> set[int]:
        """One that begins with an exclusion is taken from all the CPUs."""
        whole = f"0-{len(self._all) - 1}," if text.lstrip().startswith("^") else ""
        if not (cpus := self._cpu_set(key, whole + text)):
            raise Unbootable(f"{key} leaves no CPU")
        return cpus

    def _cpu_set(self, key: str, text: str) -> set[int]:
        named: dict[str, set[int]] = {"": set(), "^": set()}
        for part in filter(str.strip, text.split(",")):
            span = _CPUS.fullmatch(part.strip())
            if not span or int(span[2]) > (last := int(span[3] or span[2])):
                raise Unbootable(f"{key} must list CPUs as in 0-3,^2")
            # One past the guest's CPUs stands for any that is out of range.
            named[span[1]].update(range(min(int(span[2]), MOST_VCPUS), min(last, MOST_VCPUS) + 1))
        cpus = named[""] - named["^"]
        if not cpus.issubset(self._all):
            raise Unbootable(f"{key} names a CPU beyond the flavor's {self._flavor.vcpus}")
        return cpus

    def _pages(self) -> int | PagePolicy | None:
        by_flavor, by_image = self._both("hw:mem_page_size")
        size = _page_size(by_flavor) if by_flavor else None
        if by_image and not isinstance(size, PagePolicy):
            raise self._conflict("hw:mem_page_size")
        size = _page_size(by_image) if by_image else size
        if not size and any(
            str(one).strip().lower() in _TRUE for one in self._both("hw:locked_memory")
        ):
            raise Unbootable("hw:locked_memory needs hw:mem_page_size")
        return size or None

    def _nodes(self) -> int | None:
        by_flavor, by_image = self._both("hw:numa_nodes")
        if by_flavor and by_image not in (None, "0"):
            raise self._conflict("hw:numa_nodes")
        nodes = by_flavor or by_image
        if nodes and not re.fullmatch(r"[1-9]\d{0,2}", nodes):
            raise Unbootable("hw:numa_nodes must be a whole number, 1 or more")
        return int(nodes) if nodes else None

    def _layout(self, nodes: int) -> list[tuple[set[int], int]]:
        """For each of the guest's cells, its CPUs and its memory."""
        vcpus, ram_mb = len(self._all), self._flavor.ram_mb
        cpus, memory = self._numbered("hw:numa_cpus"), self._numbered("hw:numa_mem")
        if not (cpus or memory):
            if vcpus % nodes or ram_mb % nodes:
                raise Unbootable(
                    f"{vcpus} vCPUs and {ram_mb} MB do not split evenly into {nodes} cells"
                )
            each = vcpus // nodes
            return [
                (set(self._all[n * each : (n + 1) * each]), ram_mb // nodes) for n in range(nodes)
            ]
        if not len(cpus) == len(memory) == nodes:
            raise Unbootable(
                f"each of {nodes} cells needs both its hw:numa_cpus and its hw:numa_mem"
            )
        sets = [self._cpu_set("hw:numa_cpus", text) for text in cpus]
        if sorted(cpu for own in sets for cpu in own) != list(self._all):
            raise Unbootable(f"hw:numa_cpus must name each of the {vcpus} CPUs once")
        if not all(map(str.isdecimal, memory)) or sum(map(int, memory)) != ram_mb:
            raise Unbootable(f"hw:numa_mem must add up to the flavor's {ram_mb} MB")
        return list(zip(sets, map(int, memory), strict=True))

    def _numbered(self, key: str) -> list[str]:
        given = (self._both(f"{key}.{number}") for number in count())
        pairs = list(takewhile(any, given))
        if pairs and all(pairs[0]):
            raise self._conflict(f"{key}.0")
        side = bool(pairs and pairs[0][1])
        return [str(text).strip() for text in takewhile(bool, (pair[side] for pair in pairs))]

    def devices(self, ports: Sequence[tuple[str, str | None]]) -> Iterator[DeviceRequest]:
        by_flavor, by_image = self._choices(DevicePolicy, "hw:pci_numa_affinity_policy")
        if by_flavor and by_image and by_flavor is not by_image:
            raise self._conflict("hw:pci_numa_affinity_policy")
        policy = by_flavor or by_image or DevicePolicy.LEGACY
        for item in filter(str.strip, self._specs.get("pci_passthrough:alias", "").split(",")):
            if not (asked := re.fullmatch(r"([^:]+):\s*(\d{1,6})", item.strip())):
                raise Unbootable("pci_passthrough:alias must list aliases as in NAME:1")
            yield DeviceRequest(Device(asked[1].strip()), int(asked[2]), policy)
        for network, own in ports:
            nearness = _choice(DevicePolicy, "numa_affinity_policy", {"numa_affinity_policy": own})
            yield DeviceRequest(Device(network, is_vf=True), 1, nearness or policy)


def _choice(kind: type[_Choice], key: str, given: Mapping[str, Any]) -> _Choice | None:
    try:
        return kind(given[key]) if given.get(key) else None
    except ValueError:
        raise Unbootable(f"{key} must be one of {', '.join(kind)}") from None


def _page_size(text: str) -> int | PagePolicy:
    if text in tuple(PagePolicy):
        return PagePolicy(text)
    if text == "small":
        return SMALL_PAGE
    if text.isdecimal() and len(text) < 13:
        return int(text)
    if not (size := _PAGE_SIZE.fullmatch(text)):
        raise Unbootable("hw:mem_page_size must be small, large, any, or a size such as 2MB")
    kilobytes = float(size[1]) * 1024.0 ** ("KMGT".find(size[2] or "?"))
    return int(kilobytes if size[3] == "B" else kilobytes / 8)
