"""What each kind of guest is given to boot from."""

import json
from base64 import b64decode, b64encode
from email import message_from_string

import pytest

from hotseat.clouds.local.sandbox.user_data import BOOT, boot_files
from support.guests import boot_metadata, parts_of, user_data
from support.stacks import attr, ref, resource, scaling_group, server, stack

INIT = {"AWS::CloudFormation::Init": {"config": {}}}
METADATA_FILE = "/var/lib/heat-cfntools/cfn-init-data"


def vm(text, form="HEAT_CFNTOOLS", metadata=None, **more):
    given = server(name="vm", user_data_format=form, user_data=text, **more)
    return given | ({"metadata": metadata} if metadata else {})


def booted(hotseat, *given, **more):
    hotseat.up(stack(vm=vm(*given), **more))
    return user_data(hotseat, "vm")


def test_raw_user_data_is_the_text_or_the_config_that_it_names(hotseat):
    config = resource("OS::Heat::SoftwareConfig", config="echo é")
    assert booted(hotseat, ref("config"), "RAW", INIT, config=config) == "echo é"


@pytest.mark.parametrize(
    ("given", "subtype", "text"),
    [
        ("\n#!/bin/bash\necho é", "x-shellscript", "#!/bin/bash\necho é"),
        ("echo hi", "x-shellscript", "#!/bin/sh\necho hi"),
        ("#cloud-config\nruncmd: [<script>]", "cloud-config", "#cloud-config\nruncmd: [<script>]"),
        ("#cloud-config-archive\n[]", "plain", "#cloud-config-archive\n[]"),
    ],
)
def test_user_data_reaches_the_guest_in_a_form_that_runs(hotseat, given, subtype, text):
    assert parts_of(booted(hotseat, given))["cfn-userdata"] == (f"text/{subtype}", text)


@pytest.mark.parametrize("form", ["HEAT_CFNTOOLS", "SOFTWARE_CONFIG"])
@pytest.mark.parametrize(
    "script", ["rem cmd\r\necho hi\r\n", "<powershell>\nls\n</powershell>", "#ps1_sysnative\nls"]
)
def test_a_windows_script_is_unchanged_in_a_last_part_that_cloudbase_init_runs(
    hotseat, form, script
):
    *_, last = parts_of(booted(hotseat, script, form, INIT)).items()
    assert last == ("cfn-userdata", ("text/x-shellscript", script))


def test_the_cfn_tools_are_linked_into_opt_aws_before_the_script_runs(hotseat):
    kind, text = parts_of(booted(hotseat, "#!/bin/sh\n/opt/aws/bin/cfn-signal"))["cfn-links"]
    assert (kind, "cfn-create-aws-symlinks" in text) == ("text/cloud-boothook", True)


def test_the_parts_of_a_users_own_message_keep_their_headers_and_their_text(hotseat):
    own = (
        'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="b"\n\n'
        "--b\nContent-Type: text/cloud-config\nMerge-Type: list(append)\n\nfqdn: é\n--b--\n"
    )
    *_, last = message_from_string(booted(hotseat, own, "SOFTWARE_CONFIG")).get_payload()
    assert (last.get_content_type(), last["Merge-Type"]) == ("text/cloud-config", "list(append)")
    assert last.get_payload().isascii()
    assert last.get_payload(decode=True).decode() == "fqdn: é"


def test_an_agent_is_told_where_its_deployments_are(hotseat):
    template = stack({"agent": attr("vm", "os_collect_config")}, vm=vm("", "SOFTWARE_CONFIG"))
    settings = hotseat.up(template)["outputs"]["agent"]
    assert settings["request"]["metadata_url"].startswith("http://127.0.0.1:")
    assert boot_metadata(hotseat, "vm") == {"os-collect-config": settings, "deployments": []}


def test_the_sandbox_writes_the_metadata_and_runs_only_the_users_script(hotseat):
    files = boot_files(booted(hotseat, "#!/bin/sh\nmine", "HEAT_CFNTOOLS", INIT))
    boot = files.pop(BOOT)
    assert (METADATA_FILE in boot, "skipped" in boot) == (True, False)
    assert set(files.values()) == {"#!/bin/sh\nmine", json.dumps(INIT, separators=(",", ":"))}


