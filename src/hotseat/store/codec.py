"""The stored forms, spelt out field by field, so that renaming a field in code changes no row.

A body says its `form`. One that does not was written by 0.1.0, and is form 1.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from hashlib import blake2b
from typing import Any, ParamSpec, TypeVar

from hotseat.address import Address
from hotseat.clouds.interface import Label
from hotseat.clouds.kinds import Kind, bears_token
from hotseat.diagnostics import Location
from hotseat.inventory.profile import Profile
from hotseat.placement.model import Level, Origin
from hotseat.placement.numa.plain import claim_from, guest_from
from hotseat.plan.consent import Consent
from hotseat.plan.goal import Goal
from hotseat.plan.rules.seats import GroupRule, Membership, NamedGroup, Restriction, Role, Seat
from hotseat.resources.record import MAIN, Part, Record, State, Verb
from hotseat.resources.registry import find_type
from hotseat.resources.seating import Policy
from hotseat.resources.signals.offers import server_of
from hotseat.store.encryption import Cipher
from hotseat.store.model import Options, Stack, StoreError
from hotseat.store.operation import Operation, Scaling

P = ParamSpec("P")
T = TypeVar("T")

dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

FORM = 2
GOAL = ("template", "files", "environments", "parameters", "inherited", "by_admin")
OPTIONS = (
    *("rollback", "timeout_minutes", "assume_signals", "run_servers"),
    *("objective", "time_limit", "tags"),
)
_OPERATION = ("id", "verb", "state", "is_undoable", "rolls_back", "abandons")
_GROUP = (
    *("id", "project_id", "name", "policy", "level"),
    *("description", "projects", "stack_id", "by_admin"),
)
_HANDED_OVER: Mapping[str, str] = {
    Kind.SERVER: "networks",
    Kind.PORT: "fixed_ips",
    Kind.FLOATING_IP: "port_id",
}
_LABEL = ("stack_name", "stack_id", "token", "address", "part")
_RESTRICTION = ("reason", "zone", "only", "never")
_PROFILE = (
    *("extra_specs", "image", "flavor_name", "project_id"),
    *("default_zone", "volume_zones", "segments", "needs_cells", "flavor_label"),
)
_PLAIN = Profile()
_STACK_DETAILS = (
    "description",
    "parameters",
    "hidden_parameters",
    "outputs",
    "output_errors",
    "hidden_outputs",
    "notes",
)
_STACK_COLUMNS = (
    *("id", "name", "owner", "cloud", "site", "project_id"),
    *("created_at", "updated_at", "deleted_at"),
    *("epoch", "revision", "runner", "heartbeat", "cancel"),
)


def fields_of(thing: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(thing, name) for name in names}


def _reader(read: Callable[P, T]) -> Callable[P, T]:
    """A row with a field that is unknown here is refused: writing it back would lose the field."""

    @wraps(read)
    def checked(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return read(*arguments, **named)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            kind = read.__name__.removesuffix("_from")
            raise StoreError(
                f"a {kind} in the store is damaged, or was written by a newer hotseat ({error})"
            ) from None

    return checked


def storable(message: str) -> str:
    """A cloud or a guest may send NUL, or half a surrogate pair, which no text column holds."""
    return message.replace("\0", "").encode(errors="replace").decode()


def _body_of(text: str, cipher: Cipher) -> tuple[int, dict[str, Any]]:
    body = json.loads(cipher.decrypt(text))
    if (form := body.pop("form", 1)) > FORM:
        raise ValueError(f"its form is {form}")
    return form, body


def _refuse_rest(body: Mapping[str, Any]) -> None:
    if body:
        raise ValueError(f"it has the unknown field {min(body)!r}")


def digest(text: str) -> str:
    """For an index on what a user wrote, which may be secret, long or hold NUL."""
    return blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def record_row(record: Record, cipher: Cipher) -> dict[str, object]:
    body = {
        "form": FORM,
        "token": record.token,
        "address": record.address,
        "type": record.type,
        "properties": record.properties,
        "verb": record.verb,
        "state": record.state,
        "secrets": record.secrets,
        "attempted": record.attempted,
        "deletion_policy": record.deletion_policy,
    }
    unless_empty = {
        "physical_id": record.physical_id,
        "attributes": record.attributes,
        "data": record.data,
        "parts": {name: _part_list(part) for name, part in record.parts.items()},
        "reason": record.reason,
        "written_type": record.written_type,
        "metadata": record.metadata,
        "needs": record.needs,
        "hidden": record.hidden,
        "external": record.external,
        "other_region": record.region,
        "host": record.host,
        "hook": record.hook,
        "retired": record.retired,
        "released": record.released,
        "failed_check": record.failed_check,
        "made_in": record.made_in,
        "created_at": record.created_at,
        "updated_at": record.updated_at,
    }
    body |= {name: value for name, value in unless_empty.items() if value}
    server_id, resource_type = server_of(record), find_type(record.type)
    return {
        "token": record.token,
        "address": record.address,
        "server": digest(server_id) if server_id else None,
        "may_be_watched": resource_type is not None and resource_type.is_watched,
        "body": cipher.encrypt(dumps(body)),
    }


@_reader
def record_from(text: str, cipher: Cipher) -> Record:
    form, body = _body_of(text, cipher)
    take = body.pop
    take("region", None)  # Earlier releases noted the name, though it always meant the stack's own.
    record = Record(
        token=take("token"),
        address=Address(take("address")),
        type=take("type"),
        properties=take("properties"),
        verb=Verb(take("verb", "CREATE")),
        state=State(take("state", "IN_PROGRESS")),
        secrets=take("secrets", None),
        attempted=take("attempted", None),
        deletion_policy=take("deletion_policy", "Delete"),
        physical_id=take("physical_id", None),
        attributes=take("attributes", {}),
        data=take("data", {}),
        parts={name: _part_from(*part) for name, part in take("parts", {}).items()},
        reason=take("reason", ""),
        written_type=take("written_type", ""),
        metadata=take("metadata", {}),
        needs=list(map(Address, take("needs", ()))),
        hidden=take("hidden", []),
        external=take("external", False),
        region=take("other_region", None),
        host=take("host", None),
        hook=take("hook", None),
        retired=take("retired", False),
        released=take("released", ()),
        failed_check=take("failed_check", False),
        made_in=take("made_in", ""),
        created_at=take("created_at", 0.0),
        updated_at=take("updated_at", None),
    )
    _refuse_rest(body)
    if form == 1:
        _upgrade_record(record)
    return record


def _part_list(part: Part) -> tuple[Any, ...]:
    label = part.label and [getattr(part.label, name) for name in _LABEL]
    return part.kind, part.token, part.id, part.spec, label


def _part_from(kind: str, token: str, object_id: str | None, spec: Any, label: Any = None) -> Part:
    return Part(
        kind, token, object_id, spec, label and Label(**dict(zip(_LABEL, label, strict=True)))
    )


def _upgrade_record(record: Record) -> None:
    """Form 1 left out facts on which it depends whether an object may be deleted."""
    for name, part in list(record.parts.items()):
        shown = record.attributes.get("show") or {}
        if part.kind == Kind.KEYPAIR and part.id and shown.get("user_id"):
            part.id = f"{shown['name']}/{shown['user_id']}"
        # It kept the intent of a refused creation, by which another's object could be found.
        if record.failed and part.id is None and not bears_token(Kind(part.kind), part.spec or {}):
            del record.parts[name]
    if record.released:  # It said only that there had been a hand-over.
        kind = record.parts[MAIN].kind if MAIN in record.parts else Kind.SERVER
        record.released = [_HANDED_OVER[kind]]
    of_check = record.reason == "it is missing from the cloud" or " in status " in record.reason
    record.failed_check = record.failed and record.verb is Verb.CHECK and of_check


def consent_text(consent: Consent) -> str:
    return dumps({n: sorted(getattr(consent, n)) for n in ("delete", "forget", "interrupt")})


@_reader
def consent_from(text: str) -> Consent:
    return Consent(**{name: frozenset(tokens) for name, tokens in json.loads(text).items()})


def stack_row(stack: Stack, cipher: Cipher) -> dict[str, Any]:
    """The status has columns of its own only so that it can be queried."""
    details = {name: getattr(stack, name) for name in _STACK_DETAILS}
    details |= {
        "form": FORM,
        "options": fields_of(stack.options, OPTIONS),
        "operation": _operation_body(stack.operation),
    }
    return {name: getattr(stack, name) for name in _STACK_COLUMNS} | {
        "verb": stack.verb,
        "state": stack.state,
        "reason": storable(stack.reason),
        "live_name": None if stack.deleted_at else stack.name,
        "is_idle": bool(stack.deleted_at),
        "details": cipher.encrypt(dumps(details)),
    }


@_reader
def stack_from(row: Mapping[Any, Any], cipher: Cipher) -> Stack:
    form, details = _body_of(row["details"], cipher)
    details["options"] = Options(**details["options"])
    if form > 1:
        details["operation"] = _operation_from(**details["operation"])
    else:
        status = row["verb"], row["state"], row["reason"]
        details["operation"] = _operation_behind(*status, details.pop("scaling"))
    return Stack(**{name: row[name] for name in _STACK_COLUMNS}, **details)


def _operation_body(operation: Operation) -> dict[str, Any]:
    scaling, before = operation.scaling, operation.before
    reasons = fields_of(operation, ("failure", "remark", "rollback_failure"))
    return {
        **fields_of(operation, _OPERATION),
        **{name: storable(text) for name, text in reasons.items()},
        "scaling": scaling and fields_of(scaling, ("address", "size", "cooldown", "only_adds")),
        "before": before and _operation_body(before),
    }


def _operation_from(verb: str, state: str, scaling: Any, before: Any, **rest: Any) -> Operation:
    return Operation(
        Verb(verb),
        State(state),
        scaling=scaling and Scaling(**scaling),
        before=before and _operation_from(**before),
        **rest,
    )


def _operation_behind(verb: str, state: str, reason: str, scaling: Any = None) -> Operation:
    """0.1.0 stored only a status, and with a scaling the status to return to."""
    if scaling:
        return _operation_behind(*scaling.pop("resting")).then_scale(Scaling(**scaling))
    if verb == Verb.ROLLBACK:
        return Operation(Verb.UPDATE, State(state), failure=reason, rolls_back=True)
    if state != State.FAILED:
        return Operation(Verb(verb), State(state), remark=reason)
    # Only this wording says that the next scaling is to clear the failure.
    before = Operation(Verb.UPDATE).complete() if reason.startswith("scaling failed: ") else None
    return Operation(Verb(verb), before=before).fail(reason)


def goal_text(goal: Goal, cipher: Cipher) -> str:
    return cipher.encrypt(dumps({"form": FORM, **fields_of(goal, GOAL)}))


@_reader
def goal_from(text: str, cipher: Cipher) -> Goal:
    return Goal(**_body_of(text, cipher)[1])


def seat_text(seat: Seat, cipher: Cipher) -> str:
    profile = None if seat.profile in (None, _PLAIN) else fields_of(seat.profile, _PROFILE)
    text = dumps(
        {
            "form": FORM,
            "address": seat.address,
            "demand": seat.demand,
            "origin": _origin_list(seat.origin),
            "host": seat.host,
            "server_id": seat.server_id,
            "role": seat.role,
            "hold": (seat.holds_for, seat.step),
            "memberships": [(m.member, *_rule_list(m.group_rule)) for m in seat.memberships],
            "restrictions": [fields_of(one, _RESTRICTION) for one in seat.restrictions],
            "profile": profile,
            "cells": (seat.guest, seat.claim),
        }
    )
    # Every plan reads all seats, so only those that quote a template are encrypted.
    quotes = (
        profile
        or seat.guest
        or seat.restrictions
        or any(m.group_rule.name for m in seat.memberships)
    )
    return cipher.encrypt(text) if quotes else text


@_reader
def seat_from(stack_id: str, token: str, text: str, cipher: Cipher) -> Seat:
    form, body = _body_of(text, cipher)
    if form == 1:
        body |= {"cells": (None, None)} | _role_in(token) | _profile_among(body["restrictions"])
    return Seat(
        token,
        stack_id,
        Address(body["address"]),
        body["demand"],
        _origin_from(*body["origin"]),
        body["host"],
        tuple(
            Membership(_rule_from(*group_rule), member)
            for member, *group_rule in body["memberships"]
        ),
        tuple(Restriction(**_as_tuples(restriction)) for restriction in body["restrictions"]),
        server_id=body["server_id"],
        role=Role(body["role"]),
        holds_for=body["hold"][0],
        step=body["hold"][1],
        profile=Profile(**_as_tuples(body["profile"])) if body["profile"] else _PLAIN,
        guest=body["cells"][0] and guest_from(body["cells"][0]),
        claim=body["cells"][1] and claim_from(body["cells"][1]),
    )


def _role_in(token: str) -> dict[str, Any]:
    """0.1.0 wrote a seat's role, and what a hold is for, into its token."""
    match token.split(":"):
        case ["hold", step, _, server]:
            return {"role": Role.HOLD, "hold": (server, int(step))}
    return {"role": Role.BOOKING if token.startswith("booked:") else Role.SERVER, "hold": (None, 0)}


