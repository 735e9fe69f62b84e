"""Writing a stack in Chromium: its files, its parameters, and the plan that they give."""

import gzip

import pytest
from playwright.sync_api import expect

from support.accessibility import serious_violations
from support.heat_api import server
from support.map_views import keys
from support.pages import editor, excuse, file_row, follow, press, sees, status_becomes, upload
from support.shop import SHOP

pytestmark = pytest.mark.system


def reading(*paths):
    return {"outputs": {path: {"value": {"get_file": path}} for path in paths}}


def parameter(page, name):
    return page.get_by_label(name, exact=True)


def update(page, stack="main"):
    follow(page, stack)
    follow(page, "Update")


def build(page, status="Create complete"):
    press(page, "Plan")
    press(page, "Apply")
    status_becomes(page, status)


@pytest.fixture
def file(hotseat):
    return lambda name, content: hotseat.folder / hotseat.write(name, content)


def test_an_added_file_takes_the_place_of_the_stored_one(hotseat, service, page, file):
    outer = file("shop.yaml", {"resources": {"db": {"type": "parts/database.yaml"}}})
    inner = file("parts/database.yaml", {"resources": {"first": server()}})
    follow(page, "New stack")
    upload(page, "Upload template", outer)
    expect(file_row(page, "parts/database.yaml")).to_contain_text("Missing")
    upload(page, "Add files", inner)
    build(page)

    file("parts/database.yaml", {"resources": {"first": server(), "second": server()}})
    follow(page, "Update")
    upload(page, "Add files", inner, file("stray.sh", "true"))
    expect(file_row(page, "parts/database.yaml")).to_contain_text("From database.yaml")
    press(page, "Plan")
    expect(page.locator(".changes")).to_contain_text("db/second")
    sees(page, "Not used by this plan: stray.sh")
    assert serious_violations(page) == []


def test_files_of_one_name_each_serve_their_own_path(hotseat, service, page, file):
    template = file("shop/shop.yaml", reading("web/setup.sh", "db/setup.sh"))
    web, db = file("shop/web/setup.sh", "web"), file("shop/db/setup.sh", "db")
    follow(page, "New stack")
    upload(page, "Upload template", template)
    upload(page, "Add files", web)
    upload(page, "Add files", db)
    press(page, "Plan")
    sees(page, "say which path is meant: setup.sh, setup.sh")
    for path in ("web/setup.sh", "db/setup.sh"):
        page.get_by_label("Use setup.sh as").first.select_option(path)
    build(page)
    assert hotseat.json("show", "shop")["outputs"] == {"web/setup.sh": "web", "db/setup.sh": "db"}


def test_a_folder_keeps_its_paths(hotseat, service, page, file):
    file("shop/heat/shop.yaml", reading("setup.sh", "web/setup.sh", "../db/setup.sh"))
    for path in ("heat/setup.sh", "heat/web/setup.sh", "db/setup.sh", ".git/config"):
        file(f"shop/{path}", path)
    file("shop/README", "Too large to be sent. " * 300_000)
    follow(page, "New stack")
    upload(page, "Add folder", hotseat.folder / "shop")
    expect(file_row(page, "../db/setup.sh")).to_contain_text("From shop/db/setup.sh")
    sees(page, "1 file that nothing names")
    build(page)
    outputs = {"setup.sh": "heat/setup.sh", "web/setup.sh": "heat/web/setup.sh"}
    assert hotseat.json("show", "shop")["outputs"] == outputs | {"../db/setup.sh": "db/setup.sh"}

    file("shop/heat/web/setup.sh", "anew")
    follow(page, "Update")
    upload(page, "Add folder", hotseat.folder / "shop/heat/web")
    press(page, "Plan")
    expect(page.locator("ins")).to_have_text("+ anew")


def test_a_file_gives_what_it_gives_on_the_command_line(hotseat, service, page, file):
    contents = {"data.gz": gzip.compress(b"data"), "wide.txt": "wide".encode("utf-16")}
    contents |= {"marked.ps1": b"\xef\xbb\xbfone\r\ntwo\r\n", "empty": b""}
    for name, data in contents.items():
        (hotseat.folder / name).write_bytes(data)
    expected = hotseat.up(reading(*contents))["outputs"]
    follow(page, "New stack")
    upload(page, "Upload template", file("other.yaml", reading(*contents)))
    upload(page, "Add files", *(hotseat.folder / name for name in contents))
    build(page)
    assert hotseat.json("show", "other")["outputs"] == expected
    follow(page, "Update")
    press(page, "Plan")
    sees(page, "No changes")


