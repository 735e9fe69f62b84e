"""What the embedded cloud makes of a kind's row."""

from contextlib import closing
from dataclasses import replace

import pytest

from hotseat.clouds.interface import Conflict, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.cloud import LocalCloud
from hotseat.clouds.local.handlers import handler_type
from support.stacks import resource, stack


def test_an_address_scope_is_made_changed_and_deleted(hotseat):
    def version(name):
        return stack(scope=resource("OS::Neutron::AddressScope", name=name))

    hotseat.up(version("one"))
    made = hotseat.ids()["scope"]
    hotseat.up(version("two"))
    assert hotseat.objects() == [{"kind": "address_scope", "id": made, "name": "two"}]
    hotseat.json("down", "main", "--yes")
    assert hotseat.objects() == []


def test_what_a_plain_object_refers_to_must_exist_and_stay(tmp_path, monkeypatch):
    kind = Kind.ADDRESS_SCOPE
    monkeypatch.setattr(kind, "spec", replace(kind.spec, references={"router_id": "router"}))
    # The cache may hold a handler for the real row, and must not keep one for this.
    monkeypatch.setattr("hotseat.clouds.local.cloud.handler_type", handler_type.__wrapped__)
    with closing(LocalCloud(tmp_path)) as cloud:
        router = cloud.create(Kind.ROUTER, {}, "router")["id"]
        made = cloud.create(kind, {"router_id": router}, "first")["id"]
        with pytest.raises(Conflict, match="in use by address scope"):
            cloud.delete(Kind.ROUTER, router)
        cloud.delete(kind, made)
        cloud.delete(Kind.ROUTER, router)
        with pytest.raises(NotFound):
            cloud.create(kind, {"router_id": router}, "second")
