"""Using maps, dialogs and the cloud's tabs in a browser."""

from playwright.sync_api import expect

from support.accessibility import serious_violations

PHONE, DESK = {"width": 390, "height": 844}, {"width": 1280, "height": 720}
_CUT_OFF = """() => [...document.querySelectorAll("html, .scrolls, .dialog-body")]
    .filter((box) => box.scrollWidth > box.clientWidth)
    .map((box) => box.textContent.slice(0, 60))"""


def visit(page, view):
    page.goto(f"{page.url.partition('#')[0]}#/{view}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def on_map(page, label):
    return button(page.locator(".plot"), label)


def host_box(page, name):
    return page.locator(".host", has=page.get_by_title(name, exact=True))


def chosen(page):
    return page.locator(".panel h2")


def matches(page, text):
    """The names in the list that a search gives."""
    page.get_by_role("searchbox").fill(text)
    return page.locator(".matches .name").all_inner_texts()


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def is_usable(page):
    """Nothing is cut off on a phone, and axe finds nothing serious."""
    expect(page.locator(".loading")).to_have_count(0)
    page.set_viewport_size(PHONE)
    assert page.evaluate(_CUT_OFF) == []
    page.set_viewport_size(DESK)
    assert serious_violations(page) == []
