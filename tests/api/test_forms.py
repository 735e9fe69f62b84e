"""Horizon fills a form from /validate, and sends back the text of each field."""

from support.heat_api import VERSION

LIST = {"type": "comma_delimited_list"}
PARAMETERS = {
    "listed": LIST | {"default": "a,b"},
    "empty": LIST | {"default": ""},
    "given": LIST,
    "settings": {"type": "json"},
    "password": {"type": "string", "hidden": True, "default": "default-secret"},
}
ENVIRONMENT = {"parameters": {"given": "c,d", "settings": '{"a": 1}', "password": "given-secret"}}


def test_a_form_that_is_sent_back_untouched_changes_no_value(heat):
    outputs = {name: {"value": {"get_param": name}} for name in PARAMETERS}
    template = VERSION | {"parameters": PARAMETERS, "outputs": outputs}
    described = heat.ask("POST", "/validate", {"template": template, "environment": ENVIRONMENT})
    form = {
        n: str(one.get("Value", one.get("Default"))) for n, one in described["Parameters"].items()
    }
    assert heat.outputs(heat.create(template, parameters=form)) == {
        "listed": ["a", "b"],
        "empty": [],
        "given": ["c", "d"],
        "settings": {"a": 1},
        "password": "given-secret",
    }


def test_a_cloudformation_list_default_stays_text_too(heat):
    template = {"HeatTemplateFormatVersion": "2012-12-12"}
    template["Parameters"] = {"Zones": {"Type": "CommaDelimitedList", "Default": "a,b"}}
    described = heat.ask("POST", "/validate", {"template": template})
    assert described["Parameters"]["Zones"]["Default"] == "a,b"
