"""The library with the real Metal extension in it, on the fake Objective-C runtime."""

import hashlib
import importlib.util
import json
import os
import platform
import shutil
import sys
import sysconfig
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

from fakes.driver import BUILDS, FakeDriver, library_ops
from harness import prerequisites
from harness.metal_tools import HEADERS, ROOT, clang, metal_cpp
from kernelwright_build.build.package import MANIFEST
from kernelwright_build.simulator import toolchain

SOURCES = ROOT / "csrc" / "metal"
SETTINGS = {
    "macosx": {},
    "iphoneos": {"KW_FAKE_IOS": "1", "KW_FAKE_SYSTEM": "17", "KW_FAKE_FAMILY": "6"},
    "iphonesimulator": {"KW_FAKE_IOS": "1", "KW_FAKE_SYSTEM": "17", "KW_FAKE_FAMILY": "2"},
}
# What differs in the simulator, which has no shuffles and half the threadgroup memory, is in these.
WITHOUT_SHUFFLES = ("copy", "softmax", "sum", "attention", "nonbonded")


@cache
def fake_system(sdk, edit=None):
    """`edit` is a pair of texts: the extension is built with one in place of the other."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        prerequisites.missing("the fake Objective-C runtime is for Linux on x86-64")
    installed = importlib.util.find_spec("kernelwright")
    if installed is None:
        prerequisites.missing("kernelwright is not installed")
    clang(), metal_cpp()
    driver = _runtime(warp=1 if sdk == "iphonesimulator" else None)

    site = BUILDS / f"metal-on-{sdk}{'-edited' * bool(edit)}"
    package = site / "kernelwright"
    shutil.rmtree(site, ignore_errors=True)
    others = shutil.ignore_patterns("_cuda.*", "_hip.*")
    shutil.copytree(Path(installed.origin).parent, package, ignore=others)
    shutil.copy(_extension(driver, sdk, edit), package / "runtime" / "_metal.so")
    manifest = json.loads((package / MANIFEST).read_text())
    for name in ("cuda", "hip"):
        manifest["backends"][name].update(compiled=False, platforms=["another"])
    manifest["backends"]["metal"].update(compiled=True, architectures=[sdk])
    (package / MANIFEST).write_text(json.dumps(manifest))

    path = {"PYTHONPATH": f"{site}{os.pathsep}{driver.environment['PYTHONPATH']}"}
    return replace(driver, environment=driver.environment | path | SETTINGS[sdk])


@cache
def _runtime(warp):
    ops = library_ops("metal", always=("add", "exp", "sum"))
    if warp == 1 and not prerequisites.FULL:
        ops = [op for op in ops if op.name in WITHOUT_SHUFFLES]
    flags = [f"-I{HEADERS / 'system'}", f"-DHEADERS_{_digest(HEADERS)}"]
    return FakeDriver.build("metal", "objc.cpp", "libobjc.so", ops, warp=warp, flags=flags)


def _extension(driver, sdk, edit):
    # metal-cpp's definitions come with its first inclusion.
    sources = sorted(SOURCES.glob("*.cpp"), key=lambda path: path.name != "metal_cpp.cpp")
    text = "".join(path.read_text() for path in sources)
    if edit:
        assert text.count(edit[0]) == 1
        text = text.replace(*edit)
    rows = ""
    for op in driver.ops:
        text += f'const char image_of_{op.name}[] = "MTLB{op.name}";\n'
        image, checksum = f"image_of_{op.name}", zlib.crc32(f"MTLB{op.name}".encode())
        rows += f'{{"{op.name}", "{sdk}", {image}, std::end({image}) - 1, {checksum}}},'
    text += f"const kw::Image kw::kImages[] = {{{rows} {{}}}};\n"
    text += f"// {_digest(SOURCES)} {_digest(HEADERS)}\n"

    system = "__MAC_OS_X_VERSION_MIN_REQUIRED=140000"
    if sdk != "macosx":
        system = "__IPHONE_OS_VERSION_MIN_REQUIRED=170000"
    folders = [
        metal_cpp(),
        HEADERS / "system",
        HEADERS / "frameworks",
        sysconfig.get_path("include"),
    ]
    flags = [*toolchain.HOST_FLAGS, "-fblocks", f"-D{system}", f'-DKW_METAL_SDK="{sdk}"']
    flags += [f"-isystem{folder}" for folder in folders]
    unit = toolchain.compile_object(text, flags, compiler=[clang()])
    runtime = Path(driver.environment["KW_FAKE_LIBRARY"])
    return toolchain.link_library(
        "_metal.so", [unit], [f"-L{runtime.parent}", f"-l:{runtime.name}"]
    )


def _digest(folder):
    texts = (path.read_bytes() for path in sorted(folder.rglob("*.h")))
    return hashlib.sha256(b"".join(texts)).hexdigest()
