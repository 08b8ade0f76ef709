"""CMake builds for Apple's three SDKs. zig compiles the host's code, and a script plays xcrun."""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import prerequisites
from harness.metal_tools import HEADERS, ROOT, SDKS, metal_cpp, zig
from harness.rocm import llvm_tool

pytestmark = pytest.mark.xdist_group("metal_cross_builds")

TARGETS = {
    "macosx": "aarch64-macos.14.0",
    "iphoneos": "aarch64-ios.17.0",
    "iphonesimulator": "aarch64-ios.17.0-simulator",
}
SYSROOTS = {
    "macosx": "MacOSX.sdk",
    "iphoneos": "iPhoneOS.sdk",
    "iphonesimulator": "iPhoneSimulator.sdk",
}
SYSTEM_FLAGS = {
    "macosx": ["-mmacosx-version-min=14.0"],
    "iphoneos": ["-mios-version-min=17.0"],
    "iphonesimulator": ["-target", "air64-apple-ios17.0-simulator"],
}
MACH_O_ARM64 = bytes.fromhex("cffaedfe0c000001")

# To link, zig would spend minutes building libc++, where a Mac has its own.
COMPILER = """#!/bin/sh
case " $* " in *" -c "* | *" -E "*) exec {} "$@" ;; *" -bundle "*) exec {} "$@" ;; esac
exit 1
"""
FRAMEWORKS = ["Metal", "Foundation", "CoreGraphics"]
STUB = """--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: {}
...
"""

XCRUN = f"""#!{sys.executable} -S
import json, pathlib, sys
arguments = sys.argv[1:]
if "--version" in arguments:
    sys.exit(print("Apple metal version 32023.155\\nTarget: air64"))
with open(pathlib.Path(__file__).with_name("xcrun.log"), "a") as log:
    print(json.dumps(arguments), file=log)
source, _, product = map(pathlib.Path, arguments[-3:])
source.read_bytes()
product.write_text("MTLB of " + product.name)
"""

EXACT_OP = '''from kernelwright_build import Tensor, op


@op("T[...] -> T[...]", dtypes=("f32", "f64"), fidelity="exact")
def twice(x: Tensor) -> Tensor:
    """Twice x."""
    return x + x
'''


@dataclass
class Build:
    folder: Path
    configured: subprocess.CompletedProcess

    @property
    def said(self):
        return " ".join((self.configured.stdout + self.configured.stderr).split())

    def objects(self, *modules):
        """Compiles these modules, and links nothing."""
        assert self.configured.returncode == 0, self.said
        ninja = ["ninja", "-C", self.folder / "build"]
        listed = subprocess.check_output([*ninja, "-t", "targets", "all"], text=True)
        names = re.findall(
            rf"^CMakeFiles/sample_(?:{'|'.join(modules)})\w*\.dir/.*\.o", listed, re.M
        )
        done = subprocess.run([*ninja, "-j1", *names], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        assert "warning:" not in done.stdout
        return {Path(name).name: (self.folder / "build" / name).read_bytes() for name in names}

    def xcrun_commands(self):
        lines = (self.folder / "bin" / "xcrun.log").read_text().splitlines()
        return [json.loads(line) for line in lines]


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def fill_sysroot(sysroot):
    """zig lists what libSystem exports. The other libraries are there, and export nothing."""
    system = (zig().parent / "lib" / "libc" / "darwin" / "libSystem.tbd").read_text()
    stubs = {"usr/lib/libSystem.tbd": system.replace("arm64e.x1", "arm64")}
    stubs["usr/lib/libc++.tbd"] = STUB.format("/usr/lib/libc++.1.dylib")
    for name in FRAMEWORKS:
        path = f"System/Library/Frameworks/{name}.framework/{name}"
        stubs[f"{path}.tbd"] = STUB.format(f"/{path}")
    for path, text in stubs.items():
        script(sysroot / path, text)


def configure(folder, sdk, *options, xcrun=XCRUN, **variables):
    """A package with a map op, a row op and an exact op."""
    darwin = zig().parent / "lib" / "libc" / "include" / "any-darwin-any"
    command = [zig(), "c++", "-target", TARGETS[sdk], "-idirafter", darwin]
    command += ["-isystem", HEADERS / "frameworks", "-Wno-nullability-completeness", "-O0", "-g0"]
    command += ["-fno-sanitize=undefined"]  # which zig turns on without optimisation
    linker = [llvm_tool("clang++"), "--target=arm64-apple-macos14.0", "-fuse-ld=lld"]
    commands = (shlex.join(map(str, words)) for words in (command, linker))
    compiler = script(folder / "bin" / "c++", COMPILER.format(*commands))
    script(folder / "bin" / "xcrun", xcrun)
    script(folder / "bin" / "install_name_tool", "#!/bin/sh\nexit 1")
    sysroot = folder / SYSROOTS[sdk]
    fill_sysroot(sysroot)

    (folder / "ops").mkdir(exist_ok=True)
    for path in (ROOT / "templates" / "ops").rglob("*"):
        if path.stem in ("copy", "softmax", "softmax_backward") and path.suffix in (".py", ".j2"):
            (folder / "ops" / path.name).write_text(path.read_text())
    (folder / "ops" / "twice.py").write_text(EXACT_OP)
    (folder / "ops" / "twice.j2").write_text(
        '{% extends "map.j2" %}{% block body %}return x + x;{% endblock %}'
    )
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.26)\nproject(sample LANGUAGES CXX)\n"
        f'include("{ROOT}/cmake/kernelwright-config.cmake")\nkernelwright_add_package(sample)\n'
    )
    settings = {
        "CMAKE_SYSTEM_NAME": "Darwin" if sdk == "macosx" else "iOS",
        "CMAKE_SYSTEM_PROCESSOR": "arm64",
        "CMAKE_OSX_SYSROOT": sysroot,
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "BOTH",
        "CMAKE_PROGRAM_PATH": folder / "bin",
        "Python_EXECUTABLE": sys.executable,
    }
    command = ["cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build"]
    command += [*(f"-D{name}={value}" for name, value in settings.items()), *options]
    environment = os.environ | variables
    metal_cpp()
    return Build(folder, subprocess.run(command, env=environment, capture_output=True, text=True))


