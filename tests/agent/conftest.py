import pytest
from support.model import ScriptedModel
from support.web import leave_django_as_found, web  # noqa: F401


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model
