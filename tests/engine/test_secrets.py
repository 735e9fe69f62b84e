"""Each way in which a secret travels, and what must stay readable beside it."""

import json
import sqlite3
from contextlib import closing

import pytest

from hotseat.clouds.kinds import Kind
from support.harness import hosts
from support.heat_api import VERSION, HeatApi
from support.keystone import behind_keystone
from support.secrets import WORD, found, read_by, stored
from support.stacks import attr, probe, ref, resource, server, stack

pytestmark = pytest.mark.usefixtures("quick_polls")

HIDDEN, SECRET = "(hidden)", {"get_param": "secret"}
ONE, TWO = (("-P", f"secret={WORD}-{word}") for word in ("one", "two"))


def taking(template, *, hidden=True, **declared):
    parameter = {"type": "string", "hidden": hidden, **declared}
    return VERSION | template | {"parameters": {"secret": parameter, "plain": _PLAIN}}


_PLAIN = {"type": "string", "default": "before"}
PLAIN = {"get_param": "plain"}


def group(member, **more):
    return resource("OS::Heat::ResourceGroup", count=2, resource_def=member, **more)


def hidden_outputs(hotseat):
    with hotseat.workspace() as workspace:
        return set(workspace.stack("main").hidden_outputs)


def differences(plan):
    return {
        (change["address"], one["property"]): (one["old"], one["new"])
        for change in plan["changes"]
        for one in change["differences"]
    }


@pytest.fixture
def as_reader(hotseat):
    """Builds a stack, takes a snapshot, and gives all that a reader is shown, and the member."""
    with behind_keystone(hotseat.home) as (client, _):
        member, reader = (HeatApi(client.with_token(f"u.a.{r}"), "a") for r in ("member", "reader"))

        def build(template, meanwhile=lambda: None, **more):
            path = member.create(template, **more)
            member.ask("POST", f"{path}/snapshots")
            meanwhile()
            return read_by(reader, member.body(template, **more)), path

        build.member, build.reader = member, reader
        yield build


