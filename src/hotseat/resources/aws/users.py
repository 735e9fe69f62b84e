"""The users and keys with which guests sign their calls to Heat's CloudFormation API.

hotseat gives each guest URLs of its own instead, so these are kept in their records alone.
"""

import secrets
from collections.abc import Iterable
from typing import Any

from hotseat.diagnostics import Severity
from hotseat.resources.base import Lookups, Properties, ResourceType
from hotseat.resources.shorthand import one_of
from hotseat.resources.step import Step
from hotseat.template.schema import INTEGER, LIST, MAP, STRING, Attribute, Finding, Property

_NO_USER = "no user of Keystone's is made"


class AccessPolicy(ResourceType):
    """Says what a user's keys may read in Heat's CloudFormation API, which hotseat lacks."""

    name = "OS::Heat::AccessPolicy"
    properties = {
        "AllowedResources": Property(
            LIST, required=True, ignored="an agent reads only its own server's metadata"
        )
    }


class User(ResourceType):
    """An owner for access keys. Nobody can sign in as it."""

    name = "AWS::IAM::User"
    properties = {
        "Path": Property(STRING, ignored=_NO_USER),
        **dict.fromkeys(("Groups", "Policies"), Property(LIST, ignored=_NO_USER)),
        "LoginProfile": Property(
            MAP, ignored=_NO_USER, keys={"Password": Property(STRING, secret=True)}
        ),
    }


class AccessKey(ResourceType):
    """A random key and secret, which open nothing."""

    name = "AWS::IAM::AccessKey"
    properties = {
        "UserName": Property(STRING, required=True),
        "Serial": Property(INTEGER, "A new one gives a new key."),
        "Status": Property(STRING, ignored=_NO_USER, constraints=one_of("Active", "Inactive")),
    }
    attributes = {"UserName": Attribute(), "SecretAccessKey": Attribute(secret=True)}

    def check(self, properties: Properties, lookups: Lookups) -> Iterable[Finding]:
        yield Finding(
            [],
            "this key opens nothing, since hotseat has no CloudFormation API",
            "cfn-init and cfn-signal need no key; in the place of cfn-hup, use a deployment",
            Severity.WARNING,
        )

    def predict(self, properties: Properties) -> dict[str, Any]:
        return {"UserName": properties["UserName"]}

    async def create(self, step: Step) -> None:
        made = {"SecretAccessKey": secrets.token_hex(16)}
        step.record.attributes = made | step.record.attributes | self.predict(step.properties)
