"""The embedded cloud's front door. Each call is one transaction."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from hotseat.clouds.checkup import Observation
from hotseat.clouds.interface import (
    Administration,
    Ambiguous,
    CloudError,
    CloudObject,
    CloudUsage,
    Conflict,
    Label,
    Labelled,
    Spec,
)
from hotseat.clouds.kinds import NAMESAKES, Kind
from hotseat.clouds.local.administration import (
    NO_HOLDS,
    LocalAdministration,
    change_hosts,
)
from hotseat.clouds.local.bodies import OPERATOR, Body, is_listed
from hotseat.clouds.local.database import MadeBy
from hotseat.clouds.local.guest import sandbox
from hotseat.clouds.local.handlers import UNSERVED, handler_type
from hotseat.clouds.local.labels import LABEL, label_of, labelled
from hotseat.clouds.local.ledger import Ledger
from hotseat.clouds.local.listing import stock
from hotseat.clouds.local.scheduler import claim_of
from hotseat.clouds.local.survey import take_survey
from hotseat.diagnostics import InvalidInput
from hotseat.inventory.model import Inventory

_REGIONS = "regions"
_REGION_NAME = re.compile(r"\w[\w.-]{0,99}")


class LocalCloud:
    """As one project sees it."""

    name = "local"
    site = "local"
    region: str | None = None
    calls_at_once = 1
    """Calls take turns at one file, so more threads would only wait."""
    poll_seconds = 0.05

    def __init__(self, folder: Path, project_id: str = OPERATOR, made_by: MadeBy = dict) -> None:
        self.folder = folder
        self.project_id = project_id
        self._ledger = Ledger(folder, project_id, made_by, handler_type)
        self._regions: dict[str, LocalCloud] = {}
        self._keystone = self

    def other_regions(self) -> Collection[str]:
        folder = self.folder / _REGIONS
        return sorted(one.name for one in folder.iterdir()) if folder.is_dir() else ()

    def in_region(self, name: str | None) -> "LocalCloud":
        if name is None:
            return self
        if name not in self._regions:
            if name not in self.other_regions():
                raise CloudError(f"the embedded cloud has no region {name!r}")
            cloud = LocalCloud(self.folder / _REGIONS / name, self.project_id)
            cloud.site, cloud.region, cloud._keystone = f"{self.site} {name}", name, self
            self._regions.setdefault(name, cloud)
        return self._regions[name]

    def add_region(self, name: str) -> "LocalCloud":
        """Each is a cloud in a folder of its own."""
        if not _REGION_NAME.fullmatch(name):
            message = f"{name!r} cannot be a region's name"
            raise InvalidInput.because(message, hint="use letters, digits, '_', '.' and '-'")
        for folder in (self.folder.parent, self.folder, self.folder / _REGIONS / name):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        return self.in_region(name)

    def borrows_a_field(self, kind: Kind) -> bool:
        return False

    def initialise(self, inventory: Inventory, latency: float) -> None:
        """Take a new inventory, and keep what stacks have made."""
        ledger = self._ledger
        with ledger.writing():
            made = (server for server in ledger.everyones(Kind.SERVER) if not is_listed(server))
            occupied = {server["host"] for server in made} - {None}
            if lost := sorted(occupied - {host.name for host in inventory.hosts}):
                more = f" and {len(lost) - 5} more" if len(lost) > 5 else ""
                raise Conflict(
                    f"servers stand on hosts that the new inventory lacks: "
                    f"{', '.join(lost[:5])}{more}"
                )
            ledger.configure(replace(inventory, servers=()), latency)
            stock(ledger, inventory)

    def fail_hosts(self, hosts: Collection[str]) -> list[str]:
        """Disable them, and break their servers, whose ids are given."""
        ledger = self._ledger
        with ledger.writing():
            change_hosts(ledger, hosts, enabled=False, failed=True)
            lost = [body for body in ledger.everyones(Kind.SERVER) if body["host"] in hosts]
            for body in lost:
                ledger.handler(Kind.SERVER).act(body, "lose_host", {})
                ledger.save(Kind.SERVER, body)
        return [body["id"] for body in lost]

    def inventory(self) -> Inventory:
        with self._ledger.reading():
            return self._ledger.estate.inventory

    def objects(self) -> list[dict[str, Any]]:
        """All that any project has made, oldest first; not what is listed or assumed."""
        with self._ledger.reading():
            return [
                {"kind": kind, "id": body["id"], "name": body.get("name") or ""}
                | ({"host": body["host"]} if kind == Kind.SERVER else {})
                for kind, body in self._ledger.everyones_made()
            ]

    def survey(self, singled_out: Collection[str] | None = None) -> CloudUsage:
        with self._ledger.reading():
            return take_survey(self._ledger, singled_out)

    def administration(self) -> Administration:
        return LocalAdministration(self, self._ledger)

    def lacks(self, feature: str) -> str | None:
        if feature == "run-servers" or feature.startswith("balancer:"):
            reason: str | None = (
                sandbox().lacks()
                if feature == "run-servers"
                else import_module(f"{__package__}.balancing").lacks(feature)
            )
            return reason
        if feature == "holds":
            return NO_HOLDS
        return f"the embedded cloud has no {feature} service" if feature in UNSERVED else None

    def examine(self) -> list[Observation]:
        from hotseat.clouds.local.checkup import examine

        return list(examine(self.lacks))

    def create(self, kind: Kind, spec: Spec, token: str, label: Label | None = None) -> CloudObject:
        ledger = self._ledger
        with ledger.writing():
            body = ledger.make(kind, {**_checked(spec), **({LABEL: label} if label else {})}, token)
            made = ledger.handler(kind).view(body)
        # A guest starts only after the commit, and may have failed to.
        return made | {"status": "ERROR", "fault": body["fault"]} if body.get("fault") else made

    def find(self, kind: Kind, spec: Spec, token: str) -> list[CloudObject]:
        with self._ledger.reading():
            return self._views(kind, self._ledger.bearing(kind, token))

    def settle(self, kind: Kind, spec: Spec, made: CloudObject) -> CloudObject:
        return made

    def label(self, kind: Kind, object_id: str, label: Label) -> None:
        ledger = self._ledger
        with ledger.writing():
            ledger.save(kind, ledger.need(kind, object_id) | {LABEL: label})

    def unlabel(self, kind: Kind, object_id: str, label: Label) -> None:
        ledger = self._ledger
        with ledger.writing():
            body = ledger.need(kind, object_id)
            if (found := label_of(body)) and found.stack_id == label.stack_id:
                ledger.save(kind, body | {LABEL: None})

    def labelled(self, kind: Kind, stack_name: str) -> list[Labelled]:
        with self._ledger.reading():
            return labelled(self._ledger, kind, stack_name)

    def read(self, kind: Kind, ids: Collection[str]) -> dict[str, CloudObject]:
        ledger = self._ledger
        with ledger.reading():
            handler = ledger.handler(kind)
            return {
                one: handler.view(body)
                for one in ids
                if (body := ledger.get(kind, one))
                and not (handler.names_its_id and body.get("assumed"))
            }

    def search(self, kind: Kind, filters: Spec) -> list[CloudObject]:
        ledger = self._ledger
        with ledger.reading():
            fields = (*ledger.handler(kind).linked, *kind.spec.references)
            linked = [filters[name] for name in fields if filters.get(name)]
            if linked:
                bodies = ledger.referrers(kind, linked[0])
            elif filters.get("name"):
                bodies = ledger.named(kind, filters["name"])
            else:
                bodies = ledger.all(kind)
            return [
                seen
                for seen in self._views(kind, bodies)
                if all(seen.get(name) == value for name, value in filters.items())
            ]

    def ports_of(self, server_ids: Collection[str]) -> list[CloudObject]:
        return [port for one in server_ids for port in self.search(Kind.PORT, {"device_id": one})]

    def resolve(self, kind: Kind, name_or_id: str) -> CloudObject:
        ledger = (self._keystone if kind.spec.service == "keystone" else self)._ledger
        with ledger.reading():
            handler = ledger.handler(kind)
            by_id = ledger.stored(kind, name_or_id)
            meant = [by_id] if by_id else ledger.named(kind, name_or_id)
            if len(meant) > 1:
                raise Ambiguous(f"{len(meant)} {handler.noun}s are named '{name_or_id}'")
            return handler.view(meant[0] if meant else ledger.need(kind, name_or_id))

    def update(self, kind: Kind, object_id: str, changes: Spec) -> CloudObject:
        ledger = self._ledger
        with ledger.writing():
            body = ledger.need(kind, object_id)
            ledger.update(kind, body, _checked(changes))
            return ledger.handler(kind).view(body)

    def act(self, kind: Kind, object_id: str, action: str, arguments: Spec) -> None:
        ledger = self._ledger
        with ledger.writing():
            body = ledger.need(kind, object_id)
            ledger.handler(kind).act(body, action, arguments)
            ledger.save(kind, body)

    def delete(self, kind: Kind, object_id: str) -> None:
        with self._ledger.writing():
            self._ledger.delete(kind, object_id)

    def cells_of(self, server_id: str) -> Sequence[int] | None:
        with self._ledger.reading():
            claim = claim_of(self._ledger.need(Kind.SERVER, server_id))
            return claim.cells if claim else None

    def failure_of(self, server_id: str, action: str) -> str | None:
        """What it accepts, it does."""
        return None

    def log(self, kind: Kind, object_id: str) -> str:
        with self._ledger.reading():
            return self._ledger.handler(kind).log(self._ledger.need(kind, object_id))

    def close(self) -> None:
        for region in self._regions.values():
            region.close()
        self._ledger.close()

    def _views(self, kind: Kind, bodies: list[Body]) -> list[CloudObject]:
        return list(map(self._ledger.handler(kind).view, bodies))


def _checked(fields: Spec) -> Spec:
    """A template can give any field through `value_specs`, but must not write the books' own."""
    for name in fields:
        if name == "assumed" or str(name).startswith("_"):
            raise CloudError(f"there is no field '{name}'")
    return {name: value for name, value in fields.items() if name != NAMESAKES}