class TestIgnition:
    @pytest.mark.parametrize(
        ("version", "extra"), [("3.2.0", {"overwrite": True}), ("2.2.0", {"filesystem": "root"})]
    )
    def test_a_config_stays_json_and_gains_the_agents_settings(self, hotseat, version, extra):
        own = {"path": "/etc/motd"}
        config = {
            "ignition": {"version": version},
            "storage": {"files": [own, {"path": METADATA_FILE}]},
        }
        given = json.loads(booted(hotseat, json.dumps(config), "SOFTWARE_CONFIG"))
        kept, added = given["storage"]["files"]
        assert (given["ignition"], kept) == (config["ignition"], own)
        assert added.items() >= {"path": METADATA_FILE, **extra}.items()
        metadata = json.loads(b64decode(added["contents"]["source"].removeprefix("data:;base64,")))
        assert "/signal/" in metadata["os-collect-config"]["request"]["metadata_url"]
        assert given["storage"]["links"][0]["target"] == METADATA_FILE

    def test_with_nothing_to_add_it_is_passed_as_it_is(self, hotseat):
        config = '{"ignition": {"version": "3.0.0"}}'
        assert booted(hotseat, config) == config

    @pytest.mark.parametrize(
        ("storage", "said"), [([1], "storage must be a map"), ({"files": 1}, "must be a list")]
    )
    def test_one_that_can_take_no_file_is_refused(self, hotseat, storage, said):
        config = json.dumps({"ignition": {"version": "3.0.0"}, "storage": storage})
        (error,) = hotseat.errors(stack(vm=vm(config, "SOFTWARE_CONFIG")))
        assert said in error


def init_of(size):
    return {"AWS::CloudFormation::Init": {"config": {"files": {"/a": {"content": "x" * size}}}}}


class TestNovasLimit:
    def test_metadata_is_embedded_once(self, hotseat):
        hotseat.up(stack(vm=vm("#!/bin/sh\ncfn-init", metadata=init_of(45_000))))
        assert boot_metadata(hotseat, "vm") == init_of(45_000)

    def test_the_plan_accepts_exactly_what_fits(self, hotseat):
        room = 65_535 // 4 * 3 - len(booted(hotseat, "#!/bin/sh", "HEAT_CFNTOOLS", init_of(0)))
        hotseat.json("down", "main", "--yes")
        over = stack(vm=vm("#!/bin/sh", metadata=init_of(room + 1)))
        (error,) = hotseat.plan(over, status=2)["errors"]
        assert error["message"] == (
            "with the resource's metadata, user_data comes to 65,536 bytes of base64, "
            "and Nova takes 65,535"
        )
        assert (
            '"user_data":'
            in (hotseat.folder / "main.yaml").read_text().split("\n")[error["line"] - 1]
        )
        fitting = booted(hotseat, "#!/bin/sh", "HEAT_CFNTOOLS", init_of(room))
        assert len(b64encode(fitting.encode())) == 65_532

    @pytest.mark.parametrize(
        "large",
        [
            vm("é" * 25_000, "RAW"),
            vm(ref("whole"), "RAW"),
            vm(ref("parts"), "SOFTWARE_CONFIG"),
            vm(attr("random", "value"), metadata=init_of(50_000) | {"late": ref("random")}),
            scaling_group(vm(ref("whole")), 0, most=1),
            resource("AWS::EC2::Instance", ImageId="cirros", InstanceType="small")
            | {"metadata": init_of(50_000)},
        ],
        ids=["text", "a config", "a multipart", "partly unknown", "an empty group", "EC2"],
    )
    def test_it_is_measured_wherever_it_comes_from(self, hotseat, large):
        parts = [{"config": ref("half")}, {"config": "y" * 25_000}, {"config": ref("random")}]
        template = stack(
            random=resource("OS::Heat::RandomString"),
            half=resource("OS::Heat::CloudConfig", cloud_config={"a": "x" * 25_000}),
            whole=resource("OS::Heat::SoftwareConfig", config="x" * 50_000),
            parts=resource("OS::Heat::MultipartMime", parts=parts),
            large=large,
        )
        (error,) = hotseat.errors(template)
        assert "and Nova takes 65,535" in error

    def test_a_script_that_fits_only_by_itself_is_sent_by_itself(self, hotseat):
        script = "#!/bin/sh\n".ljust(49_149, "#")
        assert booted(hotseat, script) == script

    def test_only_a_server_that_is_to_boot_is_measured(self, hotseat):
        def version(text, size):
            return stack(vm=vm(text, metadata=init_of(size), user_data_update_policy="REBUILD"))

        hotseat.up(version("#!1", 0))
        before = hotseat.ids()
        hotseat.up(version("#!1", 50_000))
        assert (hotseat.ids(), hotseat.changes(version("#!1", 50_000))) == (before, {})
        assert "Nova takes" in str(hotseat.plan(version("#!2", 50_000), status=2)["errors"])