_CONFIG = resource("OS::Heat::SoftwareConfig", config={"list_join": [" ", ["echo é", SECRET]]})
_MIME = resource("OS::Heat::MultipartMime", parts=[{"config": ref("config")}])
_INNER = {
    "hides.yaml": taking(stack({"o": attr("v", "output")}, v=probe(value=SECRET))),
    "plain.yaml": taking(stack({"o": SECRET}, v=probe(value=SECRET)), hidden=False),
    "outer.yaml": taking(stack(g=group(resource("hides.yaml", secret=SECRET))), hidden=False),
    "feeds.yaml": taking(
        stack(it=resource("hides.yaml", secret=SECRET)), hidden=False, default=WORD
    ),
    "facade.yaml": VERSION | stack({"o": {"resource_facade": "metadata"}}),
    "default.yaml": taking(stack({"o": SECRET}), default=f"{WORD}-default"),
}
_LAUNCH = resource(
    "AWS::AutoScaling::LaunchConfiguration", ImageId="i", InstanceType="m1.tiny", UserData=SECRET
)
_EXCLUSIVE = resource(
    "ATT::Valet::GroupAssignment",
    group_type="exclusivity",
    level="host",
    group_name=SECRET,
    resources=[ref("vm")],
)
_REMOTE = {"template": {"get_file": "hides.yaml"}, "parameters": {"secret": SECRET}}
WAYS = {
    "metadata": taking(stack(it=probe() | {"metadata": {"k": SECRET}})),
    "multipart": taking(stack({"o": attr("mime", "config")}, config=_CONFIG, mime=_MIME)),
    "mirror": taking(
        stack(
            {"o": attr("it", "metadata_values"), "p": attr("it", "display_name")},
            it=resource("OS::Cinder::Volume", size=1, name=SECRET, metadata={"k": SECRET}),
        )
    ),
    "facade": taking(
        stack({"o": attr("it", "o")}, it={"type": "facade.yaml", "metadata": {"k": SECRET}})
    ),
    "member's metadata": taking(stack(it=group(probe() | {"metadata": {"k": SECRET}}))),
    "numbered": taking(stack(it=group(probe(value={"list_join": ["", [SECRET, "%index%"]]})))),
    "launch configuration": taking(
        stack(
            launch=_LAUNCH,
            it=resource(
                "OS::Heat::InstanceGroup",
                Size=1,
                AvailabilityZones=["nova"],
                LaunchConfigurationName=ref("launch"),
            ),
        )
    ),
    "id": taking(
        stack({"o": ref("it")}, it=resource("OS::Nova::KeyPair", name=SECRET, public_key="k"))
    ),
    "zone": taking(stack(it=server("m1.tiny", availability_zone=SECRET))),
    "rule's name": taking(stack(vm=server("m1.tiny"), it=_EXCLUSIVE)),
    "plain, into a hidden one two levels down": taking(
        stack({"o": SECRET}, early=probe(value=SECRET), it=resource("outer.yaml", secret=SECRET)),
        hidden=False,
    ),
    "plain, as a part of a hidden one": taking(
        stack(it=resource("hides.yaml", secret={"list_join": [":", ["user", SECRET]]})),
        hidden=False,
    ),
    "plain, into a password": taking(stack(it=server("m1.tiny", admin_pass=SECRET)), hidden=False),
    "plain, into a remote stack": taking(
        stack({"o": attr("it", "outputs")}, it=resource("OS::Heat::Stack", **_REMOTE)), hidden=False
    ),
    "written out in a group": taking(
        stack(it=group(resource("hides.yaml", secret=f"{WORD}-%index%")))
    ),
    "default of a plain one that feeds a hidden one": taking(stack(it=resource("feeds.yaml"))),
    "defaults": taking(
        stack({"o": attr("it", "o")}, it=resource("default.yaml")), default=f"{WORD}-unused"
    ),
    "default in a remote stack": taking(
        stack(it=resource("OS::Heat::Stack", template=json.dumps(_INNER["default.yaml"])))
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_secret_is_in_no_plan_page_event_or_stored_row(hotseat, way):
    for name, template in (_INNER | {"main.yaml": WAYS[way]}).items():
        hotseat.write(name, template)
    commands = [
        ("up", "main.yaml", *ONE),
        ("plan", "main.yaml", *TWO, "--html", "page", "--out", "saved"),
        ("up", "--plan", "saved", "--yes"),
        ("events", "main"),
    ]
    results = {" ".join(words): hotseat.run(*words) for words in commands}
    assert [result.status for result in results.values()] == [0] * 4
    seen = {words: result.stdout + result.stderr for words, result in results.items()}
    seen |= {name: (hotseat.folder / name).read_text() for name in ("page", "saved")}
    seen["parameters"] = json.dumps(hotseat.json("show", "main")["parameters"])
    assert found(seen | stored(hotseat.home)) == {}
    assert hidden_outputs(hotseat) == set(WAYS[way]["outputs"])


@pytest.mark.parametrize("way", [way for way in WAYS if way.startswith(("plain", "writ", "def"))])
def test_a_reader_sees_no_secret_where_it_was_written(as_reader, way):
    # A plain default is a secret only in a stack that hands it to a hidden parameter.
    files = {name: one for name, one in _INNER.items() if name != "feeds.yaml" or "feeds" in way}
    seen, _ = as_reader(WAYS[way], files=files, parameters={"secret": f"{WORD}-one"})
    assert found(seen) == {}


def test_a_default_for_a_hidden_parameter_is_secret_in_every_template_that_takes_it(as_reader):
    template = stack({"o": attr("b", "o")}, b=resource("plain.yaml"), a=resource("hides.yaml"))
    environment = {"parameter_defaults": {"secret": WORD}}
    seen, path = as_reader(template, files=_INNER, environment=environment)
    assert found(seen) == {}
    assert as_reader.member.outputs(path) == {"o": WORD}


def test_an_external_id_can_be_secret(hotseat, as_reader):
    template = stack({"o": ref("it")}, it={"type": "OS::Neutron::Net", "external_id": SECRET})
    seen, _ = as_reader(taking(template), parameters={"secret": WORD})
    assert found(seen | stored(hotseat.home)) == {}


def test_a_member_still_reads_templates_metadata_and_outputs(as_reader):
    template = taking(WAYS["metadata"], default=WORD) | {"outputs": {"o": {"value": SECRET}}}
    _, path = as_reader(template)
    for part in ("", "/template", "/export", "/resources/it/metadata"):
        assert WORD in json.dumps(as_reader.member.get(path + part))


def test_a_reader_is_safe_on_records_that_do_not_list_their_secrets(hotseat, as_reader):
    def as_the_first_release_left_it():
        with hotseat.workspace() as workspace:
            store = workspace.store
            (left,) = store.stacks()
            left.hidden_outputs = []
            store.begin(left)
            with closing(sqlite3.connect(hotseat.home / "store.sqlite")) as database, database:
                for token, body in database.execute("SELECT token, body FROM records").fetchall():
                    fields = json.loads(store.cipher.decrypt(body))
                    del fields["secrets"]
                    fields["hidden"] = [n for n in fields.get("hidden", ()) if " " not in n]
                    change = "UPDATE records SET body = ? WHERE token = ?"
                    database.execute(change, (json.dumps(fields), token))

    resources = WAYS["multipart"]["resources"] | {"noted": WAYS["metadata"]["resources"]["it"]}
    resources |= WAYS["mirror"]["resources"]
    outputs = WAYS["mirror"]["outputs"] | {"mime": WAYS["multipart"]["outputs"]["o"]}
    template, given = taking({"resources": resources, "outputs": outputs}), {"secret": WORD}
    seen, path = as_reader(template, as_the_first_release_left_it, parameters=given)
    assert found(seen) == {}
    del seen["GET /hotseat/v1/openapi.json"]  # It says that uploads come in Base64.
    assert not any("base64" in text for text in seen.values())
    assert found(stored(hotseat.home))
    as_reader.member.change("PATCH", path, {})
    assert not found({"": stored(hotseat.home)["table records"]})


def test_what_a_secret_does_not_flow_into_is_not_hidden(hotseat):
    both = {"s": SECRET, "p": PLAIN}
    hotseat.write("inner.yaml", taking(stack({"o": both}), hidden=False))
    config = {"config": "x", "inputs": [{"name": "i"}]}
    secret = {
        "show": attr("vm", "show"),
        "digest": {"digest": ["md5", SECRET]},
        "piece": {"str_split": ["-", SECRET, 1]},
        "value": attr("value", "value", "s"),
        "nested": attr("inner", "o", "s"),
    }
    public = {
        "id": ref("vm"),
        "status": attr("vm", "show", "status"),
        "address": attr("vm", "first_address"),
        "other show": attr("bare", "show"),
        "other key": attr("vm", "show", "metadata", "p"),
        "other value": attr("value", "value", "p"),
        "other nested": attr("inner", "o", "p"),
        "overridden": {"map_merge": [both, {"s": "plain"}]},
        "chosen": {"if": [{"equals": [SECRET, ""]}, "unset", "set"]},
        "report": attr("deployment", "deploy_stdout"),
    }
    template = stack(
        secret | public,
        net=resource("OS::Neutron::Net"),
        subnet=resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.0.0.0/24"),
        vm=server("m1.tiny", metadata=both, networks=[{"subnet": ref("subnet")}]),
        bare=server("m1.tiny", networks=[{"subnet": ref("subnet")}]),
        value=resource("OS::Heat::Value", value=both),
        inner=resource("inner.yaml", secret=SECRET),
        config=resource("OS::Heat::SoftwareConfig", **config),
        deployment=resource("OS::Heat::SoftwareDeployment", config=ref("config"), server=ref("vm")),
    )
    hotseat.up(taking(template), *ONE, "--assume-signals")
    assert hidden_outputs(hotseat) == set(secret)


def test_a_group_with_a_secret_shows_its_members_other_changes(hotseat):
    hotseat.write("inner.yaml", taking(stack(v=probe(value=PLAIN)), hidden=False))
    member = server("m1.tiny", admin_pass=SECRET, name=PLAIN) | {"metadata": {"k": SECRET}}
    nested = group(resource("inner.yaml", secret=SECRET, plain=PLAIN))
    template = taking(stack(web=group(member), deep=group(nested)))
    hotseat.up(template, *ONE)
    seen = differences(hotseat.plan(template, *TWO, "-P", "plain=after"))
    assert seen["web/0", "name"] == seen["deep/1/0/v", "value"] == ("before", "after")
    assert seen["web/0", "admin_pass"] == seen["web/0", "resource metadata"] == (HIDDEN, HIDDEN)


def test_reading_show_masks_no_id_in_a_message(hotseat):
    ported = server("m1.tiny", networks=[{"port": ref("port")}], metadata={"k": SECRET})
    template = stack(
        {"o": attr("a", "show")},
        net=resource("OS::Neutron::Net"),
        subnet=resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.0.0.0/24"),
        port=resource("OS::Neutron::Port", network=ref("net")),
        a=ported,
    )
    hotseat.up(taking(template), *ONE)
    template["resources"]["b"] = server("m1.tiny", networks=[{"port": attr("late", "output")}])
    template["resources"]["late"] = probe(value=ref("port"))
    said = hotseat.run("up", hotseat.write("main.yaml", taking(template)), *ONE, "--json").stdout
    reason = json.loads(said).get("status_reason") or said
    assert hotseat.ids()["a"] in reason


@pytest.mark.parametrize("value", [ONE, TWO], ids=["same value", "another value"])
def test_a_parameter_can_become_hidden_and_stop_being_so(hotseat, value):
    hotseat.write("plain.yaml", _INNER["plain.yaml"])
    outputs = {"a": attr("mime", "config"), "b": attr("it", "output"), "c": attr("inner", "o")}
    inner = resource("plain.yaml", secret=SECRET)
    template = stack(outputs, config=_CONFIG, mime=_MIME, it=probe(value=SECRET), inner=inner)
    hotseat.up(taking(template, hidden=False), *ONE)
    assert found({"": json.dumps(hotseat.plan(taking(template), *value))}) == {}
    hotseat.up(taking(template), *value)
    assert hidden_outputs(hotseat) == set(outputs)
    assert found(stored(hotseat.home)) == {}
    planned = hotseat.plan(taking(template, hidden=False), *ONE)
    assert f"{WORD}-two" not in json.dumps(planned)
    hotseat.up(taking(template, hidden=False), *ONE)
    assert hidden_outputs(hotseat) == set()


def test_drift_is_told_without_the_secret(hotseat):
    template = taking(stack(it=resource("OS::Neutron::Net", name=SECRET)))
    hotseat.up(template, *ONE)
    with hotseat.workspace() as workspace:
        workspace.local_cloud().update(Kind.NETWORK, hotseat.ids()["it"], {"name": f"{WORD}-other"})
    checked = hotseat.run("check", "main").stdout
    assert "name differs" in checked
    assert found({"check": checked, "plan": json.dumps(hotseat.plan(template, *ONE))}) == {}


def test_a_guest_that_quotes_a_secret_does_not_give_it_away(hotseat, intercepts):
    template = stack(vm=server("m1.tiny", user_data=SECRET))
    hotseat.up(taking(template), *ONE)
    intercepts["log"] = lambda *_: f"+ login {WORD}-one"
    assert f"+ login {HIDDEN}" in hotseat.run("logs", "main", "vm").stdout


def test_a_refusal_to_place_names_no_secret(hotseat):
    inventory = hosts(per_rack=1, vcpus=1)
    inventory["hosts"][0]["zone"] = f"{WORD}-one"
    hotseat.cloud(inventory)
    template = taking(stack(it=group(server(availability_zone=SECRET))))
    assert found({"": json.dumps(hotseat.plan(template, *ONE, status=3))}) == {}


@pytest.mark.parametrize(
    "line",
    [
        f"{{type: hides.yaml, properties: {{secret: {WORD}, typo: 1}}}}",
        f"{{type: OS::Nova::Server, properties: {{admin_pass: {WORD}, flavor: {WORD}}}}}",
        "{type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Heat::None}},"
        " update_policy: {batch_create: {pause_time: {get_param: secret}}}}",
    ],
)
def test_a_diagnostic_quotes_no_secret(hotseat, line):
    hotseat.write("hides.yaml", _INNER["hides.yaml"])
    declared = "parameters: {secret: {type: string, hidden: true}}"
    hotseat.write("main.yaml", f"{declared}\nresources:\n  it: {line}")
    result = hotseat.run("plan", "main.yaml", *ONE)
    assert "main.yaml:4" in result.stderr
    assert found({"": result.stdout + result.stderr}) == {}


def test_a_name_that_holds_a_secrets_text_by_chance_is_shown(hotseat):
    vm = server(name="admin-box", admin_pass={"get_param": "word"})
    word = {"word": {"type": "string", "hidden": True}}
    template = stack({"name": attr("vm", "name")}, vm=vm) | {"parameters": word}
    hotseat.up(template, "-P", "word=admin")
    assert "admin-box" in hotseat.run("show", "main").stdout
