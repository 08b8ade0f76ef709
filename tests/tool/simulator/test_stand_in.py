"""A built package is copied with the simulator as a backend, and is itself left without it."""

import importlib.util
from pathlib import Path

import pytest
from harness import prerequisites
from kernelwright_build import simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.errors import AuthorError

pytestmark = pytest.mark.xdist_group("sim")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path: path.read_bytes() for path in files}


def test_native_cuda_is_checked_with_its_own_plan(blocks):
    forward, reverse = blocks.check("cuda", blocks.ops["native_double"])
    assert forward.passed and reverse.passed, f"{forward}\n{reverse}"


def test_a_plan_that_disagrees_with_its_kernel_is_reported(blocks):
    forward, _ = blocks.check("cuda", blocks.ops["wrong_arguments"])
    assert "4 bytes as argument 4, and its plan passes a value of 8" in str(forward)


def test_the_built_package_is_left_as_it_was(blocks):
    before = contents(blocks.folder)
    blocks.simulate("cuda", [blocks.ops["native_double"]])
    with pytest.raises(AuthorError, match="would replace this folder"):
        simulator.simulate_package(blocks.folder, [], BACKENDS["cuda"], blocks.folder.parent)
    assert contents(blocks.folder) == before


def test_a_process_that_cannot_start_fails_every_check(blocks):
    op = blocks.ops["native_double"]
    outcomes = simulator.check_simulated("absent", [(op, op.declaration.dtypes[0])], "cuda", {})
    assert ["No module named 'absent'" in outcome.crash for outcome in outcomes] == [True, True]


@pytest.mark.parametrize(
    ("backend", "warp", "message"),
    [("cpu", None, "is for GPU backends"), ("cuda", 64, "have 32 lanes, not 64")],
)
def test_a_device_that_does_not_exist_is_refused(blocks, tmp_path, backend, warp, message):
    with pytest.raises(AuthorError, match=message):
        simulator.simulate_package(blocks.folder, [], BACKENDS[backend], tmp_path, warp=warp)
    assert not list(tmp_path.iterdir())


def test_the_library_s_wheel_holds_neither_the_simulator_nor_a_fake():
    library = importlib.util.find_spec("kernelwright")
    if library is None:
        prerequisites.missing("kernelwright is not installed")
    files = contents(Path(library.origin).parent)
    assert any(path.suffix == ".so" for path in files)
    assert not [path for path, data in files.items() if b"kw_sim_" in data or b"kw_fake_" in data]