@pytest.fixture(scope="module", params=SDKS)
def sdk(request):
    return request.param


@pytest.fixture(scope="module")
def build(sdk, tmp_path_factory):
    return configure(tmp_path_factory.mktemp(f"for {sdk} "), sdk)


def test_configuring_finds_metal_and_no_other_gpu(build, sdk):
    assert f"metal on {sdk} (Apple metal version 32023.155)" in build.said
    assert "cuda off" in build.said
    assert "hip off" in build.said


def test_the_extension_compiles_with_its_images_inside(build, sdk):
    if sdk == "iphonesimulator" and not prerequisites.FULL:
        pytest.skip("a full run compiles this for the simulator too")
    objects = build.objects("metal")
    assert len(objects) == len(list((ROOT / "csrc" / "metal").glob("*.cpp"))) + 1
    assert all(code.startswith(MACH_O_ARM64) for code in objects.values())
    assert b"MTLB of softmax.metallib" in objects["sample_metal.cpp.o"]


def test_the_core_and_the_cpu_backend_compile(build, sdk):
    if sdk != "macosx" and not prerequisites.FULL:
        pytest.skip("a full run compiles these for the other two systems too")
    objects = build.objects("core", "op_table", "cpu")
    assert {"module.cpp.o", "op_table.cpp.o", "softmax.cpp.o"} <= objects.keys()
    assert all(code.startswith(MACH_O_ARM64) for code in objects.values())


@pytest.mark.parametrize("op", ["softmax", "twice"])
def test_xcrun_gets_a_pinned_system_and_no_fast_math(build, sdk, op):
    ninja = ["ninja", "-C", build.folder / "build", f"images/sample_metal/{op}.metallib"]
    subprocess.run(ninja, check=True, capture_output=True)
    source = str(build.folder / "build" / "generated" / "sample" / "metal" / f"{op}.metal")
    image = build.folder / "build" / "images" / "sample_metal" / op
    metal = ["-sdk", sdk, "metal", *SYSTEM_FLAGS[sdk]]
    flags = [
        "-x",
        "metal",
        "-std=metal3.1",
        "-fno-fast-math",
        "-Wno-unused",
        "-fno-strict-aliasing",
    ]
    flags += ["-DKW_NO_MATRICES"] * (sdk != "macosx")
    flags += ["-DKW_NO_SHUFFLES"] * (sdk == "iphonesimulator") + ["-ffp-contract=off"] * (
        op == "twice"
    )
    assert [
        command for command in build.xcrun_commands() if command[-1].startswith(f"{image}.")
    ] == [
        [*metal, *flags, "-c", source, "-o", f"{image}.air"],
        [*metal, f"{image}.air", "-o", f"{image}.metallib"],
    ]


