"""cmake/hip.cmake chooses targets, finds a compiler, and compiles as each op needs."""

import re
import subprocess

import pytest
from hip.code_objects import CMAKE, compiled, configure
from hip.rocm import llvm_tool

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


@pytest.mark.parametrize(
    ("wanted", "versions", "chosen"),
    [
        ("", (), "gfx942;gfx1100"),
        ("", (0, 80003), "gfx942;gfx1100"),
        ("", (0, 90010, 90010, 120001), "gfx90a;gfx1201"),
        ("native", (0, 90500, 100300), "gfx950;gfx1030"),
        ("all", (110000,), "gfx90a;gfx942;gfx950;gfx1030;gfx1100;gfx1201"),
        ("gfx90a:sramecc+:xnack-;gfx90a:xnack+;gfx1151-real", (110000,), "gfx90a;gfx1151"),
    ],
)
def test_targets_are_those_asked_for_or_present(tmp_path, wanted, versions, chosen):
    assert choose(tmp_path, wanted, *versions).stderr.strip() == chosen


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
