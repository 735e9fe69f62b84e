"""What the tests of the browser's operations share."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"


def sign_in(page, client, view):
    page.goto(f"{client.url}/ui#token={client.headers['X-Auth-Token']}")
    page.get_by_role("heading", name="Stacks", exact=True).wait_for()
    page.goto(f"{client.url}/ui#{view}")


def tray(page):
    return page.get_by_role("region", name="Operations")


def shows(within, *texts):
    for text in texts:
        expect(within).to_contain_text(text)
