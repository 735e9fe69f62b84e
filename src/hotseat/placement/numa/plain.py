"""Guests and claims from the lists that JSON makes of them. Their fields' order is stored."""

from typing import Any

from hotseat.placement.numa.model import (
    Claim,
    CpuPolicy,
    Device,
    DevicePolicy,
    DeviceRequest,
    Guest,
    GuestCell,
    PagePolicy,
    Share,
    ThreadPolicy,
)


def guest_from(plain: Any) -> Guest:
    cells, cpus, threads, pages, isolates_emulator, devices = plain
    return Guest(
        tuple(GuestCell(*cell) for cell in cells),
        CpuPolicy(cpus),
        ThreadPolicy(threads),
        PagePolicy(pages) if isinstance(pages, str) else pages,
        isolates_emulator,
        tuple(DeviceRequest(Device(*d), amount, DevicePolicy(near)) for d, amount, near in devices),
    )


def claim_from(plain: Any) -> Claim:
    shares, devices = plain
    return Claim(
        tuple(Share._make([*share[:-1], tuple(share[-1])]) for share in shares),
        tuple((cell, Device(*device), amount) for cell, device, amount in devices),
    )
