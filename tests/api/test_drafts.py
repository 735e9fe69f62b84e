"""Editing a stack through /hotseat/v1: its source, a draft's outline, and a draft's plan."""

from base64 import b64encode

import pytest
import yaml

from support.harness import HEADER, hosts
from support.heat_api import VERSION
from support.service import eventually
from support.shop import SHOP

pytestmark = pytest.mark.usefixtures("quick_polls")
DOCUMENT = yaml.safe_load(SHOP) | VERSION


def ask(heat, method, path, body=None, status=200):
    return heat.client.ask(method, f"/hotseat/v1{path}", body, status)


def encoded(files):
    return {path: b64encode(text.encode()).decode() for path, text in files.items()}


def draft_of(heat, changed=None, **more):
    source = ask(heat, "GET", "/stacks/main/source")
    kept = {key: source[key] for key in ("template", "environments")}
    return {"stack": "main", "existing": True, **kept, "files": encoded(changed or {}), **more}


@pytest.mark.parametrize(
    "given",
    [
        {"parameters": {"password": "marlin"}},
        {"environment": {"parameters": {"password": "marlin"}}},
        {"environment": {"parameter_defaults": {"password": "marlin"}}},
        {"files": {"env": 'parameters: {password: "\\x6darlin"}'}, "environment_files": ["env"]},
    ],
)
def test_a_hidden_value_is_kept_and_never_shown(hotseat, heat, given):
    hotseat.cloud(hosts(racks=3))
    heat.create(DOCUMENT, **given)
    draft = draft_of(heat)
    unhidden = draft_of(heat, {draft["template"]: SHOP.replace(", hidden: true", "")})
    seen = [ask(heat, "POST", "/drafts/outline", one) for one in (draft, unhidden)]
    assert "arlin" not in str([seen, ask(heat, "GET", "/stacks/main/source")])
    plan = ask(heat, "POST", "/drafts/plan", draft)
    assert plan["changes"] == plan["parameter_changes"] == []


@pytest.mark.parametrize("part", [None, "parameters", "parameter_defaults"])
def test_a_stored_secret_is_not_unhidden(hotseat, heat, part):
    hotseat.cloud(hosts(racks=3))
    secret = {"password": "marlin"}
    heat.create(DOCUMENT, **({"environment": {part: secret}} if part else {"parameters": secret}))
    draft = draft_of(heat, {draft_of(heat)["template"]: SHOP.replace(", hidden: true", "")})
    refused = ask(heat, "POST", "/drafts/plan", draft)
    assert "'password' is no longer hidden" in refused["errors"][0]["message"]
    draft["parameters"] = {"password": "typed"}
    typed = ask(heat, "POST", "/drafts/plan", draft)
    assert typed["status"] == ("invalid" if part else "placed")
    alone = ask(heat, "POST", "/drafts/plan", draft | {"environments": []})
    assert alone["status"] == "placed"
    assert "marlin" not in str([refused, typed, alone])


def test_a_list_with_a_comma_in_an_item_is_shown_and_typed_as_json(heat):
    declared = {"names": {"type": "comma_delimited_list", "default": ["a", "b,c"]}}
    heat.create({"parameters": declared, "outputs": {"all": {"value": {"get_param": "names"}}}})
    [field] = ask(heat, "POST", "/drafts/outline", draft_of(heat))["parameters"]
    assert field["default"] == '["a", "b,c"]'
    for text, items in (('["a", "b,d"]', ["a", "b,d"]), ("a,b", ["a", "b"])):
        plan = ask(heat, "POST", "/drafts/plan", draft_of(heat, parameters={"names": text}))
        assert plan["outputs"] == {"all": items}


def test_only_a_member_of_the_project_reads_the_source_and_secret_outputs(hotseat, as_user):
    hotseat.cloud(hosts(racks=3))
    member = as_user("ann.a.member")
    stack = member.create(DOCUMENT).rpartition("/")[2]
    assert ask(member, "GET", f"/stacks/{stack}/outputs")["outputs"]["password"] == "swordfish"
    for token, status in (("rob.a.reader", 403), ("bob.b.admin", 403), ("bob.b.member", 404)):
        for part in ("source", "outputs"):
            ask(as_user(token), "GET", f"/stacks/{stack}/{part}", status=status)
        draft = draft_of(member, stack=stack)
        ask(as_user(token), "POST", "/drafts/outline", draft, 403 if "rob" in token else 404)


def test_each_user_has_one_key_for_drafts_in_each_project(as_user):
    tokens = ("ann.a.member", "ann.a.admin", "ann.b.member", "bob.a.member")
    keys = [ask(as_user(token), "GET", "/drafts/key")["key"] for token in tokens]
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3


def test_a_path_is_served_only_by_the_file_of_that_path(hotseat, heat):
    on_disk = str(hotseat.folder / hotseat.write("private", "words"))
    outputs = "outputs: {a: {value: [{get_file: web/setup.sh}, {get_file: %s}]}}"
    files = encoded({"main.yaml": HEADER + outputs % on_disk, "setup.sh": "true"})
    draft = {"stack": "main", "template": "main.yaml", "files": files}
    assert set(ask(heat, "POST", "/drafts/outline", draft)["missing"]) == {"web/setup.sh", on_disk}
    assert len(ask(heat, "POST", "/drafts/plan", draft)["errors"]) == 2


def test_an_outline_gives_each_parameter_as_it_would_be_typed(heat):
    declared = {
        "names": {"type": "comma_delimited_list", "default": ["a", "b"]},
        "data": {"type": "json", "default": {"a": True}},
        "size": {"type": "number", "constraints": [{"allowed_values": [1, 2]}]},
    }
    groups = [{"label": "First", "parameters": ["size"]}]
    heat.create({"parameters": declared, "parameter_groups": groups}, parameters={"size": 2})
    fields = ask(heat, "POST", "/drafts/outline", draft_of(heat))["parameters"]
    keys = ("name", "group", "choices", "kept", "default")
    assert [[one[key] for key in keys] for one in fields] == [
        ["size", "First", ["1", "2"], "2", None],
        ["names", None, [], None, "a,b"],
        ["data", None, [], None, '{"a": true}'],
    ]


def test_a_file_that_is_sent_again_by_heats_route_wins_over_the_stored_one(hotseat, heat):
    template = VERSION | {"outputs": {"text": {"value": {"get_file": "parts/note"}}}}
    path = heat.create(template, files={"note": "old"})
    heat.ask("PATCH", path, {"files": {"note": "new"}}, 202)
    eventually(lambda: heat.get(path)["stack"]["stack_status"] == "UPDATE_COMPLETE")
    assert heat.outputs(path) == {"text": "new"}