def _profile_among(restrictions: list[dict[str, Any]]) -> dict[str, Any]:
    """0.1.0 kept a flavor's extra specs as one of a seat's restrictions."""
    profile, others = None, []
    for restriction in restrictions:
        if specs := restriction.pop("extra_specs"):
            label = restriction["reason"].removeprefix("the extra_specs of ")
            profile = {"extra_specs": specs, "flavor_label": label}
        else:
            others.append(restriction)
    return {"profile": profile, "restrictions": others}


def _origin_list(origin: Origin) -> tuple[str, str | None, int]:
    at = origin.location
    return origin.address, at.file if at else None, at.line if at else 0


def _origin_from(address: str, file: str | None, line: int) -> Origin:
    return Origin(address, Location(file, line) if file else None)


def _rule_list(group_rule: GroupRule) -> tuple[Any, ...]:
    rule = (
        group_rule.key,
        group_rule.policy,
        group_rule.level,
        group_rule.limit,
        group_rule.name,
        group_rule.by_nova,
    )
    return *rule, _origin_list(group_rule.origin)


def _rule_from(
    key: str, policy: str | None, level: str, limit: int, name: str, by_nova: bool, origin: Any
) -> GroupRule:
    known = Policy(policy) if policy else None
    return GroupRule(key, known, Level(level), limit, name, by_nova, _origin_from(*origin))


def _as_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_tuples(item) for name, item in value.items()}
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def group_row(site: str, group: NamedGroup) -> dict[str, Any]:
    columns = {name: getattr(group, name) for name in ("id", "project_id", "name", "stack_id")}
    return columns | {"site": site, "body": dumps(fields_of(group, _GROUP))}


@_reader
def group_from(text: str) -> NamedGroup:
    body = json.loads(text)
    typed = {"policy": Policy(body["policy"]), "level": Level(body["level"])}
    return NamedGroup(**body | typed | {"projects": tuple(body["projects"])})
