"""The marks that tests may carry, and the settings that make Hypothesis repeatable."""

import pytest
from hypothesis import HealthCheck, settings
from prerequisites import FULL

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300 if FULL else 40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a real GPU")
    config.addinivalue_line("markers", "large: spans billions of elements; slow under a sanitizer")
    config.addinivalue_line("markers", "xdist_group(name): runs on one worker with its group")


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in its own hook
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("large"):  # one at a time, so that they fit in a GPU's memory
            item.add_marker(pytest.mark.xdist_group("large"))
