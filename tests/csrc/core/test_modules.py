"""A package's extension modules need nothing of the machine's, and share nothing with others."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import kernelwright as kw
import pytest
from harness import prerequisites
from harness.installed import run_python

MODULES = sorted(Path(kw.runtime.__file__).parent.glob("*.so"))
SYSTEM = re.compile(r"lib(c|m|dl|pthread|rt|gcc_s)\.so|ld-linux")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these read ELF files")


def read_elf(module, *options):
    if not shutil.which("readelf"):
        prerequisites.missing("readelf is not installed")
    return subprocess.check_output(["readelf", "--wide", *options, module], text=True)


def name_of(module):
    return module.name.split(".")[0]


def test_there_is_a_core_and_a_module_for_each_compiled_backend():
    compiled = {f"_{name}" for name, backend in kw.backends().items() if backend.compiled}
    assert set(map(name_of, MODULES)) == {"_core", *compiled}


@pytest.mark.unsanitized("the sanitizers have libraries")
@pytest.mark.parametrize("module", MODULES, ids=name_of)
def test_a_module_links_only_the_c_library_and_the_unwinder(module):
    """So the process's libstdc++ may be of any age."""
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", read_elf(module, "--dynamic"))
    assert needed
    assert [library for library in needed if not SYSTEM.match(library)] == []


@pytest.mark.parametrize("module", MODULES, ids=name_of)
def test_a_module_exports_only_its_entry_point(module):
    rows = [line.split() for line in read_elf(module, "--dyn-syms").splitlines()]
    symbols = [row for row in rows if len(row) > 7 and row[0][:-1].isdigit()]
    exported = [row[7] for row in symbols if row[4] != "LOCAL" and row[6] != "UND"]
    assert exported == [f"PyInit_{name_of(module)}"]


@pytest.mark.parametrize("module", MODULES, ids=name_of)
def test_a_module_does_not_ask_for_an_executable_stack(module):
    assert re.search(r"GNU_STACK.* RW ", read_elf(module, "--program-headers"))


def test_a_module_that_does_not_load_gives_the_loaders_reason(tmp_path):
    package = shutil.copytree(Path(kw.__file__).parent, tmp_path / "kernelwright")
    (module,) = package.glob("runtime/_cpu.*so")
    module.write_bytes(module.read_bytes().replace(b"libc.so.6\0", b"libq.so.6\0"))
    script = "import kernelwright as kw; print(*kw.backends()['cpu'][2:4])"
    printed = run_python(script, PYTHONPATH=str(tmp_path))
    assert printed.startswith("failed its module does not load: libq.so.6: cannot open shared")