def test_an_added_environment_counts_also_against_an_earlier_value(hotseat, service, page, file):
    hotseat.up(SHOP, "-P", "release=two")
    update(page)
    upload(page, "Add files", file("live.yaml", "parameters: {release: three}"))
    expect(file_row(page, "live.yaml")).to_contain_text("Environment")
    expect(parameter(page, "release")).to_have_value("three")
    press(page, "Plan")
    expect(page.locator(".changes ins")).to_have_text("+ three")


def test_an_update_begins_with_the_stack_as_it_is(hotseat, service, page):
    secret = hotseat.write("secret.yaml", "parameters: {password: marlin}")
    hotseat.up(SHOP, "-P", "release=2.0", "-e", secret)
    update(page)
    expect(editor(page)).to_have_value(SHOP)
    expect(parameter(page, "release")).to_have_value("2.0")
    expect(parameter(page, "password")).to_have_value("")
    expect(file_row(page, "secret.yaml")).to_contain_text("it holds a secret")
    parameter(page, "release").fill(" 2.0 \n")
    press(page, "Plan")
    sees(page, "No changes")
    press(page, "Reset release")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    press(page, "Plan")
    expect(page.locator(".changes ins")).to_have_text("+ one")
    press(page, "Apply…")
    assert serious_violations(page) == []


def test_a_creation_that_was_rolled_back_can_be_edited(hotseat, service, page):
    template = """
        parameters: {fails: {type: boolean, label: Break it}}
        resources: {one: {type: OS::Heat::TestResource, properties: {fail: {get_param: fails}}}}
    """
    hotseat.up(template, "-P", "fails=true", "--rollback", status=1)
    update(page)
    expect(editor(page)).to_have_value((hotseat.folder / "main.yaml").read_text())
    expect(page.get_by_label("Roll back")).to_be_checked()
    expect(parameter(page, "Break it")).to_have_value("true")
    parameter(page, "Break it").select_option("false")
    build(page, "Update complete")


def test_mistakes_stay_under_the_stacks_name_until_the_next_check(hotseat, service, page):
    hotseat.up(SHOP)
    update(page)
    editor(page).fill(SHOP.replace("flavor:", "flavour:"))
    press(page, "Plan")
    expect(page.locator(".offer h2")).to_have_text("Plan for main")
    press(page, "main.yaml:19")
    page.keyboard.type("          flavor: small")
    sees(page, "The draft has changed since this was checked")
    sees(page, "did you mean 'flavor'?")
    assert serious_violations(page) == []
    press(page, "Plan")
    sees(page, "No changes")


def test_the_name_follows_the_file_until_one_is_typed(service, page, file):
    shop, other = file("shop.yaml", SHOP), file("other.yaml", SHOP)
    name = page.get_by_label("Name", exact=True)
    follow(page, "New stack")
    upload(page, "Upload template", shop)
    upload(page, "Upload template", other)
    expect(name).to_have_value("other")
    name.fill("mine")
    upload(page, "Upload template", shop)
    expect(file_row(page, "shop.yaml")).to_be_visible()
    expect(name).to_have_value("mine")


def test_an_outdated_plan_is_made_again_with_one_click(hotseat, service, page):
    hotseat.up(SHOP)
    update(page)
    parameter(page, "release").fill("two")
    press(page, "Plan")
    press(page, "Apply…")
    hotseat.json("scale", "main", "web", "3")
    press(page, "Apply")
    sees(page, "has changed since this plan was made")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    press(page, "Plan again")
    press(page, "Apply…")
    press(page, "Apply")
    status_becomes(page, "Update complete")
    excuse(page, "409")


def test_a_draft_is_kept_but_no_secret_is_stored(hotseat, service, page, file):
    follow(page, "New stack")
    upload(page, "Upload template", file("shop.yaml", SHOP))
    parameter(page, "password").fill("marlin")
    parameter(page, "release").fill("two")
    page.go_back()
    follow(page, "New stack")
    expect(parameter(page, "password")).to_have_value("marlin")
    stored = page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert "hotseat.draft" in stored
    assert not any(word in stored for word in ("marlin", "swordfish", "shop.yaml"))

    page.reload()
    expect(editor(page)).to_have_value(SHOP)
    expect(parameter(page, "release")).to_have_value("two")
    expect(parameter(page, "password")).to_have_value("")
    press(page, "Plan")
    sees(page, "Not kept, and so not in this plan: password")
    press(page, "Discard draft")
    press(page, "Discard")
    expect(editor(page)).to_have_value("")
    assert "hotseat.draft" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_draft_follows_the_stack_where_it_was_not_edited_and_says_so(hotseat, service, page):
    hotseat.up(SHOP)
    update(page)
    parameter(page, "size").fill("3")
    hotseat.up(SHOP + "# Newer.\n", "-P", "release=two")
    press(page, "Plan")
    sees(page, "files have changed since this draft was begun")
    expect(editor(page)).to_have_value(SHOP + "# Newer.\n")
    expect(parameter(page, "release")).to_have_value("two")
    expect(parameter(page, "size")).to_have_value("3")


