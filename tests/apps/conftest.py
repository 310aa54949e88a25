from contextlib import ExitStack
from functools import lru_cache

import pytest


@pytest.fixture(scope="module")
def start():
    """Starts the app that a test asks for, and stops the one before it."""
    with ExitStack() as stack:

        @lru_cache(maxsize=1)
        def start(kind):
            stack.close()
            return stack.enter_context(kind.running())

        yield start
