"""A layout in HAProxy's words. Users' text goes in escaped, or in a file of its own."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_network

from hotseat.clouds.balancer_model import HTTP_PROTOCOLS, join_place, matches_anything
from hotseat.clouds.interface import Spec
from hotseat.clouds.local.balancing.proxy.reach import Target
from hotseat.clouds.local.balancing.proxy.responders import SELF_SIGNED

_BALANCE = {
    "ROUND_ROBIN": "roundrobin",
    "LEAST_CONNECTIONS": "leastconn",
    "RANDOM": "random(1)",
    "SOURCE_IP": "source",
    "SOURCE_IP_PORT": "hash src_port",
}
_HEADERS = {
    "X-Forwarded-For": "option forwardfor",
    "X-Forwarded-Port": "http-request set-header X-Forwarded-Port %[dst_port]",
    "X-Forwarded-Proto": "http-request set-header X-Forwarded-Proto %[ssl_fc,iif(https,http)]",
}
_COMPARE = {
    "EQUAL_TO": "str",
    "STARTS_WITH": "beg",
    "ENDS_WITH": "end",
    "CONTAINS": "sub",
    "REGEX": "reg",
}
_STATIC = ".png .gif .jpg .jpeg .ico .svg .webp .css .js .woff .woff2 .mp3 .mp4 .wav .flv .swf .txt"
_BUFFER = 16384
_IDLE_MS = 50_000


def word(text: str) -> str:
    """Any text as one word of a configuration, which no quote, `$` or `#` can leave."""
    encoded = text.encode(errors="replace")
    return re.sub(rb"[^A-Za-z0-9]", lambda byte: b"\\x%02x" % byte[0][0], encoded).decode()


def _unformatted(text: str) -> str:
    """The same, where HAProxy would also expand `%`."""
    return word(text.replace("%", "%%"))


def _fetch(function: str, name: str) -> str:
    return word(f'{function}("{name}")')


def _ms(seconds: float) -> str:
    return f"{min(max(round(seconds * 1000), 100), 2**31 - 1)}ms"


def backend_name(pool_id: str) -> str:
    return f"pool-{pool_id}"


def is_checked(pool: Spec, target: Target) -> bool:
    """Whether HAProxy watches this member's health."""
    return bool(target.probe and pool["monitor"] and pool["monitor"]["type"] != "PING")


def server_words(pool: Spec, target: Target, number: int, weight: int) -> str:
    """What follows a server's name, in a file and in `add server` alike."""
    words = [join_place(target.host, target.port), f"id {number} weight {weight:d} verify none"]
    # These are the defaults, but HAProxy 2.6 reuses no connection to an added server without them.
    words.append("pool-max-conn -1 pool-purge-delay 5s")
    words += ["backup"] * target.backup
    words += ["ssl"] * pool["tls_enabled"]
    words += ["send-proxy"] * (pool["protocol"] == "PROXY")
    if target.probe and is_checked(pool, target):
        monitor = pool["monitor"]
        words += [
            f"check inter {_ms(monitor['delay'])} fastinter {_ms(monitor['delay'])}",
            f"downinter {_ms(min(monitor['delay'], 1))}",
            f"rise {monitor['max_retries']:d} fall {monitor['max_retries_down']:d}",
        ]
        if target.probe != (target.host, target.port):
            words.append(f"addr {target.probe[0]} port {target.probe[1]:d}")
        words += ["check-ssl"] * (monitor["type"] == "HTTPS")
    return " ".join(words)


@dataclass(frozen=True, slots=True)
class Front:
    """A listener, and where it listens."""

    listener: Spec
    binds: Sequence[str]
    secure_port: int | None
    """Where this machine reaches the listener to which it redirects."""


@dataclass(slots=True)
class Config:
    """All but the members, which change while HAProxy runs."""

    fronts: str = ""
    backends: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    buffer: int = _BUFFER

    def text(self, servers: Mapping[str, Sequence[str]], socket: str, most: int) -> str:
        backends = (
            text + "".join(f"  server {line}\n" for line in servers.get(pool_id, ()))
            for pool_id, text in self.backends.items()
        )
        return _PREAMBLE.format(socket=socket, most=most, buffer=self.buffer) + "".join(
            (self.fronts, *backends)
        )

    def keep(self, suffix: str, content: str) -> str:
        name = f"kept-{hashlib.sha256(content.encode(errors='replace')).hexdigest()[:16]}.{suffix}"
        self.files[name] = content
        return name