def test_a_restored_draft_follows_the_settings_that_were_not_edited(hotseat, service, page):
    hotseat.up(SHOP)
    update(page)
    with page.expect_response(lambda reply: '"size":"3"' in (reply.request.post_data or "")):
        parameter(page, "size").fill("3")
    theirs = hotseat.write("theirs.yaml", "parameters: {release: two}")
    other = hotseat.write("other.yaml", SHOP)
    hotseat.json(
        "up", other, "--stack=main", "-e", theirs, "--objective=pack", "--rollback", "--yes"
    )
    page.reload()
    expect(parameter(page, "size")).to_have_value("3")
    expect(parameter(page, "release")).to_have_value("two")
    expect(file_row(page, "other.yaml")).to_contain_text("Template")
    expect(page.get_by_label("Placement")).to_have_value("pack")
    expect(page.get_by_label("Roll back")).to_be_checked()


def test_a_draft_outlives_its_stack(hotseat, service, page, file):
    file("note", "stored")
    hotseat.up(SHOP + "  note: {value: {get_file: note}}\n", "-P", "release=two")
    update(page)
    parameter(page, "size").fill("3")
    hotseat.json("down", "main", "--yes")
    sees(page, "The stack was deleted")
    assert serious_violations(page) == []
    press(page, "Plan to create it anew")
    sees(page, "Fits")
    page.reload()
    press(page, "Plan to create it anew")
    press(page, "Apply")
    status_becomes(page, "Create complete")
    assert (
        hotseat.json("show", "main")["outputs"].items()
        >= {"note": "stored", "release": "two"}.items()
    )
    assert len(hotseat.objects("server")) == 3
    excuse(page, "404")


def test_the_folder_of_another_template_is_asked_about(service, page, file):
    file("app/app.yaml", reading("setup.sh", "only.sh"))
    file("app/setup.sh", "app")
    first = file("app/only.sh", "app").parent
    file("other/other.yaml", reading("setup.sh", "only.sh"))
    second = file("other/setup.sh", "other").parent
    follow(page, "New stack")
    upload(page, "Add folder", first)
    upload(page, "Add folder", second)
    press(page, "Use other/other.yaml")
    expect(file_row(page, "other.yaml")).to_contain_text("Template")
    expect(file_row(page, "setup.sh")).to_contain_text("From other/setup.sh")
    expect(file_row(page, "only.sh")).to_contain_text("Missing")


def test_an_empty_draft_takes_its_template_from_added_files(service, page, file):
    outer = file("shop.yaml", {"resources": {"db": {"type": "parts/database.yaml"}}})
    inner = file("parts/database.yaml", {"resources": {"first": server()}})
    follow(page, "New stack")
    upload(page, "Add files", inner, outer)
    expect(file_row(page, "shop.yaml")).to_contain_text("Template")
    expect(file_row(page, "parts/database.yaml")).to_contain_text("From database.yaml")


def test_lines_that_were_not_edited_keep_their_ends(hotseat, service, page):
    (hotseat.folder / "mixed").write_bytes(b"one\r\ntwo\n\nthree\r\nfour\n")
    hotseat.up(reading("mixed"))
    update(page)
    press(page, "mixed")
    keys(page, "x", "Backspace", "ArrowDown", "2", "End", "Enter", "n", "Control+End", "5")
    build(page, "Update complete")
    assert hotseat.json("show", "main")["outputs"] == {
        "mixed": "one\r\n2two\nn\n\nthree\r\nfour\n5"
    }


def test_a_draft_that_cannot_be_stored_says_so(service, page):
    page.evaluate("Storage.prototype.setItem = () => { throw new Error('full'); }; null")
    follow(page, "New stack")
    editor(page).fill(SHOP)
    sees(page, "This draft would not outlive a reload")
