"""What a person does on hotseat's pages, and sees there."""

from playwright.sync_api import expect


def press(page, name):
    """In the dialog, if one is open."""
    within = page.get_by_role("dialog") if page.get_by_role("dialog").count() else page
    within.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def status_becomes(page, text):
    expect(page.locator(".heading").get_by_role("status")).to_contain_text(text)


def excuse(page, *causes):
    """Chromium reports every refused request in the console, also those that a test wants."""
    page.complaints[:] = [said for said in page.complaints if not any(c in said for c in causes)]


def upload(page, label, *files):
    """Ends when the page has read them."""
    with page.expect_file_chooser() as asked:
        press(page, label)
    with page.expect_response("**/drafts/outline"):
        asked.value.set_files(files)


def editor(page):
    return page.locator(".editor textarea")


def file_row(page, path):
    return page.locator(".files li").filter(has=page.get_by_text(path, exact=True))


def sign_in(page, user, password):
    page.get_by_label("User name").fill(user)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")
