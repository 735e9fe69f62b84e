"""Put services in Keystone's catalogue, and take them out.

This uses SQL because the API chooses ids, and the catalogue is in order of id. Parts of the
reference cloud name no region and take the first endpoint, so RegionTwo's must come last.
"""

import hashlib
import json
import socket

from reference import cloud

INTERFACES = ("public", "internal")
OURS = "f" * 12  # begins the id of every row that we add
STOCK_URLS = {kind: cloud.URLS[name] + path for name, (_, kind, path, _) in cloud.APIS.items()}


def row_id(*words):
    return OURS + hashlib.sha256(" ".join(words).encode()).hexdigest()[:20]


def change(statements):
    cloud.sql(f"USE keystone; BEGIN; {';'.join(statements)}; COMMIT")
    # Keystone and every service's token cache hold copies of the catalogue.
    with socket.create_connection(("127.0.0.1", cloud.PORTS["memcached"])) as memcached:
        memcached.sendall(b"flush_all\r\n")
        memcached.recv(len(b"OK\r\n"))


def takes_over(service, kind):
    return service.region == cloud.REGION and kind in STOCK_URLS


def repoint(old, new):
    return f"UPDATE endpoint SET url = '{new}' WHERE url = '{old}'"


def lists(service):
    urls = cloud.sql(f"SELECT url FROM keystone.endpoint WHERE region_id = '{service.region}'")
    return set(service.endpoints.values()) <= set(urls)


def insert(table, **row):
    values = ", ".join(f"{column} = '{value}'" for column, value in row.items())
    return f"INSERT INTO {table} SET {values}"


def service_id(kind):
    if kind in STOCK_URLS:
        return cloud.sql(f"SELECT id FROM keystone.service WHERE type = '{kind}'")[0]
    return row_id(kind)


def add(service):
    statements, region = [], service.region
    if region != cloud.REGION:
        statements.append(insert("region", id=region, description="", extra="{}"))
    for kind, url in service.endpoints.items():
        if takes_over(service, kind):
            statements.append(repoint(STOCK_URLS[kind], url))
            continue
        if kind not in STOCK_URLS:
            name = json.dumps({"name": service.name})
            statements.append(insert("service", id=row_id(kind), type=kind, extra=name))
        row = {"service_id": service_id(kind), "region_id": region, "url": url, "extra": "{}"}
        statements += [
            insert("endpoint", id=row_id(region, kind, interface), interface=interface, **row)
            for interface in INTERFACES
        ]
    change(statements)


def remove(service):
    statements = []
    for kind, url in service.endpoints.items():
        if takes_over(service, kind):
            statements.append(repoint(url, STOCK_URLS[kind]))
        else:
            statements.append(f"DELETE FROM endpoint WHERE service_id = '{row_id(kind)}'")
            statements.append(f"DELETE FROM service WHERE id = '{row_id(kind)}'")
    if service.region != cloud.REGION:
        statements.append(f"DELETE FROM endpoint WHERE region_id = '{service.region}'")
        statements.append(f"DELETE FROM region WHERE id = '{service.region}'")
    change(statements)
