"""cmake/hip.cmake chooses targets, finds a compiler, and compiles as each op needs."""

import re
import subprocess
import sys

import pytest
from harness.code_objects import CMAKE, WAVES, compiled, configure
from harness.rocm import llvm_tool

KERNEL = 'extern "C" __attribute__((global)) void'


def choose(folder, wanted, *versions):
    """Runs the choice of targets on a machine whose driver lists devices of these versions."""
    for node, version in enumerate(versions):
        (folder / str(node)).mkdir()
        properties = f"simd_count 440\ngfx_target_version {version}\nvendor_id 4098\n"
        (folder / str(node) / "properties").write_text(properties)
    script = folder / "choose.cmake"
    script.write_text(
        'cmake_minimum_required(VERSION 3.26)\ninclude("${MODULE}")\n'
        '_kernelwright_hip_architectures("${WANTED}" "${NODES}" chosen)\nmessage("${chosen}")\n'
    )
    options = [f"-DMODULE={CMAKE / 'hip.cmake'}", f"-DWANTED={wanted}", f"-DNODES={folder}"]
    return subprocess.run(["cmake", *options, "-P", script], capture_output=True, text=True)


@pytest.fixture(autouse=True)
def _no_override(monkeypatch):
    monkeypatch.delenv("HSA_OVERRIDE_GFX_VERSION", raising=False)


@pytest.mark.parametrize(
    ("wanted", "versions", "chosen"),
    [
        ("", (), "gfx942;gfx1100"),
        ("", (0, 80003), "gfx942;gfx1100"),
        ("", (0, 90010, 90010, 120001), "gfx90a;gfx1201"),
        ("native", (0, 90500, 100300), "gfx950;gfx1030"),
        ("all", (110000,), ";".join(WAVES)),
        ("gfx11-generic;gfx1100", (), "gfx11-generic;gfx1100"),
        ("gfx90a:sramecc+:xnack-;gfx90a:xnack+;gfx1151-real", (110000,), "gfx90a;gfx1151"),
    ],
)
def test_targets_are_those_asked_for_or_present(tmp_path, wanted, versions, chosen):
    assert choose(tmp_path, wanted, *versions).stderr.strip() == chosen


@pytest.mark.parametrize(
    ("wanted", "versions", "overrides", "chosen"),
    [
        ("native", (0, 100301), {"": "10.3.0"}, "gfx1030"),
        ("", (), {"": "9.0.10"}, "gfx90a"),
        (
            "",
            (0, 110003, 100306, 120001),
            {"_1": "11.0.0", "_2": "10.3.0"},
            "gfx1100;gfx1030;gfx1201",
        ),
        ("", (*[0] * 9, 110003, 100306), {"": "11.0.0", "_10": "10.3.0"}, "gfx1100;gfx1030"),
        ("gfx942", (0, 100301), {"": "10.3.0"}, "gfx942"),
    ],
)
def test_native_is_what_the_runtime_is_told(
    tmp_path, monkeypatch, wanted, versions, overrides, chosen
):
    for node, version in overrides.items():
        monkeypatch.setenv(f"HSA_OVERRIDE_GFX_VERSION{node}", version)
    assert choose(tmp_path, wanted, *versions).stderr.strip() == chosen


def test_an_override_that_is_no_version_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "gfx1030")
    assert 'HSA_OVERRIDE_GFX_VERSION: "gfx1030"' in choose(tmp_path, "", 0, 100301).stderr


def test_the_compiler_of_amds_python_package_is_found_with_its_device_libraries(
    tmp_path, monkeypatch
):
    real, llvm = llvm_tool("clang++"), tmp_path / "site/_rocm_sdk_core/lib/llvm"
    for folder in ("bin", "lib/clang/20"):
        (llvm / folder).mkdir(parents=True)
    (llvm / "amdgcn").symlink_to(next(real.resolve().parents[1].glob("**/amdgcn/bitcode")).parent)
    clang = llvm / "bin/amdclang++"
    clang.write_text(f'#!/bin/sh\nexec "{real}" -resource-dir="{llvm}/lib/clang/20" "$@"\n')
    clang.chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.delenv("ROCM_PATH", raising=False)
    sources = {"op": f"{KERNEL} k(int* x) {{}}"}
    compiled(tmp_path, sources, ["gfx942"], f"-DPython_EXECUTABLE={sys.executable}")
    rules = (tmp_path / "build/build.ninja").read_text()
    assert f"{clang} " in rules and f"--rocm-device-lib-path={llvm}/amdgcn/bitcode" in rules


