import json

import pytest
from support.runners import BEHAVIOURS, behaviour_names

CASES = [
    pytest.param(file, name, id=f"{file}: {name}") for file in BEHAVIOURS for name in behaviour_names(file)
]


@pytest.mark.parametrize(("file", "name"), CASES)
def test_behaviour(runner, file, name):
    result = runner.observe(file, name)
    # As text, because Python holds True equal to 1.
    observed, expected = (json.dumps(result.get(key), sort_keys=True) for key in ("observed", "expected"))
    assert observed == expected
