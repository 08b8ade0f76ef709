"""The marks that tests may carry, and the settings that make Hypothesis repeatable."""

import gc
import sys
from pathlib import Path

import pytest
from harness.prerequisites import FULL, SANITIZED
from hypothesis import HealthCheck, settings

TESTS = Path(__file__).parent
# These test the tool, other packages, or one GPU's compiler and driver. All other tests run under
# the sanitizers, unless they are marked; fake drivers take the core through what only a GPU needs.
UNSANITIZED = (
    *("cmake", "docs", "release", "tool", "scripts/test_report.py"),
    *("csrc/hip", "csrc/metal", "csrc/cuda/test_declarations.py", "csrc/cpu/test_executor.py"),
    *("templates/dialects", "templates/skeletons", "templates/ops/test_hip_code_objects.py"),
)
# Packages that are built once, for the tests of several folders.
pytest_plugins = ["harness.blocks", "harness.stencils"]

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
    for mark in (
        "gpu: needs a real GPU",
        "large: spans billions of elements",
        "unsanitized(reason): is left out of `make test-sanitized`",
        "xdist_group(name): runs on one worker with its group",
    ):
        config.addinivalue_line("markers", mark)


@pytest.fixture(autouse=True)
def _whole_gpu(request):
    """A large test needs most of a GPU, so no library may have it in a cache before or after."""

    def empty_caches():
        if request.node.get_closest_marker("large") and request.node.get_closest_marker("gpu"):
            import kernelwright as kw

            gc.collect()
            if "torch" in sys.modules:
                sys.modules["torch"].cuda.empty_cache()
            kw.runtime.empty_cache()

    empty_caches()
    yield
    empty_caches()


def pytest_ignore_collect(collection_path):
    is_left_out = any(collection_path == TESTS / name for name in UNSANITIZED)
    return True if SANITIZED and is_left_out else None


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in its own hook
def pytest_collection_modifyitems(config, items):
    if SANITIZED:
        config.hook.pytest_deselected(items=[item for item in items if _is_unsanitized(item)])
        items[:] = [item for item in items if not _is_unsanitized(item)]

    # Of a test's group and its module's, xdist would make a third.
    for item, group in [(item, _group_of(item)) for item in items]:
        for node in item.listchain():
            node.own_markers[:] = [mark for mark in node.own_markers if mark.name != "xdist_group"]
        if group:
            item.add_marker(pytest.mark.xdist_group(group))


def _is_unsanitized(item):
    return any(map(item.get_closest_marker, ("unsanitized", "gpu")))


def _group_of(item):
    if item.get_closest_marker("large"):
        return "large"  # one at a time, so that they fit in a GPU's memory
    mark = item.get_closest_marker("xdist_group")
    return mark and mark.args[0]
