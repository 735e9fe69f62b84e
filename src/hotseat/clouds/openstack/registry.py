"""Which collection serves which kind."""

from functools import cache
from pkgutil import resolve_name

from hotseat.clouds.kinds import Kind
from hotseat.clouds.openstack import (
    alarms,
    barbican,
    compute,
    designate,
    identity,
    images,
    manila,
    network,
    octavia,
    quota_sets,
    servers,
    swift,
    volume,
    volume_types,
)
from hotseat.clouds.openstack.collection import Collection
from hotseat.clouds.openstack.plain import Plain

_MODULES = (
    *(alarms, barbican, compute, designate, identity, images, manila, network, octavia),
    *(quota_sets, servers, swift, volume, volume_types),
)
_OWN = {
    member.kind: member
    for module in _MODULES
    for member in vars(module).values()
    if isinstance(member, type) and issubclass(member, Collection) and "kind" in vars(member)
}
_USUAL: dict[str, type[Collection]] = {
    "neutron": network.NeutronPlain,
    "keystone": identity.Identities,
}


@cache
def collection_type(kind: Kind) -> type[Collection]:
    if kind in _OWN:
        return _OWN[kind]
    spec = kind.spec
    base = resolve_name(spec.collection) if spec.collection else _USUAL.get(spec.service, Plain)
    return type(kind.name, (base,), {"kind": kind})