def test_the_link_names_apples_frameworks(build):
    listing = ["ninja", "-C", build.folder / "build", "-t", "commands", "sample_metal"]
    link = subprocess.check_output(listing, text=True).splitlines()[-1]
    assert re.findall(r"-framework (\w+)", link) == FRAMEWORKS


# What a Mac has and the stubs lack: Python, libc++, and Objective-C with the frameworks.
ELSEWHERE = re.compile(
    r"__?Py\w+|__Z(N?K?St|T[ISV]N?(St|10__cxxabiv1)|TT|n[wa]|d[la])\w*|___(cxa_|gxx_|dynamic_cast)\w*"
    r"|_(objc_|sel_|class_|MTL|NS|kCF|CF)\w+"
)


@pytest.mark.parametrize("name", ["core", "cpu", "metal"])
def test_a_module_links_for_macos_and_lacks_only_what_a_mac_has(build, sdk, name):
    if sdk != "macosx":
        pytest.skip("zig has libSystem for macOS alone")
    done = subprocess.run(
        ["ninja", "-C", build.folder / "build", f"sample_{name}"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    (module,) = (build.folder / "build" / "modules" / "sample").glob(f"_{name}.*")
    assert module.read_bytes().startswith(MACH_O_ARM64)

    listing = subprocess.check_output([llvm_tool("llvm-nm"), "-m", "-g", module], text=True)
    assert re.findall(r"__text\) external (\S+)", listing) == [f"_PyInit__{name}"]
    assert "(from libSystem)" in listing
    unresolved = re.findall(r"(\S+) \(dynamically looked up\)", listing)
    assert any(symbol.startswith("_Py") for symbol in unresolved)
    assert [symbol for symbol in unresolved if not ELSEWHERE.fullmatch(symbol)] == []


def test_metal_cpps_licence_is_installed_with_the_package(build):
    installs = (build.folder / "build" / "cmake_install.cmake").read_text()
    (line,) = (line for line in installs.splitlines() if "metal-cpp.txt" in line)
    assert '/sample/licenses"' in line
    assert f'"{metal_cpp()}/LICENSE.txt"' in line


def test_metal_cpp_is_found_in_the_build_requirement_or_where_the_flag_says(tmp_path):
    unset = {"KERNELWRIGHT_METAL_CPP": ""}
    on = "-DKERNELWRIGHT_METAL=ON"
    assert "pip install mlx-metal" in configure(tmp_path, "macosx", on, **unset).said

    (tmp_path / "site" / "mlx" / "include").mkdir(parents=True)
    (tmp_path / "site" / "mlx" / "include" / "metal_cpp").symlink_to(metal_cpp())
    installed = configure(tmp_path, "macosx", PYTHONPATH=str(tmp_path / "site"), **unset)
    assert "metal on macosx" in installed.said

    named = configure(tmp_path, "macosx", f"-DKERNELWRIGHT_METAL_CPP={metal_cpp()}", **unset)
    assert "metal on macosx" in named.said
    wrong = configure(tmp_path, "macosx", f"-DKERNELWRIGHT_METAL_CPP={tmp_path}")
    assert "lacks Metal/Metal.hpp" in wrong.said


def test_without_the_metal_toolchain_the_reason_says_what_to_install(tmp_path):
    build = configure(tmp_path, "macosx", xcrun="#!/bin/sh\nexit 72")
    assert build.configured.returncode == 0
    assert re.search("metal off .* xcodebuild -downloadComponent", build.said.replace("`", ""))


@pytest.mark.parametrize(
    ("compiler", "chosen"),
    [
        ("/ios-simulator/clang++", "macosx"),
        ("arm64-apple-ios-clang++", "iphoneos"),
        ("arm64-apple-ios-simulator-clang++", "iphonesimulator"),
    ],
)
def test_a_compilers_name_alone_may_choose_the_sdk(tmp_path, compiler, chosen):
    """cibuildwheel tells CMake nothing else."""
    script(tmp_path / "xcrun", XCRUN)
    (tmp_path / "find.cmake").write_text(
        f'cmake_minimum_required(VERSION 3.26)\ninclude("{ROOT}/cmake/metal.cmake")\n'
        'kernelwright_find_metal()\nmessage("${KW_ARCHITECTURES}")\n'
    )
    options = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_PROGRAM_PATH={tmp_path}"]
    options += ["-DCMAKE_SYSTEM_NAME=Darwin", f"-DKERNELWRIGHT_METAL_CPP={metal_cpp()}"]
    command = ["cmake", *options, "-P", tmp_path / "find.cmake"]
    assert subprocess.run(command, capture_output=True, text=True).stderr.strip() == chosen
