import pytest

from support.heat_api import HeatApi
from support.keystone import behind_keystone
from support.service import serving


@pytest.fixture
def heat(hotseat):
    """As the operator of a service that wants its own token."""
    with serving(hotseat.home) as client:
        yield HeatApi(client)


@pytest.fixture
def as_user(hotseat):
    """Gives Heat's API as `USER.PROJECT.ROLE`, behind a Keystone."""
    with behind_keystone(hotseat.home) as (client, keystone):

        def heat(token):
            return HeatApi(client.with_token(token), token.split(".")[1])

        heat.keystone = keystone
        yield heat
