import pytest
from support.runners import BEHAVIOURS, behaviour_names

CASES = [
    pytest.param(file, name, id=f"{file}: {name}") for file in BEHAVIOURS for name in behaviour_names(file)
]


@pytest.mark.parametrize(("file", "name"), CASES)
def test_behaviour(runner, file, name):
    result = runner.observe(file, name)
    assert result["observed"] == result["expected"]
