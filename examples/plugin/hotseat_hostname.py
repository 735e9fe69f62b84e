import re

from hotseat import STRING, Attribute, Property, ResourceType, is_known


class Hostname(ResourceType):
    """Makes any text a valid host name."""

    name = "Example::Hostname"
    properties = {"text": Property(STRING, "Any text.", required=True, updatable=True)}
    attributes = {"value": Attribute("The host name.", changes_with=("text",))}

    def predict(self, properties):
        if not is_known(properties["text"]):
            return {}
        return {"value": "-".join(re.findall("[a-z0-9]+", properties["text"].lower()))}
