"""The configuration files of each service, as {file: {section: {option: value}}}."""

import base64
import getpass

from reference import PORTS, VENV, cloud, url

SWIFT_STORES = ("account", "container", "object")
MANILA_BACKENDS = {"with_servers": True, "without_servers": False}
REGION_TWO_VHOST = "two"  # Nova's queues have fixed names.


def merged(sections, changes):
    return {name: sections.get(name, {}) | changes.get(name, {}) for name in sections | changes}


def service_login():
    return cloud.service_settings()["nova"]["neutron"]


def new_project(name, harness, changes):
    """The reference Placement's settings are no more than what every project needs."""
    common = cloud.service_settings()["placement"]
    del common["placement_database"]
    own = {
        "DEFAULT": {"control_exchange": name, "state_path": harness.DATA},
        "database": {"connection": cloud.database_url(name)},
        "oslo_concurrency": {"lock_path": harness.RUN / "locks"},
    }
    return {name: merged(merged(common, own), changes)}


def barbican(harness):
    changes = {
        "DEFAULT": {"host_href": url("barbican")},
        "simple_crypto_plugin": {"kek": base64.urlsafe_b64encode(bytes(32)).decode()},
    }
    return new_project("barbican", harness, changes)


def designate(harness):
    changes = {
        "DEFAULT": {"quota_zones": 5000},
        "storage:sqlalchemy": {"connection": cloud.database_url("designate")},
        "service:api": {"api_base_uri": url("designate")},
        "service:mdns": {"listen": f"127.0.0.1:{PORTS['designate-mdns']}"},
        # mDNS stands in for the name servers and still serves a zone that is being deleted,
        # so the worker must not wait for them to agree.
        "service:worker": {"threshold_percentage": 0, "poll_delay": 0, "poll_retry_interval": 1},
        # A changed record set is PENDING until these have run.
        "service:producer": {"enabled_tasks": "increment_serial,delayed_notify"},
        "producer_task:increment_serial": {"interval": 1},
        "producer_task:delayed_notify": {"interval": 1},
    }
    programs = ("central", "worker", "producer", "mdns")
    one_process_each = {f"service:{program}": {"workers": 1} for program in programs}
    return new_project("designate", harness, merged(changes, one_process_each))


def swift(harness):
    def server(kind, port, filters=(), **options):
        return {
            "DEFAULT": {
                "bind_ip": "127.0.0.1",
                "bind_port": port,
                "workers": 0,
                "user": getpass.getuser(),
                "swift_dir": harness.ETC,
                "devices": harness.DATA,
                "mount_check": False,
                "fallocate_reserve": 0,
            },
            "pipeline:main": {"pipeline": " ".join([*filters, f"{kind}-server"])},
            f"app:{kind}-server": {"use": f"egg:swift#{kind}", **options},
            **{f"filter:{name}": {"use": f"egg:swift#{name}"} for name in filters},
        }

    authtoken = cloud.service_settings()["placement"]["keystone_authtoken"]
    filters = ["memcache", "bulk", "tempurl", "authtoken", "keystoneauth", "versioned_writes"]
    proxy = server("proxy", PORTS["swift"], filters, account_autocreate=True)
    proxy["filter:memcache"]["memcache_servers"] = authtoken["memcached_servers"]
    proxy["filter:keystoneauth"]["operator_roles"] = "admin,member"
    proxy["filter:versioned_writes"]["allow_versioned_writes"] = True
    proxy["filter:authtoken"] = authtoken | {
        "paste.filter_factory": "keystonemiddleware.auth_token:filter_factory",
        "delay_auth_decision": True,  # Temporary URLs and public containers need no token.
    }
    return {
        "swift": {"swift-hash": {"swift_hash_path_suffix": "beside"}},
        "proxy": proxy,
        **{kind: server(kind, PORTS[f"swift-{kind}"]) for kind in SWIFT_STORES},
    }


def neutron(_harness):
    stock = cloud.service_settings()["neutron"]
    plugins = stock["DEFAULT"]["service_plugins"] + ",qos,metering,segments,port_forwarding,trunk"
    changes = {
        "DEFAULT": {"service_plugins": plugins},
        "ml2": {"extension_drivers": stock["ml2"]["extension_drivers"] + ",qos"},
        "ml2_type_vlan": {"network_vlan_ranges": "physnet0:100:999,physnet1"},
    }
    return {"neutron": merged(stock, changes)}


def glance(_harness):
    changes = {
        "DEFAULT": {"enabled_import_methods": "[web-download,glance-direct]"},
        # Loopback is refused unless it is named. No list of ports means any port.
        "import_filtering_opts": {"allowed_hosts": "[127.0.0.1]", "allowed_ports": "[]"},
    }
    return {"glance-api": merged(cloud.service_settings()["glance-api"], changes)}


def manila(harness):
    quotas = ["shares", "gigabytes", "snapshots", "snapshot_gigabytes", "share_networks"]
    changes = {
        "DEFAULT": {
            "api_paste_config": VENV / "etc/manila/api-paste.ini",
            "enabled_share_backends": ",".join(MANILA_BACKENDS),
            "enabled_share_protocols": "NFS,CIFS,GLUSTERFS,HDFS,CEPHFS",
            "default_share_type": "default",
            "storage_availability_zone": "az1",
            # Otherwise a share network outlives its last share by ten minutes.
            "delete_share_server_with_last_share": True,
        },
        "quota": dict.fromkeys(quotas, 5000),
        "neutron": service_login(),
        # The dummy driver gives each share server an address on a second network.
        "admin_network": {
            "network_api_class": "manila.network.standalone_network_plugin.StandaloneNetworkPlugin",
            "standalone_network_plugin_gateway": "192.0.2.1",
            "standalone_network_plugin_mask": 24,
        },
    }
    for name, has_servers in MANILA_BACKENDS.items():
        changes[name] = {
            "share_driver": "manila.tests.share.drivers.dummy.DummyDriver",
            "share_backend_name": name,
            "driver_handles_share_servers": has_servers,
            "admin_network_config_group": "admin_network",
            "dummy_driver_default_driver_method_delay": 0,
            "dummy_driver_driver_methods_delays": "",
        }
    return new_project("manila", harness, changes)


def aodh(harness):
    return new_project("aodh", harness, {"service_credentials": service_login()})


def region_two(harness):
    files = harness.stock_settings()
    names = ["placement", "glance-api", "nova", "neutron", *harness.HOSTS]
    changes = {
        "DEFAULT": {"transport_url": files["nova"]["DEFAULT"]["transport_url"] + REGION_TWO_VHOST},
        "glance": {"region_name": harness.REGION},
    }
    return {name: merged(files[name], changes) for name in names}