_PREAMBLE = """\
global
  stats socket unix@{socket} level admin mode 600
  maxconn {most}
  max-spread-checks 20ms
  tune.bufsize {buffer}
defaults
  option redispatch 1
  retries 3
  timeout connect 5s
  timeout http-keep-alive 10s
backend clients
  stick-table type ipv6 size 100k expire 1m store conn_cur
"""


def configure(fronts: Sequence[Front], pools: Sequence[Spec]) -> Config:
    config = Config()
    served = {pool["id"] for pool in pools}
    for front in fronts:
        lines = _frontend(front, served, config)
        config.fronts += _section(f"frontend listener-{front.listener['id']}", lines)
        if front.listener["content_caching"]:
            limits = iter(["total-max-size 16", "max-object-size 2097152", "max-age 600"])
            config.fronts += _section(f"cache {_cache_name(front.listener)}", limits)
    for pool in pools:
        users = [front.listener for front in fronts if pool["id"] in pools_of(front.listener)]
        title = f"backend {backend_name(pool['id'])}"
        config.backends[pool["id"]] = _section(title, _backend(pool, users))
    return config


def pools_of(listener: Spec) -> set[str]:
    redirected = (policy["redirect_pool_id"] for policy in listener["policies"])
    return {listener["default_pool_id"], *redirected} - {None}


def _section(title: str, lines: Iterator[str]) -> str:
    return f"{title}\n" + "".join(f"  {line}\n" for line in lines)


def _cache_name(listener: Spec) -> str:
    return f"cache-{listener['id'][:8]}"


def _frontend(front: Front, served: set[str], config: Config) -> Iterator[str]:
    listener, tls = front.listener, ""
    http = listener["protocol"] in HTTP_PROTOCOLS
    if listener["tls"]:
        tls = f" ssl crt {config.keep('pem', listener['tls'])}"
    elif listener["protocol"] == "TERMINATED_HTTPS":
        tls = f" ssl crt {SELF_SIGNED}"
    yield from (f"bind {bind}{tls}" for bind in front.binds)
    yield f"mode {'http' if http else 'tcp'}"
    yield f"timeout client {max(_IDLE_MS, listener['timeout_member_data']):d}"
    if listener["connection_limit"] > 0:
        yield f"maxconn {listener['connection_limit']:d}"
    if listener["connection_logging"]:
        yield "log stdout format raw local0"
        yield "option httplog clf" if http else "option tcplog"
    yield from _admission(listener, config, http=http)
    if http:
        yield from _http(front, served, config)
    elif listener["half_closed"] is False:
        yield "timeout client-fin 1ms"
    if listener["default_pool_id"] in served:
        yield f"default_backend {backend_name(listener['default_pool_id'])}"


def _admission(listener: Spec, config: Config, *, http: bool) -> Iterator[str]:
    if networks := [ip_network(cidr, strict=False) for cidr in listener["allowed_cidrs"] or ()]:
        # One list for each family, since HAProxy would match an address of one against the other.
        yield "acl ipv6 src -m sub :"
        for version, family in ((4, "!ipv6"), (6, "ipv6")):
            allowed = "".join(f"{one}\n" for one in networks if one.version == version)
            unless = f" !{{ src -f {config.keep('acl', allowed)} }}" if allowed else ""
            yield f"tcp-request connection reject if {family}{unless}"
    if most := listener["connections_per_client"]:
        yield "tcp-request connection track-sc0 src table clients"
        refuse = "http-request return status 503" if http else "tcp-request connection reject"
        yield f"{refuse} if {{ sc0_conn_cur gt {most:d} }}"
    if listener["client_first"]:
        yield "tcp-request inspect-delay 30s"
        yield "tcp-request content accept if { req.len gt 0 }"
        yield "tcp-request content reject"


