import pytest

from support.scripted_openstack import ScriptedOpenStack


@pytest.fixture
def remote():
    scripted = ScriptedOpenStack()
    yield scripted
    scripted.close()
