"""The pure steps between a template and a proxy or a sandbox."""

import re
from ipaddress import IPv4Address, IPv4Network, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotseat.clouds.balancer_model import codes_matching, matches_anything
from hotseat.clouds.local.balancing.proxy.haproxy_config import word
from hotseat.clouds.local.sandbox.resident import trim_log
from hotseat.clouds.local.sandbox.user_data import BOOT, boot_files
from hotseat.resources.balancers.rackspace_model import allowed_cidrs

quickly = settings(derandomize=True, max_examples=60, deadline=None)
near = st.integers(0, 15).map(lambda last: IPv4Address("192.0.2.0") + last)
networks = st.tuples(near, st.sampled_from([0, 28, 29, 30, 31, 32]))


@quickly
@given(st.lists(st.tuples(st.sampled_from(["ALLOW", "DENY"]), networks), max_size=5), near)
def test_an_access_list_and_its_allowed_networks_admit_the_same_clients(rules, client):
    rules = [(verdict, IPv4Network(network, strict=False)) for verdict, network in rules]
    verdicts = {verdict for verdict, network in rules if client in network}
    cidrs = allowed_cidrs([{"type": verdict, "address": str(at)} for verdict, at in rules])
    admitted = not cidrs or any(client in ip_network(cidr) for cidr in cidrs)
    assert admitted == (verdicts != {"DENY"})


@quickly
@given(st.text())
def test_any_text_is_one_plain_word_that_reads_back(text):
    assert re.fullmatch(r"([A-Za-z0-9]|\\x[0-9a-f]{2})*", word(text))
    assert word(text).encode().decode("unicode_escape").encode("latin-1").decode() == text


@pytest.mark.parametrize(
    ("pattern", "codes"),
    [
        ("^200$", "200"),
        ("^[23]0[0-2]$", "200,201,202,300,301,302"),
        ("^[234][0-9][0-9]$", "200-499"),
        (".", "100-599"),
        ("^[24]", None),
        ("ok", None),
    ],
)
def test_a_status_regex_becomes_octavias_codes_where_it_can(pattern, codes):
    assert codes_matching(pattern) == codes


@pytest.mark.parametrize(("pattern", "anything"), [(".*", True), ("^$", False), (".", False)])
def test_only_a_regex_that_cannot_fail_matches_anything(pattern, anything):
    assert matches_anything(pattern) == anything


@pytest.mark.parametrize(
    "saved", ["#!/bin/sh\nx\n", "\ufeff#!/bin/sh\r\nx\r\n", "\n #!/bin/sh\nx\n"]
)
def test_a_script_runs_however_it_was_saved(saved):
    assert [text for path, text in boot_files(saved).items() if path != BOOT] == ["#!/bin/sh\nx\n"]


@pytest.mark.parametrize(
    ("user_data", "said"),
    [
        ("apt-get update", "begins with neither #! nor #cloud-config"),
        ("#cloud-config\nusers: []\npackages: []", "skipped in cloud-config: packages, users"),
        ("#cloud-config\n- a list", "cannot be read"),
        ("#cloud-config\nruncmd: [{echo: hi}]", "cannot be read"),
        ("#cloud-config\nwrite_files: [{content: x}]", "cannot be read"),
        ("#cloud-config\nruncmd:\n" + "- " * 2000, "cannot be read"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_run_is_said_in_the_log(user_data, said):
    assert said in boot_files(user_data)[BOOT]


def test_a_long_log_keeps_its_last_whole_lines(tmp_path):
    log = tmp_path / "log"
    log.write_text("".join(f"{number:0999}\n" for number in range(5000)))
    trim_log(log)
    kept = log.read_text().splitlines()
    assert (len(kept) < 2500, {len(line) for line in kept}, int(kept[-1])) == (True, {999}, 4999)