@pytest.mark.parametrize("wanted", ["sm_90", "gfx803", "942", "gfx942,gfx1100"])
def test_a_target_that_is_not_one_is_named(tmp_path, wanted):
    done = choose(tmp_path, wanted)
    assert done.returncode != 0
    assert f'CMAKE_HIP_ARCHITECTURES: "{wanted}"' in done.stderr


def test_without_clang_the_reason_says_what_to_install(tmp_path):
    done = configure(tmp_path, {}, ["gfx942"], f"-DCMAKE_HIP_COMPILER={tmp_path / 'absent'}")
    assert "clang was not found: install ROCm" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("target", "flags", "cause"),
    [("gfx99e", "", "gfx99e"), ("gfx942", "--rocm-device-lib-path=absent", "device library")],
)
def test_a_clang_that_cannot_do_it_is_quoted(tmp_path, target, flags, cause):
    options = [f"-DCMAKE_HIP_COMPILER={llvm_tool('clang++')}", f"-DCMAKE_HIP_FLAGS={flags}"]
    reason = " ".join(configure(tmp_path, {}, [target], *options).stderr.split())
    assert re.search(rf"cannot compile for {target} \(.*{cause}", reason)


def test_only_an_exact_op_keeps_its_multiply_and_add_apart(tmp_path):
    text = f"{KERNEL} k(float* x) {{ x[0] = x[1] * x[2] + x[3]; }}"
    objects = compiled(tmp_path, {"exact": text, "free": text}, ["gfx942"], "-DKW_EXACT_OPS=exact")
    fused = [any("fma" in name for name in code.instructions()) for code in objects]
    assert fused == [False, True]


def test_a_store_of_another_type_is_not_assumed_to_miss(tmp_path):
    text = f"{KERNEL} k(float* x, long i) {{ x[0] = 1; ((int*)x)[i] = 0; x[9] = x[0] * x[0]; }}"
    (code,) = compiled(tmp_path, {"punning": text}, ["gfx942"])
    assert "global_load_dword" in code.instructions()


def test_a_struct_argument_is_indexed_where_it_lies_however_often(tmp_path):
    terms = "".join(f"sum = sum * 3 + table.of[at[{k}]];" for k in range(400))
    text = f"""
    struct Table {{ long of[400]; }};
    {KERNEL} k(long* out, const int* at, const Table argument) {{
      const Table& table = argument;
      long sum = 0;
      {terms}
      *out = sum;
    }}"""
    (code,) = compiled(tmp_path, {"indexed": text}, ["gfx942"])
    assert code.kernels["k"]["private_segment_fixed_size"] == 0


def test_an_op_that_names_a_target_gets_it_through_its_family(tmp_path):
    llvm_tool("clang++")
    own = "-DKW_HIP_ARCHITECTURES_op=gfx1201;gfx1031;gfx1101;gfx942"
    configure(tmp_path, {"op": ""}, ["gfx12-generic", "gfx10-3-generic", "gfx1100"], own)
    rules = (tmp_path / "build/build.ninja").read_text()
    assert set(re.findall(r"op\.(gfx[\w-]+)\.co", rules)) == {"gfx1201", "gfx1031"}


def test_the_launcher_wraps_each_compilation_in_a_folder_of_any_name(tmp_path):
    folder, launcher = tmp_path / "two words", tmp_path / "launcher"
    launcher.write_text('#!/bin/sh\necho "$@" >> "$0.log"\nexec "$@"\n')
    launcher.chmod(0o755)
    option = f"-DCMAKE_HIP_COMPILER_LAUNCHER={launcher}"
    objects = compiled(folder, {"op": f"{KERNEL} k(int* x) {{}}"}, ["gfx90a", "gfx1201"], option)
    assert [code.target for code in objects] == ["gfx90a", "gfx1201"]
    assert len((tmp_path / "launcher.log").read_text().splitlines()) == 2


def test_only_native_code_that_includes_hips_headers_is_given_them(tmp_path):
    llvm_tool("clang++")
    configure(tmp_path, {"bare": "", "native": "#include <hip/hip_runtime.h>\n"}, ["gfx942"])
    listing = ["ninja", "-C", tmp_path / "build", "-t", "commands"]
    commands = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    bare, native = (next(c for c in commands if f"{op}.hip" in c) for op in ("bare", "native"))
    assert "-nogpuinc" in bare
    assert "-nogpuinc" not in native
