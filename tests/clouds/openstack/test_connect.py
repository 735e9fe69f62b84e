import os

import pytest
import yaml

from hotseat.clouds.interface import CloudError
from hotseat.clouds.openstack.cloud import connect
from support.scripted_openstack import Reply

SIGN_IN = "POST /v3/auth/tokens"


@pytest.fixture
def auth(remote, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    token = remote.token("u1", "p1")
    remote.on(SIGN_IN, Reply(201, token, {"X-Subject-Token": "secret"}))
    return {
        "auth_url": f"{remote.url}/v3",
        "user_id": "u1",
        "password": "hunter2",
        "project_id": "p1",
    }


@pytest.fixture
def write_entry(auth, tmp_path):
    def write(**fields):
        entry = {"auth_type": "v3password", "auth": auth, **fields}
        (tmp_path / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"prod": entry}}))

    return write


def test_the_name_openstack_means_the_variables(auth, monkeypatch):
    for name, value in (auth | {"auth_type": "v3password", "region_name": "west"}).items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)
    cloud = connect("openstack")
    assert (cloud.project_id, cloud.settings.region) == ("p1", "west")


def test_an_entry_holds_settings_and_a_variable_overrides_them(write_entry, monkeypatch):
    write_entry(
        api_timeout=5, interface="internal", hotseat={"rack_key": "row", "calls_at_once": 3}
    )
    monkeypatch.setenv("HOTSEAT_CALLS_AT_ONCE", "2")
    settings = connect("prod").settings
    assert (settings.timeout, settings.interface) == (5, "internal")
    assert (settings.rack_key, settings.calls_at_once) == ("row", 2)


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("prdo", {}, "'prdo': it is not an entry of clouds.yaml; it has prod"),
        ("openstack", {}, "neither OS_AUTH_URL nor OS_CLOUD is set"),
        ("prod", {"hotseat": {"rack": "x"}}, "unknown setting 'rack'; there are calls_at_once"),
        ("prod", {"hotseat": {"host_pattern": "("}}, "host_pattern cannot be"),
        ("prod", {"hotseat": {"host_pattern": "r."}}, "it needs a group"),
        ("prod", {"hotseat": {"calls_at_once": 0}}, "from 1 to 256"),
        ("prod", {"hotseat": "fast"}, "must hold a map"),
        ("prod", {"auth_type": "telepathy"}, "telepathy"),
        ("prod", {"auth": {}}, "auth_url"),
    ],
)
def test_a_mistake_in_the_configuration_is_explained(write_entry, name, fields, message):
    write_entry(**fields)
    with pytest.raises(CloudError, match=message):
        connect(name)


def test_a_wrong_password_is_explained_and_not_shown(remote, write_entry):
    write_entry()
    remote.on(SIGN_IN, Reply(401, {"error": {"message": "requires authentication"}}))
    with pytest.raises(CloudError, match="cannot sign in") as refusal:
        connect("prod")
    assert "hunter2" not in str(refusal.value)
