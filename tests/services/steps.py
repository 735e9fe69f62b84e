"""What a service needs besides its settings: before it starts, inside it, and afterwards.

The functions that import OpenStack's packages run inside a service's own process.
"""

import json
import logging
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from reference import PORTS, VENV, cloud
from service import command, run
from settings import MANILA_BACKENDS, REGION_TWO_VHOST, SWIFT_STORES


def share_access_log(harness):
    """Whoever counts a cloud's calls must still see those that we take over."""
    (harness.LOGS / "access.log").symlink_to(cloud.LOGS / "access.log")


def find_barbican_paste_file(_harness):
    from barbican.api import app
    from paste.deploy import loadapp

    # It would look in /etc, and has no setting for that.
    app.get_api_wsgi_script = partial(loadapp, f"config:{VENV}/etc/barbican/barbican-api-paste.ini")


def find_designate_files(harness):
    import designate.cmd  # noqa: F401 (It chooses threads, and must come first.)
    from designate.api import wsgi

    wsgi.CONFIG_FILES = [f"{VENV}/etc/designate/api-paste.ini", f"{harness.ETC}/designate.conf"]


def finish_designate(harness):
    mdns = {"host": "127.0.0.1", "port": PORTS["designate-mdns"]}
    pool = {
        "name": "default",
        "ns_records": [{"hostname": "ns1.cloud.test.", "priority": 1}],
        "nameservers": [mdns],
        "targets": [{"type": "fake", "masters": [mdns], "options": mdns}],
    }
    (harness.ETC / "pools.yaml").write_text(json.dumps([pool]))
    harness.wait_for("Designate", (harness.RUN / "designate.cmd.central.designate.ready").exists)
    # Not sooner: a call made before central listens is lost, and blocks the producer for minutes.
    harness.spawn("producer", *command(harness, "designate-producer"))
    run(harness, "designate-manage pool update --file pools.yaml")
    harness.wait_for("Designate", (harness.RUN / "designate.cmd.worker.designate.ready").exists)


def confine_swift(harness):
    """Keep Swift away from /etc/swift and the machine's syslog."""
    from swift.common import utils

    utils.SWIFT_CONF_FILE = str(harness.ETC / "swift.conf")
    utils.logs.ThreadSafeSysLogHandler = lambda **_: logging.NullHandler()


def start_swift(harness):
    (harness.DATA / "disk").mkdir()
    for kind in SWIFT_STORES:
        device = f"r1z1-127.0.0.1:{PORTS[f'swift-{kind}']}/disk"
        for step in ("create 4 1 1", f"add {device} 1", "rebalance"):
            run(harness, f"swift-ring-builder {kind}.builder {step}")
    for kind in ("proxy", *SWIFT_STORES):
        harness.spawn(kind, *command(harness, f"swift-{kind}-server {kind}.conf --verbose"))
    for listener in ("swift", *(f"swift-{kind}" for kind in SWIFT_STORES)):
        harness.wait_for(listener, partial(harness.listening, PORTS[listener]))


def bind_with_qos_and_trunks():
    """Return the reference mechanism driver, after declaring what its ports can do."""
    from neutron.services.qos.drivers.openvswitch.driver import SUPPORTED_RULES
    from neutron.services.trunk.drivers.base import DriverBase
    from neutron_lib.api.definitions.portbindings import VIF_TYPE_OTHER, VNIC_TYPES
    from neutron_lib.services.qos.base import DriverBase as QosDriver

    class TrunkDriver(DriverBase):
        is_loaded = True

    driver = cloud.mechanism_driver()
    # Each registers itself with its plug-in.
    driver.qos = QosDriver("reference", [VIF_TYPE_OTHER], VNIC_TYPES, SUPPORTED_RULES)
    driver.trunks = TrunkDriver("reference", [VIF_TYPE_OTHER], ["vlan"], can_trunk_bound_port=True)
    return driver


def add_default_share_type(harness):
    admin = harness.Client("admin", "admin")
    specs = {"driver_handles_share_servers": False}
    admin.create("manila", "/v2/types", "share_type", name="default", extra_specs=specs)

    def scheduler_knows_backends():
        pools = admin.call("GET", "manila", "/v2/scheduler-stats/pools")["pools"]
        return {pool["backend"] for pool in pools} == set(MANILA_BACKENDS)

    harness.wait_for_workers(["manila"])
    harness.wait_for("Manila's backends", scheduler_knows_backends)


def pretend_gnocchi(_harness):
    """Aodh stores no Gnocchi alarm without first asking Gnocchi, which does not run here."""
    from gnocchiclient import client

    methods = ["mean", "sum", "last", "max", "min", "std", "median", "first", "count", "rate:mean"]
    client.Client = lambda *_, **__: SimpleNamespace(
        capabilities=SimpleNamespace(list=lambda: {"aggregation_methods": methods}),
        aggregates=SimpleNamespace(fetch=lambda **_: None),
    )


def renew_vhost(harness):
    """A new one holds no message from an earlier run."""
    rabbitmqctl = Path(cloud.DEBIAN_PACKAGES["rabbitmq-server"]).with_name("rabbitmqctl")
    # One call, because each takes a second or two.
    script = f"""
        Host = <<"{REGION_TWO_VHOST}">>, All = <<".*">>, By = <<"beside">>,
        catch rabbit_vhost:delete(Host, By),
        ok = rabbit_vhost:add(Host, By),
        ok = rabbit_auth_backend_internal:set_permissions(<<"guest">>, Host, All, All, All, By).
    """
    cloud.run("beside-vhost", rabbitmqctl, "eval", script)


def seed_region(harness):
    harness.wait_for_workers(["nova"])
    run(harness, "nova-manage cell_v2 discover_hosts")
    harness.seed_resources()
