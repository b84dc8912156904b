import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "recloop", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("recloop")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public logs, which are not ours to ship."""
    folder = os.environ.get("RECLOOP_TEST_DATA")
    if not folder:
        pytest.skip("RECLOOP_TEST_DATA does not name a folder of real logs")
    return Path(folder).resolve()