def _http(front: Front, served: set[str], config: Config) -> Iterator[str]:
    listener = front.listener
    # Or a reload would close connections on which a client is just sending.
    yield "option idle-close-on-response"
    for header, directive in _HEADERS.items():
        if str(listener["insert_headers"].get(header)).lower() == "true":
            yield directive
    if page := listener["error_page"]:
        config.buffer = max(config.buffer, len(page.encode(errors="replace")) + _BUFFER)
        source = f"content-type {word('text/html; charset=utf-8')} file {config.keep('html', page)}"
        yield from (f"http-error status {status} {source}" for status in (502, 503, 504))
    if front.secure_port:
        port = "" if front.secure_port == 443 else f":{front.secure_port:d}"
        location = word(f"https://%[req.hdr(host),regsub(':[0-9]+$','')]{port}%[pathq]")
        yield f"http-request redirect code 301 location {location}"
    routes: list[str] = []
    # As in Octavia, refusals come before redirections, and those before pools.
    for policy in sorted(listener["policies"], key=lambda policy: policy["action"] != "REJECT"):
        yield from (f"acl rule-{rule['id']} {_test(rule)}" for rule in policy["rules"])
        condition = " ".join(f"{'!' * rule['invert']}rule-{rule['id']}" for rule in policy["rules"])
        if policy["action"] == "REJECT":
            yield f"http-request deny if {condition}"
        elif policy["action"] == "REDIRECT_TO_URL":
            location = _unformatted(policy["redirect_url"])
            yield f"http-request redirect code 302 location {location} if {condition}"
        elif policy["redirect_pool_id"] in served:
            routes.append(f"use_backend {backend_name(policy['redirect_pool_id'])} if {condition}")
    if listener["content_caching"]:
        yield f"http-request set-var(txn.static) bool(1) if {{ path_end -i {_STATIC} }}"
        yield f"http-request cache-use {_cache_name(listener)}"
        # HAProxy stores no response that does not say how long it is good for.
        bare = "{ var(txn.static) -m found } { status 200 } !{ res.hdr(cache-control) -m found }"
        yield f"http-response set-header Cache-Control max-age=600 if {bare}"
        yield f"http-response cache-store {_cache_name(listener)}"
    yield from routes


def _test(rule: Spec) -> str:
    sample = {
        # This machine may reach the listener on a port that the template does not know.
        "HOST_NAME": "req.hdr(host)" + ",field(1,:)" * (":" not in rule["value"]) + " -i",
        "PATH": "path",
        "FILE_TYPE": "path,field(-1,.)",
        "HEADER": _fetch("req.fhdr", rule["key"]),
        "COOKIE": _fetch("req.cook", rule["key"]),
    }[rule["type"]]
    return f"{sample} -m {_COMPARE[rule['compare_type']]} -- {word(rule['value'])}"


def _backend(pool: Spec, listeners: Sequence[Spec]) -> Iterator[str]:
    protocols = {pool["protocol"], *(listener["protocol"] for listener in listeners)}
    http = bool(protocols & HTTP_PROTOCOLS)
    yield f"mode {'http' if http else 'tcp'}"
    yield f"balance {_BALANCE[pool['lb_algorithm']]}"
    if pool["lb_algorithm"].startswith("SOURCE_IP"):
        yield "hash-type consistent"
    yield "option allbackups"
    waits = (listener["timeout_member_data"] for listener in listeners)
    yield f"timeout server {max(waits, default=_IDLE_MS):d}"
    if not http and any(listener["half_closed"] is False for listener in listeners):
        yield "timeout server-fin 1ms"
    yield from _persistence(pool, http=http)
    if monitor := pool["monitor"]:
        yield f"timeout connect {_ms(monitor['timeout'])}"
        yield f"timeout check {_ms(monitor['timeout'])}"
        if monitor["type"] in ("HTTP", "HTTPS"):
            yield from _http_check(monitor)


def _persistence(pool: Spec, *, http: bool) -> Iterator[str]:
    persistence = pool["session_persistence"] or {"type": None}
    table = "size 100k expire 1h"
    if persistence["type"] == "SOURCE_IP":
        yield f"stick-table type ipv6 {table}"
        yield "stick on src"
    elif persistence["type"] == "HTTP_COOKIE" and http:
        yield "cookie SRV insert indirect nocache dynamic"
        yield f"dynamic-cookie-key {pool['id']}"
    elif persistence["type"] == "APP_COOKIE" and http:
        yield f"stick-table type string len 128 {table}"
        yield f"stick store-response {_fetch('res.cook', persistence['cookie_name'])}"
        yield f"stick match {_fetch('req.cook', persistence['cookie_name'])}"


def _http_check(monitor: Spec) -> Iterator[str]:
    yield "option httpchk"
    request = f"http-check send meth {word(monitor['http_method'])} uri {word(monitor['url_path'])}"
    if host := monitor["domain_name"]:
        request += f" ver HTTP/1.1 hdr Host {_unformatted(host)}"
    yield request
    if pattern := monitor["status_regex"]:
        yield f"http-check expect rstatus {word(pattern)}"
    else:
        yield f"http-check expect status {word(monitor['expected_codes'].replace(' ', ''))}"
    # To HAProxy an empty body matches nothing.
    if (pattern := monitor["body_regex"]) and not matches_anything(pattern):
        yield f"http-check expect rstring {word(pattern)}"
