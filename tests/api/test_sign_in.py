"""Getting a token from Keystone through the service."""

import logging
from contextlib import suppress

import pytest

from hotseat.api.auth.guesses import MINUTES, PER_ACCOUNT, PER_CLIENT, Guesses
from hotseat.api.errors import TooOften, Unauthorized

PATH = "/hotseat/v1/sign-in"


@pytest.fixture
def sign_in(as_user):
    anybody = as_user("ann.a.member").client.with_token(None)
    return lambda status=200, **body: anybody.ask("POST", PATH, body, status)


def test_a_password_leads_to_a_choice_of_project_and_is_not_logged(hotseat, sign_in, caplog):
    caplog.set_level(logging.DEBUG)
    first = sign_in(password={"user": "ann", "password": "swordfish"})
    assert (first["project"], [one["name"] for one in first["projects"]]) == (None, ["a", "b"])
    assert sign_in(token=first["token"], project="b")["token"] == "ann.b.member"
    assert "swordfish" not in caplog.text


def test_an_application_credential_has_its_own_project(sign_in):
    assert sign_in(application_credential={"id": "ann.b.member", "secret": "s"})["project"] == "b"
    sign_in(400, token="ann.a.member", password={"user": "ann", "password": "swordfish"})


def test_without_keystone_nobody_is_asked(heat):
    assert heat.client.ask("GET", PATH) == {"keystone": False}
    heat.client.ask("POST", PATH, {"token": "any"}, 400)


def test_guesses_soon_stop_reaching_keystone(as_user, sign_in):
    for _ in range(PER_ACCOUNT):
        sign_in(password={"user": "ann", "password": "right"})
        sign_in(401, password={"user": "ann", "password": "wrong"})
    sign_in(429, password={"user": " ANN", "password": "right"})
    for number in range(PER_CLIENT - PER_ACCOUNT):
        sign_in(401, application_credential={"id": str(number), "secret": "wrong"})
    sign_in(429, password={"user": "bob", "password": "wrong"})
    assert as_user.keystone.attempts == PER_ACCOUNT + PER_CLIENT


def test_guesses_count_while_they_are_made_and_are_forgotten_in_time():
    now = 0
    guesses = Guesses(lambda: now)
    for client in range(PER_ACCOUNT - 1):
        with suppress(Unauthorized), guesses.counting(str(client), "ann"):
            raise Unauthorized("wrong")
    with guesses.counting("one", "ann"):
        with pytest.raises(TooOften), guesses.counting("another", "ann"):
            pass
        now = 60 * MINUTES
        with guesses.counting("another", "ann"):
            pass
