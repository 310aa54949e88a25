"""A sample of the status matrix. `scripts/soak --matrix` runs all of it."""

import asyncio

import pytest
from support import status_matrix


@pytest.mark.parametrize("page", status_matrix.PAGES)
def test_every_status_is_true_by_the_servers_record(page):
    results = asyncio.run(status_matrix.run(status_matrix.sample(page)))
    assert len(results) == len(status_matrix.ANSWERS)
    assert [str(result) for result in results if result.fault] == []
