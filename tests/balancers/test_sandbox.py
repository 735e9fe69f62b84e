"""What `user_data` can and cannot do under --run-servers."""

import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hotseat.clouds.local import sandbox
from support.balancers import (
    HTTP,
    address_of,
    eventually,
    nodes,
    processes_in,
    rackspace,
    ref,
    resource,
    server,
)

pytestmark = pytest.mark.system

END = "hotseat: user_data exited with status"


def printed(hotseat, address, stack="main"):
    """A server's output, once its user_data has ended."""

    def ended():
        lines = hotseat.json("logs", stack, address)["logs"][0]["lines"]
        return lines if lines and lines[-1].startswith(END) else None

    return eventually(ended)


def script(text, name="", **more):
    return server(name, f"#!/bin/bash\n{text}\n", **more)


def test_a_server_has_its_own_disk_and_none_of_the_users(live, monkeypatch):
    monkeypatch.setenv("OS_PASSWORD", "the user's secret")
    secret = live.folder / "secret"
    secret.write_text("x")
    probe = script(
        f"""test -e {secret} || echo no files
        test -e {live.home} || echo no home
        touch /usr/bin/x 2>/dev/null || echo programs are read-only
        echo x > /etc/mine && echo x > /var/log/mine && echo own disk > /dev/stdout
        grep -qs OS_PASSWORD /proc/*/environ || echo no variables
        test -e /proc/{os.getpid()}/cwd/secret || echo no processes
        grep CapEff /proc/self/status | cut -f2
        stat -c %u /usr/bin/env
        exit 3"""
    )
    live.up({"resources": {"probe": probe}}, "--run-servers")
    only_low_ports, not_its_own = "0000000000000400", "65534"
    assert printed(live, "probe") == [
        *("no files", "no home", "programs are read-only", "own disk"),
        *("no variables", "no processes", only_low_ports, not_its_own, f"{END} 3"),
    ]


def test_a_server_reaches_only_the_port_of_the_host_that_was_exposed(live):
    class Hello(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nhello\n")

    with (
        HTTPServer(("127.0.0.1", 0), Hello) as open_,
        socket.create_server(("127.0.0.1", 0)) as shut,
    ):
        threading.Thread(target=open_.handle_request, daemon=True).start()
        sandbox.expose(live.home / "cloud", *open_.server_address)
        probe = script(
            f"""curl -s http://127.0.0.1:{open_.server_port}/
            (: > /dev/tcp/127.0.0.1/{shut.getsockname()[1]}) 2>/dev/null || echo refused"""
        )
        live.up({"resources": {"probe": probe}}, "--run-servers")
        assert printed(live, "probe") == ["hello", "refused", f"{END} 0"]


def test_servers_reach_each_other_and_their_balancer_at_the_templates_addresses(live):
    target = {"list_join": [" ", [address_of("a"), {"get_attr": ["lb", "PublicIp"]}]]}
    ask = f"set -- @NAME@; curl -s $1:{HTTP} $2; echo"
    resources = {"a": server("a"), "b": server("b"), "lb": rackspace(nodes=[nodes("a", "b")])}
    resources["client"] = script(ask.replace("$2", "$2 $2"), target)
    live.up({"resources": resources}, "--run-servers")
    assert printed(live, "client")[0] in ("aab", "aba")


def test_two_stacks_can_have_the_same_addresses(live):
    def template(name):
        fixed = [{"network": ref("net"), "fixed_ip": "192.0.2.9"}]
        return {
            "resources": {
                "net": resource("OS::Neutron::Net"),
                "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr="192.0.2.0/24"),
                "web": server(name, networks=fixed),
                "client": script(
                    f"until curl -s 192.0.2.9:{HTTP}; do sleep 0.1; done; echo",
                    networks=[{"network": ref("net")}],
                ),
            }
        }

    for name in ("one", "two"):
        live.up(template(name), "--run-servers", stack=name)
    assert [printed(live, "client", name)[0] for name in ("one", "two")] == ["one", "two"]


def test_a_server_signals_its_wait_condition(live):
    notify = script(
        """@NAME@ -s --data-binary '{"data": "ready"}'""", {"get_attr": ["handle", "curl_cli"]}
    )
    resources = {
        "handle": resource("OS::Heat::WaitConditionHandle"),
        "wait": resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=30),
        "server": notify,
    }
    outputs = {"data": {"value": {"get_attr": ["wait", "data"]}}}
    built = live.up({"resources": resources, "outputs": outputs}, "--run-servers")
    assert "ready" in str(built["outputs"]["data"])


def test_cloud_config_runs_also_in_heats_default_format(live):
    config = """#cloud-config
packages: [nginx]
write_files: [{path: "/etc/a b/c", content: aGk=, encoding: b64, permissions: "0600"}]
runcmd: [[cat, /etc/a b/c], echo " $(stat -c %a /etc/a*b/c)"]
"""
    live.up(
        {"resources": {"one": server("", config, user_data_format="HEAT_CFNTOOLS")}},
        "--run-servers",
    )
    assert printed(live, "one") == [
        "hotseat: skipped in cloud-config: packages",
        "hi 600",
        f"{END} 0",
    ]


def test_logs_of_a_group_name_each_server_and_spell_out_control_characters(live):
    each = script(r"printf 'first\nI am %s\033[2J\n' @NAME@", "%index%")
    group = resource("OS::Heat::ResourceGroup", count=2, resource_def=each)
    live.up({"resources": {"web": group}}, "--run-servers")
    for address in ("web/0", "web/1"):
        printed(live, address)
    shown = live.run("logs", "main", "web", "--tail", 2).stdout.splitlines()
    assert shown[::2] == ["web/0 | I am 0\\x1b[2J", "web/1 | I am 1\\x1b[2J"]


def test_down_ends_what_user_data_left_running(live):
    marker = f"86{os.getpid()}"

    def sleepers():
        return [words for words in processes_in("/").values() if words == f"sleep {marker} "]

    live.up({"resources": {"one": script(f"setsid nohup sleep {marker} &")}}, "--run-servers")
    eventually(sleepers)
    live.json("down", "main", "--yes")
    assert not sleepers()
    assert not list(live.home.glob("cloud/sandbox/*"))
