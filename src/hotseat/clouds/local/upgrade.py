"""Gives each object its project, in a file from before projects were kept apart."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence

from hotseat.clouds.kinds import Kind
from hotseat.clouds.local.bodies import (
    LISTED,
    LOST_HOST,
    OPERATOR,
    QUOTA,
    Body,
    is_listed,
    quota_scope,
)

_PARENTS = {
    Kind.PORT: "device_id",
    Kind.FLOATING_IP: "port_id",
    Kind.ROUTER_INTERFACE: "port_id",
    Kind.SECURITY_GROUP_RULE: "security_group_id",
    Kind.VOLUME_ATTACHMENT: "serverId",
    Kind.VOLUME_SNAPSHOT: "volume_id",
    Kind.VOLUME_BACKUP: "volume_id",
}
"""For an object that no stack is known to have made: the field that names what it goes with."""


def assign_projects(sql: sqlite3.Connection, made_by: Mapping[str, str]) -> None:
    """`made_by` has projects by token and by id, since most kinds did not record theirs."""
    rows = sql.execute("SELECT serial, kind, body FROM objects").fetchall()
    objects = [(Kind(kind), json.loads(text)) for _, kind, text in rows]
    used = Counter[tuple[str, str]]()
    for row, (_, body), project in zip(rows, objects, _projects(objects, made_by), strict=True):
        body["_project"] = project
        if body.get("fault", {}).get("message") == f"its host {body.get('host')} is lost":
            body["fault"] = LOST_HOST
        query = "UPDATE objects SET project = ?, body = ? WHERE serial = ?"
        sql.execute(query, (project, json.dumps(body), row[0]))
        for name, amount in body["_usage"].get(QUOTA, {}).items():
            used[quota_scope(project), name] += amount
    sql.execute("DELETE FROM tallies WHERE scope = ?", (QUOTA,))
    sql.executemany("INSERT INTO tallies VALUES (?, ?, ?)", [(*at, n) for at, n in used.items()])


def _projects(objects: Sequence[tuple[Kind, Body]], made_by: Mapping[str, str]) -> list[str]:
    made = {body["id"]: (kind, body) for kind, body in objects if "_given" not in body}
    attached = {b["volumeId"]: b["id"] for kind, b in objects if kind is Kind.VOLUME_ATTACHMENT}

    def project_of(kind: Kind, body: Body, seen: tuple[str, ...] = ()) -> str:
        token = body.get("_token")
        if token and (maker := made_by.get(token) or made_by.get(body["id"])):
            return maker
        own: str | None = body.get("tenant_id") or body.get("project_id")
        if token and own:
            return own
        parent = body.get(_PARENTS.get(kind, "")) or ""
        if kind is Kind.VOLUME and not is_listed(body):
            parent = attached.get(body["id"], "")
        # A port's device is whatever its maker said, and so may lead in a circle.
        if parent in made and parent not in seen:
            return project_of(*made[parent], (*seen, parent))
        return LISTED if is_listed(body) else own or made_by.get(parent, OPERATOR)

    return [project_of(kind, body) for kind, body in objects]
