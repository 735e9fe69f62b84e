"""What axe-core finds wrong with a page as it stands."""

from axe_playwright_python.sync_playwright import Axe

# Preloading would fetch the style sheets, which a plan's page forbids.
_OPTIONS = {"resultTypes": ["violations"], "preload": False}


def serious_violations(page):
    """One line for each element with a serious or critical fault, in either theme."""
    found = []
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        found += [
            f"{theme}: {rule['id']} at {node['target'][0]}: {node['failureSummary']}"
            for rule in Axe().run(page, options=_OPTIONS).response["violations"]
            for node in rule["nodes"]
            if node["impact"] in ("serious", "critical")
        ]
    return found
