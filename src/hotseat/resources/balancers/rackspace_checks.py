"""What a plan says of a Rackspace balancer, beyond its schema. Any value may be unknown here."""

from collections.abc import Iterator
from ipaddress import ip_network

from hotseat.clouds.balancer_model import codes_matching, matches_anything
from hotseat.clouds.kinds import Kind
from hotseat.resources.balancers.piece import Lacks, check_text, check_traffic, warning
from hotseat.resources.balancers.providers import Provider
from hotseat.resources.balancers.rackspace_model import (
    MONITOR_TEXTS,
    PEM_PARTS,
    is_weighted,
    transport,
)
from hotseat.resources.balancers.rackspace_schema import DATAGRAMS, ENCRYPTED, PLAIN_TCP
from hotseat.resources.base import Properties
from hotseat.resources.cloud_resource import is_set
from hotseat.template.properties import label
from hotseat.template.schema import Finding
from hotseat.template.values import Path, Unknown, Value, is_known, select


def check(properties: Properties, lacks: Lacks) -> Iterator[Finding]:
    if isinstance(protocol := properties["protocol"], str):
        yield from check_traffic(lacks, transport(protocol))
        yield from _against_protocol(properties, protocol)
    yield from _addresses(properties)
    yield from _nodes(properties)
    if isinstance(monitor := properties.get("healthMonitor"), dict):
        yield from _monitor(monitor)
    if isinstance(termination := properties.get("sslTermination"), dict):
        yield from _termination(termination, properties["port"])
    yield from _against_cloud(properties, lacks)
    # OVN takes none of Rackspace's algorithms, so there is no use in checking the rest for it.
    algorithm = properties.get("algorithm", "RANDOM")
    yield from Provider(lacks).check(["algorithm"], "lb_algorithm", algorithm)


def _items(properties: Properties, name: str) -> Iterator[tuple[int, dict[str, Value]]]:
    listed = properties.get(name)
    for index, item in enumerate(listed if isinstance(listed, list) else ()):
        if isinstance(item, dict):
            yield index, item


def _is_on(value: Value) -> bool:
    return bool(value) and value != "DISABLED" and not isinstance(value, Unknown)


def _against_protocol(properties: Properties, protocol: str) -> Iterator[Finding]:
    if _is_on(properties.get("halfClosed")) and protocol not in PLAIN_TCP:
        yield Finding(["halfClosed"], "halfClosed goes only with TCP or TCP_CLIENT_FIRST")
    for name in ("contentCaching", "errorPage"):
        if _is_on(properties.get(name)) and protocol != "HTTP":
            yield Finding([name], f"{name} goes only with HTTP, not {protocol}")
    if properties.get("sessionPersistence") == "HTTP_COOKIE" and protocol != "HTTP":
        message = f"HTTP_COOKIE goes only with HTTP, not {protocol}"
        yield Finding(["sessionPersistence"], message, "use SOURCE_IP")
    if properties.get("healthMonitor") and protocol in DATAGRAMS:
        yield Finding(["healthMonitor"], f"healthMonitor does not go with {protocol}")
    if properties.get("sslTermination") and protocol in (*DATAGRAMS, *ENCRYPTED):
        yield Finding(["sslTermination"], f"sslTermination does not go with {protocol}")
    secure_only = select(properties, ["sslTermination", "secureTrafficOnly"])
    if _is_on(properties["httpsRedirect"]):
        if not (protocol == "HTTPS" or (protocol == "HTTP" and secure_only)):
            message = "httpsRedirect needs HTTPS, or HTTP with sslTermination.secureTrafficOnly"
            yield Finding(["httpsRedirect"], message)
        elif protocol == "HTTPS" and properties["port"] == 80:
            yield Finding(["httpsRedirect"], "httpsRedirect needs port 80 for itself")
    if protocol == "FTP":
        yield warning(["protocol"], "of FTP only the control connection is carried")


def _addresses(properties: Properties) -> Iterator[Finding]:
    for index, virtual in _items(properties, "virtualIps"):
        given = {name for name, value in virtual.items() if is_set(value)}
        if given not in ({"id"}, {"type", "ipVersion"}):
            message = "a virtual IP needs either id, or both type and ipVersion"
            yield Finding(["virtualIps", index], message)
    for index, item in _items(properties, "accessList"):
        try:
            if isinstance(item["address"], str):
                ip_network(item["address"].replace("%", " "), strict=False)
        except ValueError:
            path: Path = ["accessList", index, "address"]
            yield Finding(path, f"{label(path)} must be an IP address or a network")


