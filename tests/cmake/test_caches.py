"""Real compiler caches hold device code, and never put an old image in a module."""

import json
import shutil
import sys
import tempfile

import pytest
from harness import prerequisites
from harness.shell import run
from kernelwright_build import resources

# One backend's images in a module of their own, which spares the time to build a core.
PROJECT = """
cmake_minimum_required(VERSION 3.26)
project(trial LANGUAGES CXX)
find_package(kernelwright CONFIG REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
_kernelwright_choose(${BACKEND})
kernelwright_add_module(trial ${BACKEND} entry.cpp)
cmake_language(CALL kernelwright_build_${BACKEND} trial_${BACKEND} "${CMAKE_SOURCE_DIR}" fill
               "${KW_ARCHITECTURES}")
"""
ENTRY = '#include "core/images.h"\nextern "C" [[gnu::visibility("default")]] '
ENTRY += "const void* PyInit_trial() { return kw::kImages; }\n"
KERNEL = 'extern "C" __attribute__((global)) void fill(float* x) { *x = VALUE; }\n'
BACKENDS = {"cuda": ("nvcc", ".cu", "*.fatbin"), "hip": ("clang++-20", ".hip", "*.co")}


@pytest.fixture(params=["ccache", "sccache"])
def cache(request, monkeypatch):
    """The name of an empty cache. sccache gets a server of its own."""
    if not shutil.which(request.param):
        prerequisites.missing(f"{request.param} is not on the path")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path has to be short
        monkeypatch.setenv(f"{request.param.upper()}_DIR", folder)
        monkeypatch.setenv("SCCACHE_SERVER_UDS", f"{folder}/socket")
        if request.param == "sccache":
            run("sccache", "--start-server")
        yield request.param
        if request.param == "sccache":
            run("sccache", "--stop-server")


def device_hits(cache):
    if cache == "ccache":  # it never holds a source that has an .incbin
        counts = dict(line.split() for line in run(cache, "--print-stats").stdout.splitlines())
        return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])
    stats = json.loads(run(cache, "--show-stats", "--stats-format=json").stdout)["stats"]
    return sum(count for kind, count in stats["cache_hits"]["counts"].items() if kind != "C/C++")


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_image_is_cached_and_an_edit_reaches_the_module(cache, backend, tmp_path):
    compiler, suffix, pattern = BACKENDS[backend]
    if not shutil.which(compiler):
        prerequisites.missing(f"{compiler} is not on the path")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "entry.cpp").write_text(ENTRY)
    folder = tmp_path / "build"
    options = [f"-DCMAKE_{name}_COMPILER_LAUNCHER={cache}" for name in ("CXX", backend.upper())]
    options += [f"-Dkernelwright_DIR={resources.CMAKE}", f"-DPython_EXECUTABLE={sys.executable}"]
    options += [f"-DBACKEND={backend}", "-DCMAKE_HIP_ARCHITECTURES=gfx942"]

    def embedded_image(value):
        (tmp_path / f"fill{suffix}").write_text(KERNEL.replace("VALUE", value))
        if not folder.exists():
            run("cmake", "-GNinja", "-S", tmp_path, "-B", folder, *options)
        run("cmake", "--build", folder)
        image = next((folder / "images").rglob(pattern)).read_bytes()
        assert image in next((folder / "modules").rglob("*.so")).read_bytes()
        return image

    first = embedded_image("1")
    assert embedded_image("2") != first
    hits = device_hits(cache)
    assert embedded_image("1") == first
    assert device_hits(cache) > hits
