"""Domains and projects."""

from hotseat.clouds.kinds import Kind
from hotseat.resources.base import Properties
from hotseat.resources.cloud_resource import CloudResource, same
from hotseat.resources.shorthand import CHANGEABLE_TEXT, ENABLED, naming
from hotseat.template.schema import LIST, STRING, Attribute, Property

IN_A_DOMAIN = {
    "name": CHANGEABLE_TEXT,
    "domain": naming(Kind.DOMAIN, "It cannot change.", default="default", updatable=True),
    "description": Property(STRING, default="", updatable=True),
}
FIELDS = same("name", "description") | {"domain": "domain_id"}


class Domain(CloudResource):
    """A space of projects, users and groups. It is deleted only once it is empty."""

    name = "OS::Keystone::Domain"
    kind = Kind.DOMAIN
    properties = {"name": CHANGEABLE_TEXT, "description": CHANGEABLE_TEXT, "enabled": ENABLED}
    fields = same(*properties)


class InDomain(CloudResource):
    references = {"domain": Kind.DOMAIN}

    def refusal(self, name: str, old: Properties, new: Properties) -> str | None:
        return "Keystone moves nothing to another domain" if name == "domain" else None


class Project(InDomain):
    """An owner of servers, networks and the rest."""

    name = "OS::Keystone::Project"
    kind = Kind.PROJECT
    properties = IN_A_DOMAIN | {
        "enabled": ENABLED,
        "parent": naming(Kind.PROJECT),
        "tags": Property(LIST, default=[], updatable=True),
    }
    attributes = dict.fromkeys(
        ("name", "parent_id", "domain_id", "enabled", "is_domain"), Attribute()
    )
    fields = FIELDS | same("enabled", "tags") | {"parent": "parent_id"}
    references = {**InDomain.references, "parent": Kind.PROJECT}