def _nodes(properties: Properties) -> Iterator[Finding]:
    weighs = is_weighted(properties) or isinstance(properties.get("algorithm"), Unknown)
    for index, node in _items(properties, "nodes"):
        for at, address in enumerate(
            node["addresses"] if isinstance(node["addresses"], list) else ()
        ):
            if isinstance(address, str) and address.strip():
                yield from check_text(["nodes", index, "addresses", at], "address", address.strip())
        if isinstance(node["weight"], int) and node["weight"] != 1 and not weighs:
            message = "weight has no effect unless the algorithm is a WEIGHTED_ one"
            yield warning(["nodes", index, "weight"], message)
        if node["type"] == "SECONDARY" and "healthMonitor" not in properties:
            message = (
                "without a healthMonitor, a primary that fails does not hand over to this node"
            )
            yield warning(["nodes", index, "type"], message)


def _monitor(monitor: Properties) -> Iterator[Finding]:
    for name, field in MONITOR_TEXTS.items():
        path, given = ["healthMonitor", name], is_set(monitor.get(name))
        if monitor["type"] == "CONNECT" and given:
            yield Finding(path, f"{name} does not go with a CONNECT monitor")
        elif given:
            yield from check_text(path, field, monitor[name])
        elif monitor["type"] in ("HTTP", "HTTPS") and name in ("path", "statusRegex"):
            yield Finding(["healthMonitor"], f"an {monitor['type']} monitor needs {name}")


def _termination(termination: Properties, port: Value) -> Iterator[Finding]:
    if is_known(port) and termination["securePort"] == port:
        yield Finding(["sslTermination", "securePort"], "securePort must differ from port")
    if not all(is_known(termination.get(name)) for name in PEM_PARTS):
        return
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    def chain(pem: bytes) -> object:
        return x509.load_pem_x509_certificates(pem)[0].public_key()

    def key(pem: bytes) -> object:
        return load_pem_private_key(pem, None).public_key()

    # No finding points at the key, whose line it would show.
    public_keys = {}
    for name, read in zip(PEM_PARTS, (chain, chain, key), strict=True):
        text = termination.get(name, "").strip()
        try:
            if text or name != "intermediateCertificate":
                # Folded YAML loses line breaks, which this reader forgives and OpenSSL does not.
                public_keys[name] = read(
                    text.encode() if "-----\n" in text.replace("\r", "") else b""
                )
        except (ValueError, TypeError, UnsupportedAlgorithm):
            hint = "give it unencrypted, with its line breaks: use | or get_file"
            yield Finding(["sslTermination"], f"{name} cannot be read as PEM", hint)
    pair = [public_keys.get(name) for name in ("certificate", "privatekey")]
    if None not in pair and pair[0] != pair[1]:
        yield Finding(["sslTermination"], "privatekey is not the certificate's key")


def _against_cloud(properties: Properties, lacks: Lacks) -> Iterator[Finding]:
    """Refuse what the cloud cannot do where clients would be shut out, and warn of the rest."""

    def lacking(field: str, *path: str | int, vital: bool = False) -> Iterator[Finding]:
        if _is_on(select(properties, path)) and (why := lacks(f"balancer:{field}")):
            verdict = "cannot be built" if vital else "has no effect"
            yield (Finding if vital else warning)(path, f"{label(path)} {verdict}: {why}")

    if properties.get("sslTermination") and lacks(Kind.CERTIFICATE):
        yield from lacking("tls", "sslTermination", vital=True)
    elif is_known(properties["protocol"]) and properties["protocol"] != "HTTP":
        yield from lacking("tls_over_tcp", "sslTermination", vital=True)
    yield from lacking("virtual_ips", "virtualIps", 1, vital=True)
    if select(properties, ["virtualIps", 0, "ipVersion"]) == "IPV6":
        yield from lacking("virtual_ips", "virtualIps", 0, "ipVersion", vital=True)
    yield from lacking("connection_logging", "connectionLogging")
    yield from lacking("connections_per_client", "connectionThrottle", "maxConnections")
    yield from lacking("content_caching", "contentCaching")
    yield from lacking("error_page", "errorPage")
    yield from lacking("half_closed", "halfClosed")
    yield from lacking("metadata", "metadata")
    yield from lacking("redirect_to_https", "httpsRedirect")
    body = select(properties, ["healthMonitor", "bodyRegex"])
    if isinstance(body, str) and not matches_anything(body):
        yield from lacking("body_regex", "healthMonitor", "bodyRegex")
    status = select(properties, ["healthMonitor", "statusRegex"])
    if isinstance(status, str) and not codes_matching(status):
        yield from lacking("status_regex", "healthMonitor", "statusRegex", vital=True)
    stand_ins = [
        ("algorithm", "RANDOM", "random", "ROUND_ROBIN"),
        ("protocol", "TCP_CLIENT_FIRST", "client_first", "TCP"),
    ]
    for name, value, feature, instead in stand_ins:
        if properties.get(name) == value and (why := lacks(f"balancer:{feature}")):
            yield warning([name], f"{instead} stands in for {value}: {why}")
