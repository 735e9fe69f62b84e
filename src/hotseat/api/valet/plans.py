"""Plans and placements. They name hosts, so they are for admins."""

from typing import Any

from starlette.responses import Response

from hotseat.api.errors import BadRequest, NotFound, TooLarge
from hotseat.api.http.request import Call
from hotseat.api.http.routing import Access, Routes, reply
from hotseat.engine.stacks.bookings import Bookings
from hotseat.plan.rules.seats import Seat
from hotseat.store.model import Stack

routes = Routes("/valet/v1")
_SERVER = "OS::Nova::Server"
_LATER = "known later"
"""Stands for the image, which a server must have and which is not looked up."""
_ASSIGNMENTS = ("ATT::Valet::GroupAssignment", "OS::Valet::GroupAssignment")


@routes.on("POST", "/plans", access=Access.ADMIN)
def create_plan(call: Call) -> Response:
    given = call.required("resources", dict)
    for key, resource in given.items():
        if not isinstance(resource, dict) or not isinstance(resource.get("properties", {}), dict):
            raise BadRequest(f"the resource {key} must be an object, and so must its properties")
    everywhere = call.optional("locations", list) if len(given) == 1 else None
    resources = {
        key: _server(resource, resource.get("locations") or everywhere)
        if resource["type"] == _SERVER
        else _assignment(resource, given)
        for key, resource in given.items()
        if _is_placed(resource)
    }
    resources[_LATER] = {"type": "OS::Heat::TestResource"}
    names = {key: str(given[key].get("name", key)) for key in given}
    key, name = call.required("stack_id", str), call.required("plan_name", str)
    bookings = Bookings(call.workspace)
    if bookings.count() >= (most := call.service.settings.limits.stacks_per_project):
        raise TooLarge(f"a project may have at most {most:,} plans")
    booking = bookings.make(call.service.settings.cloud, key, name, resources, names)
    return reply({"plan": _plan(bookings, booking)}, 201)


def _is_placed(resource: dict[str, Any]) -> bool:
    return resource.get("type") in (_SERVER, *_ASSIGNMENTS)


def _server(resource: dict[str, Any], locations: Any) -> dict[str, Any]:
    """Only what bears on placement is read. Its image and networks are Nova's concern."""
    given = resource.get("properties", {})
    metadata = given.get("metadata")
    properties = {
        "flavor": None if given.get("flavor") is None else str(given["flavor"]),
        "image": {"get_attr": [_LATER, "output"]},
        "availability_zone": str(given.get("availability_zone") or "").partition(":")[0] or None,
        "metadata": {"valet": metadata["valet"]}
        if isinstance(metadata, dict) and "valet" in metadata
        else None,
        "scheduler_hints": {"locations": locations} if locations else None,
    }
    return {"type": _SERVER, "properties": properties}


def _assignment(resource: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    properties = resource.get("properties", {})
    members = properties.get("resources")
    if not isinstance(members, list) or not all(isinstance(m, str) and m in given for m in members):
        raise BadRequest("an assignment's resources must be ids from the same request")
    references = [{"get_resource": member} for member in members if _is_placed(given[member])]
    return {"type": resource["type"], "properties": properties | {"resources": references}}


def _plan(bookings: Bookings, booking: Stack) -> dict[str, Any]:
    placements = {
        key: {"name": bookings.name_of(booking, key), "location": seat.host}
        for key, seat in bookings.seats(booking).items()
    }
    return {
        "id": booking.id,
        "name": booking.description,
        "stack_id": booking.name,
        "placements": placements,
    }


def _booking(call: Call) -> tuple[Bookings, Stack]:
    bookings = Bookings(call.workspace)
    for booking in bookings.all():
        if call.path["plan"] in (booking.id, booking.name):
            return bookings, booking
    raise NotFound(f"there is no plan {call.path['plan']}")


@routes.on("GET", "/plans", access=Access.ADMIN)
def list_plans(call: Call) -> dict[str, Any]:
    bookings = Bookings(call.workspace)
    return {"plans": [_plan(bookings, booking) for booking in bookings.all()]}


@routes.on("GET", "/plans/{plan}", access=Access.ADMIN)
def show_plan(call: Call) -> dict[str, Any]:
    return {"plan": _plan(*_booking(call))}


@routes.on("PUT", "/plans/{plan}", access=Access.ADMIN)
def migrate(call: Call) -> Response:
    bookings, booking = _booking(call)
    if call.required("action", str) != "migrate":
        raise BadRequest("the only action on a plan is migrate")
    # A server that has been booted may be named by Nova's id for it.
    by_server = {seat.server_id: key for key, seat in bookings.seats(booking).items()}
    moving = [by_server.get(key, key) for key in call.strings("resources", required=True)]
    bookings.place_again(booking, moving, never=call.strings("excluded_hosts", required=True))
    return reply({"plan": _plan(bookings, booking)}, 201)


@routes.on("DELETE", "/plans/{plan}", access=Access.ADMIN)
def delete_plan(call: Call) -> None:
    bookings, booking = _booking(call)
    bookings.delete(booking)


def _placement(bookings: Bookings, booking: Stack, seat: Seat) -> dict[str, Any]:
    return {
        "id": seat.address,
        "orchestration_id": seat.address,
        "name": bookings.name_of(booking, seat.address),
        "plan_id": booking.id,
        "location": seat.host,
        "resource_id": seat.server_id,
        "reserved": seat.server_id is not None,
    }


def _seat(call: Call) -> tuple[Bookings, Stack, Seat]:
    bookings = Bookings(call.workspace)
    for booking in reversed(bookings.all()):
        for seat in bookings.seats(booking).values():
            if call.path["placement"] in (seat.address, seat.server_id):
                return bookings, booking, seat
    raise NotFound(f"there is no placement {call.path['placement']}")


@routes.on("GET", "/placements", access=Access.ADMIN)
def list_placements(call: Call) -> dict[str, Any]:
    bookings = Bookings(call.workspace)
    held = ((one, seat) for one in bookings.all() for seat in bookings.seats(one).values())
    return {"placements": [_placement(bookings, booking, seat) for booking, seat in held]}


@routes.on("GET", "/placements/{placement}", access=Access.ADMIN)
def show_placement(call: Call) -> dict[str, Any]:
    return {"placement": _placement(*_seat(call))}


@routes.on("POST", "/placements/{placement}", access=Access.ADMIN)
def confirm_placement(call: Call) -> Response:
    bookings, booking, seat = _seat(call)
    if call.optional("action", str) not in (None, "reserve", "replan"):
        raise BadRequest("the action must be reserve or replan")
    server_id = call.optional("resource_id", str)
    bookings.place_again(
        booking, [seat.address], only=call.strings("locations", required=True), server_id=server_id
    )
    placed = bookings.seats(booking)[seat.address]
    return reply({"placement": _placement(bookings, booking, placed)}, 201)


@routes.on("DELETE", "/placements/{placement}", access=Access.ADMIN)
def delete_placement(call: Call) -> None:
    bookings, booking, seat = _seat(call)
    bookings.drop(booking, seat.address)
