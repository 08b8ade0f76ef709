"""What a cross build writes, and what it compiles to get there."""

import base64
import csv
import hashlib
import json
import re
import sys
import zipfile

import pytest
from harness.shell import TOOL, run
from release.cross.systems import ARM, PLATFORMS, WINDOWS

pytestmark = pytest.mark.xdist_group("cross")


def files_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def modules_of(wheel):
    files = files_of(wheel).items()
    return {name.split("/")[-1]: code for name, code in files if name.endswith((".so", ".pyd"))}


def test_there_is_a_wheel_for_each_platform(wheels):
    assert wheels.keys() == {f"cp312-{tag}" for tag in PLATFORMS}


def test_only_the_core_depends_on_python(rebuilt):
    assert rebuilt.keys() == {"cp312-win_amd64", "cp313-win_amd64"}
    older, newer = (modules_of(rebuilt[f"cp3{minor}-win_amd64"]) for minor in (12, 13))
    assert b"python312.dll" in older.pop("_core.cp312-win_amd64.pyd")
    assert b"python313.dll" in newer.pop("_core.cp313-win_amd64.pyd")
    assert older.keys() == {"_cpu.pyd", "_cuda.pyd"}
    assert older == newer
    assert all(re.findall(rb"python\d+\.dll", code) == [b"python3.dll"] for code in older.values())


def test_the_same_sources_give_the_same_bytes_in_another_folder(wheels, rebuilt):
    first, second = wheels["cp312-win_amd64"], rebuilt["cp312-win_amd64"]
    assert files_of(first) == files_of(second)
    assert first.read_bytes() == second.read_bytes()


def test_an_image_is_compiled_once_and_is_in_every_wheel(project, wheels):
    (image,) = (project / "build").rglob("axpy.fatbin")
    for wheel in wheels.values():
        assert any(image.read_bytes() in code for code in modules_of(wheel).values())


def test_a_kernel_is_compiled_once_for_a_platform_and_level(rebuilt):
    build = rebuilt["cp313-win_amd64"].parents[1] / "build"
    assert len([*build.rglob("axpy.cpp.o"), *build.rglob("axpy.cpp.obj")]) == 3


def test_a_wheel_has_its_own_tag_and_a_true_record(wheels):
    for tag, wheel in wheels.items():
        files = files_of(wheel)
        fields = files["my_ops-0.1.0.dist-info/WHEEL"].decode()
        assert re.findall("Tag: (.*)", fields) == [f"{tag[:5]}-{tag}"]
        *rows, last = csv.reader(files.pop("my_ops-0.1.0.dist-info/RECORD").decode().splitlines())
        assert last == ["my_ops-0.1.0.dist-info/RECORD", "", ""]
        assert {
            path: (base64.urlsafe_b64decode(f"{digest[7:]}="), int(size))
            for path, digest, size in rows
        } == {path: (hashlib.sha256(data).digest(), len(data)) for path, data in files.items()}


@pytest.mark.parametrize("tag", [tag for tag in PLATFORMS if tag != WINDOWS])
def test_auditwheel_agrees_with_the_tag_and_finds_no_cxx_library(wheels, tag):
    said = run(sys.executable, "-m", "auditwheel", "show", wheels[f"cp312-{tag}"]).stdout
    glibc, machine = re.search(r'platform\s+tag:\s+"manylinux_2_(\d+)_(\w+)"', said).groups()
    assert int(glibc) <= 28 and tag.endswith(machine)
    assert "libstdc++" not in said and "libc++" not in said


def test_a_windows_module_needs_only_python_and_the_system(wheels):
    for name, code in modules_of(wheels["cp312-win_amd64"]).items():
        libraries = set(re.findall(rb"[\w.+-]+\.dll(?=\0)", code))
        assert b"KERNEL32.dll" in libraries
        allowed = rb"(python3\d*|KERNEL32|api-ms-win-[\w-]+|nvcuda)\.dll"
        assert [library for library in libraries if not re.fullmatch(allowed, library)] == [], name


def test_inspect_reads_another_platforms_wheel(wheels):
    for tag, levels in ((WINDOWS, "sse2 avx2 avx512"), (ARM, "neon")):
        report = json.loads(run(*TOOL, "inspect", "--json", wheels[f"cp312-{tag}"]).stdout)
        built = report["backends"]["cpu"]["architectures"]
        assert " ".join(built) == levels
        assert all(5_000 < level["bytes"] < 500_000 for level in built.values())


def test_a_platform_that_fails_after_another_is_done_leaves_dist_as_it_was(project, wheels):
    lists = project / "CMakeLists.txt"
    text, before = lists.read_text(), {path: path.stat() for path in wheels.values()}
    lists.write_text(f'{text}if(WIN32)\n  message(FATAL_ERROR "not today")\nendif()\n')
    options = ["--platforms", f"{ARM},{WINDOWS}", "--pythons", "3.12"]
    options += ["--backends", "cuda", "--cuda-architectures", "75"]
    launchers = {f"CMAKE_{language}_COMPILER_LAUNCHER": "" for language in ("CXX", "CUDA")}
    try:
        said = run(*TOOL, "build", *options, cwd=project, status=1, **launchers).stderr
    finally:
        lists.write_text(text)
    assert said.index(f"Building for {WINDOWS}") < said.index("not today")
    assert ".cpp for " not in said  # nothing had changed
    after = {path: path.stat() for path in (project / "dist").iterdir()}
    assert {p: s.st_mtime_ns for p, s in after.items()} == {
        p: s.st_mtime_ns for p, s in before.items()
    }
