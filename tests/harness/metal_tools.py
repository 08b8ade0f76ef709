"""What the tests of Metal need on a machine that is not Apple's."""

import importlib.util
import os
from pathlib import Path

from harness import prerequisites
from kernelwright_build import simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.render.sources import Source
from kernelwright_build.simulator.dialects.metal import find_clang

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "tests" / "fakes" / "objc"
SDKS = ("macosx", "iphoneos", "iphonesimulator")


def clang():
    return find_clang() or prerequisites.missing("clang is not installed")


def metal_cpp():
    folder = Path(os.environ.get("KERNELWRIGHT_METAL_CPP", ""))
    if not (folder / "Metal" / "Metal.hpp").is_file():
        prerequisites.missing("KERNELWRIGHT_METAL_CPP names no metal-cpp: see .ci/setup/metal.sh")
    return folder


def zig():
    package = importlib.util.find_spec("ziglang")
    if package is None:
        prerequisites.missing("ziglang is not installed")
    return Path(package.origin).parent / "zig"


def native_metal(text, **target):
    """The simulator's library of a source that stands alone, whose first line is `text`'s."""
    clang()
    source = f'#include <metal_stdlib>\nusing namespace metal;\n#line 1 "native.metal"\n{text}'
    return simulator.compile_source(Source(source, []), BACKENDS["metal"], **target)
