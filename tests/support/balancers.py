"""Templates with balancers, an application for their servers, and clients that stay on loopback."""

import http.client
import json
import os
import signal
import socket
import ssl
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

import pytest

from hotseat.clouds.local import balancing, sandbox

HTTP, TCP, UDP, TLS = 8080, 7000, 5300, 8443
"""The application's ports."""

APPLICATION = Path(__file__).with_name("balanced_application.py").read_text()
NASTY = "a \"b\" 'c' #d $HOME ${PATH} 100% %[src] \\x41 é; } {"


def require_programs():
    """CI installs them, so there a test that would be skipped fails."""
    features = ("balancer:tcp-traffic", "balancer:udp-traffic")
    if why := next(filter(None, [*map(balancing.lacks, features), sandbox.lacks()]), None):
        (pytest.fail if os.environ.get("BALANCERS_REQUIRED") else pytest.skip)(why)


def server(name, user_data=APPLICATION, /, **more):
    """A server that answers with `name`, which may be any expression."""
    script = {"str_replace": {"template": user_data, "params": {"@NAME@": name}}}
    properties = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    properties |= {"user_data_format": "RAW", "user_data": script}
    return {"type": "OS::Nova::Server", "properties": properties | more}


def resource(type_name, **properties):
    return {"type": type_name, "properties": properties}


def ref(name):
    return {"get_resource": name}


def address_of(name):
    return {"get_attr": [name, "first_address"]}


def nodes(*names, port=HTTP, **more):
    return {"addresses": list(map(address_of, names)), "port": port, **more}


def rackspace(**properties):
    usual = {"port": 80, "protocol": "HTTP", "algorithm": "ROUND_ROBIN", "nodes": []}
    usual["virtualIps"] = [{"type": "PUBLIC", "ipVersion": "IPV4"}]
    merged = {name: value for name, value in (usual | properties).items() if value is not None}
    return resource("Rackspace::Cloud::LoadBalancer", **merged)


def octavia(prefix="OS::Octavia::", protocol="HTTP", listener=(), pool=()):
    """The resources `lb`, `listener` and `pool`."""
    listener = {"loadbalancer": ref("lb"), "protocol": protocol, "protocol_port": 80} | dict(
        listener
    )
    pool = {
        "listener": ref("listener"),
        "protocol": protocol,
        "lb_algorithm": "ROUND_ROBIN",
    } | dict(pool)
    return {
        "lb": resource(f"{prefix}LoadBalancer", vip_subnet="private-subnet"),
        "listener": resource(f"{prefix}Listener", **listener),
        "pool": resource(f"{prefix}Pool", **pool),
    }


def member(address, prefix="OS::Octavia::", **more):
    usual = {"pool": ref("pool"), "address": address, "protocol_port": HTTP}
    return resource(f"{prefix}PoolMember", **usual | {"subnet": "private-subnet"} | more)


def place(endpoint):
    host, _, port = endpoint.rpartition(":")
    assert ip_address(host.strip("[]")).is_loopback
    return host.strip("[]"), int(port)


def connect(endpoint, source=None, tls=None, timeout=10):
    connection = socket.create_connection(place(endpoint), timeout, source and (source, 0))
    return tls.wrap_socket(connection) if tls else connection


def trusting(authority=None):
    """A TLS client that believes this authority, or else anybody."""
    context = ssl.create_default_context(cadata=authority)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED if authority else ssl.CERT_NONE
    return context


def get(endpoint, path="/", headers=None, method="GET", **how):
    """The response, with its `text`."""
    client = http.client.HTTPConnection(*place(endpoint))
    client.sock = connect(endpoint, **how)
    try:
        client.request(method, path, headers=headers or {})
        response = client.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        client.close()


def answers(endpoint, times=6, path="/", **how):
    return Counter(get(endpoint, path, **how).text.strip() for _ in range(times))


def heard(endpoint, **how):
    """The headers that reach a server."""
    return json.loads(get(endpoint, "/headers", **how).text)


def is_refused(endpoint, **how):
    try:
        get(endpoint, **how)
    except ConnectionError:
        return True
    return False


def datagram_client(endpoint, source="127.0.0.1", timeout=10):
    client = socket.socket(type=socket.SOCK_DGRAM)
    client.settimeout(timeout)
    client.bind((source, 0))
    client.connect(place(endpoint))
    return client


def ask(client, question=b"who"):
    client.sendall(question)
    return client.recv(1000).decode().strip()


def eventually(holds, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return found


@contextmanager
def load(request, clients=6):
    """Repeat a request meanwhile, and fail if one is lost. Gives the answers so far."""
    answered, lost, done = [], [], threading.Event()

    def client():
        while not done.wait(0.005):
            try:
                answered.append(request())
            except (OSError, http.client.HTTPException, AssertionError) as error:
                lost.append(repr(error))

    threads = [threading.Thread(target=client) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield answered
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert answered
    assert not lost, Counter(lost)


def slow_post(endpoint):
    """A request for `load`: one that takes a while, and that a proxy may not send twice."""

    def request():
        response = get(endpoint, "/slow/0.15", method="POST")
        assert response.status == 200
        return response.text

    return request


def processes_in(folder):
    """By pid, the commands that work in this folder: all background processes of a home do."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
    return found


def kill_processes_in(folder):
    """As a reboot would."""
    for pid in processes_in(folder):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def certificates():
    """A root, an intermediate that it signed, a leaf that the intermediate signed, and its key."""
    from datetime import UTC, datetime, timedelta

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    now, pems, issuer = datetime.now(UTC), [], None
    for name in ("root", "intermediate", "leaf"):
        key = rsa.generate_private_key(65537, 2048)
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        issuer = issuer or (subject, key)
        days = now - timedelta(days=1), now + timedelta(days=1)
        builder = x509.CertificateBuilder(issuer[0], subject, key.public_key(), len(name), *days)
        builder = builder.add_extension(x509.BasicConstraints(name != "leaf", None), critical=True)
        signed = builder.sign(issuer[1], hashes.SHA256())
        pems.append(signed.public_bytes(serialization.Encoding.PEM).decode())
        issuer = subject, key
    secret = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    return (*pems, secret.decode())
