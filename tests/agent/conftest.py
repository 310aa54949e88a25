import pytest
from support.model import ScriptedModel


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model
