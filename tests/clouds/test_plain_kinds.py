"""What the embedded cloud makes of a kind's row."""

from contextlib import closing

import pytest

from hotseat.clouds.interface import Conflict, NotFound
from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.cloud import LocalCloud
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


def test_what_a_plain_object_refers_to_must_exist_and_stay(tmp_path):
    with closing(LocalCloud(tmp_path)) as cloud:
        service = cloud.create(Kind.SERVICE, {}, "service")["id"]
        made = cloud.create(Kind.ENDPOINT, {"service_id": service}, "first")["id"]
        with pytest.raises(Conflict, match="in use by endpoint"):
            cloud.delete(Kind.SERVICE, service)
        cloud.delete(Kind.ENDPOINT, made)
        cloud.delete(Kind.SERVICE, service)
        with pytest.raises(NotFound):
            cloud.create(Kind.ENDPOINT, {"service_id": service}, "second")
