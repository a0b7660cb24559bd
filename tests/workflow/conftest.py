import pytest
from cohorts import simulate


@pytest.fixture
def small(tmp_path):
    return simulate(tmp_path / "data")
