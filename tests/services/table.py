"""The services. `beside --help` describes them."""

import uuid

import settings
import steps
from reference import cloud, url
from service import Service

# These belong to the same OpenStack release as the reference cloud.
PACKAGES = [
    *("barbican==23.*", "designate==23.*", "swift==2.38.*", "manila==23.*", "aodh==23.*"),
    *("cheroot", "pymysql", "python-memcached"),
]

REGION_TWO_HOSTS = {"r1h1": "r1", "r1h2": "r1", "r2h1": "r2", "r9h1": "r9"}
REGION_TWO_ZONES = {"r1": "az1", "r2": "az1", "r9": "az2"}


def workers(project, *programs):
    return [(f"{project}.cmd.{program}", project) for program in programs]


def region_two_database(name):
    return cloud.database_url(f"two_{name}")


SERVICES = [
    Service(
        "barbican",
        {"key-manager": url("barbican")},
        settings.barbican,
        apis={"barbican": "barbican"},
        databases=["barbican"],
        migrations=["barbican-manage db upgrade"],
        prepare=steps.share_access_log,
        adapt=steps.find_barbican_paste_file,
    ),
    Service(
        "designate",
        {"dns": url("designate")},
        settings.designate,
        apis={"designate": "designate"},
        workers={"designate": workers("designate", "central", "worker", "mdns")},
        databases=["designate"],
        migrations=["designate-manage database sync"],
        prepare=steps.share_access_log,
        adapt=steps.find_designate_files,
        finish=steps.finish_designate,
    ),
    Service(
        "swift",
        {"object-store": url("swift", "/v1/AUTH_%(project_id)s")},
        settings.swift,
        prepare=steps.start_swift,
        adapt=steps.confine_swift,
    ),
    Service(
        "neutron",
        {"network": url("neutron")},
        settings.neutron,
        apis={"neutron": "neutron"},
        venv=cloud.VENV,
        prepare=steps.share_access_log,
    ),
    Service(
        "glance",
        {"image": url("glance")},
        settings.glance,
        apis={"glance": "glance"},
        venv=cloud.VENV,
        prepare=steps.share_access_log,
    ),
    Service(
        "manila",
        {"shared-file-system": url("manila", "/v2"), "sharev2": url("manila", "/v2")},
        settings.manila,
        apis={"manila": "manila"},
        workers={"manila": workers("manila", "scheduler", "share")},
        databases=["manila"],
        migrations=["manila-manage db sync"],
        prepare=steps.share_access_log,
        finish=steps.add_default_share_type,
    ),
    Service(
        "aodh",
        {"alarming": url("aodh")},
        settings.aodh,
        apis={"aodh": "aodh"},
        databases=["aodh"],
        migrations=["aodh-dbsync"],
        prepare=steps.share_access_log,
        adapt=steps.pretend_gnocchi,
    ),
    Service(
        "region-two",
        {
            "identity": cloud.URLS["keystone"] + "/v3",
            "placement": url("region-two-placement"),
            "image": url("region-two-glance"),
            "compute": url("region-two-nova", "/v2.1"),
            "network": url("region-two-neutron"),
        },
        settings.region_two,
        apis={name: f"region-two-{name}" for name in ("placement", "glance", "nova", "neutron")},
        workers={
            "nova": workers("nova", "conductor", "scheduler")
            + [("nova.cmd.compute", host) for host in REGION_TWO_HOSTS]
        },
        databases=[
            f"two_{name}"
            for name in ("placement", "glance", "nova", "nova_api", "nova_cell0", "neutron")
        ],
        migrations=[
            "placement-manage --config-file placement.conf db sync",
            "glance-manage --config-file glance-api.conf db sync",
            "neutron-db-manage --config-file neutron.conf upgrade heads",
            "nova-manage api_db sync",
            "nova-manage cell_v2 map_cell0",
            "nova-manage cell_v2 create_cell --name cell1",
            "nova-manage db sync",
        ],
        region="RegionTwo",
        venv=cloud.VENV,
        overrides={
            "HOSTS": REGION_TWO_HOSTS,
            "RACK_ZONES": REGION_TWO_ZONES,
            "database_url": region_two_database,
            # Hosts of one name in two regions are still two machines.
            "node_uuid": lambda name: str(uuid.uuid5(uuid.NAMESPACE_DNS, f"two.{name}")),
        },
        prepare=steps.renew_vhost,
        finish=steps.seed_region,
    ),
]
