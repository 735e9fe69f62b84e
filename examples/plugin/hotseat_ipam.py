from hotseat import MAP, STRING, Attribute, CloudResource, Kind, KindSpec, Property

IPAM = KindSpec("neutron", "/ipams", "ipam", extension="ipam", token_in="name")


class Ipam(CloudResource):
    """How a vendor's network hands out addresses."""

    name = "Example::Ipam"
    kind = Kind("example_ipam")
    properties = {
        "name": Property(STRING, updatable=True),
        "management": Property(MAP, "The method, and its options.", updatable=True),
    }
    attributes = {"name": Attribute("Its name.")}
    fields = {"name": "name", "management": "mgmt"}
