"""Each word in a skeleton's source is either refused as a name, or compiles as one."""

import re
import shutil
import subprocess

import pytest
from harness import prerequisites
from kernelwright_build import resources
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render

BLOCKS = {
    "map": {"body": "return 1;"},
    "rows": {"body": "return row_sum(1);"},
    "reduce": {},
    "kernel": {"grid": "1", "threads": "32", "body": ""},
}
COMPILERS = {
    "cpu": ["c++", "-xc++", f"-I{resources.CSRC}", "-DKW_LEVEL=generic"],
    "hip": ["clang++-20", "-xhip", "-nogpuinc", "-nogpulib", "--offload-device-only"],
}
ROLES = ("Tensor", "float", "bool") if prerequisites.FULL else ("float",)
AT_ONCE = 20


def load(folder, skeleton, role, names):
    parameters = "".join(f", {name}: {role}" for name in names)
    inputs = ", T[n_]" * len(names) if role == "Tensor" else ""
    result = "T[]" if skeleton == "reduce" else "T[n_]"
    (folder / "mine.py").write_text(
        "from kernelwright_build import Tensor, op\n"
        f"@op('T[n_]{inputs} -> {result}')\ndef mine(x_: Tensor{parameters}): ...\n"
    )
    blocks = (f"{{% block {k} %}}{text}{{% endblock %}}" for k, text in BLOCKS[skeleton].items())
    (folder / "mine.j2").write_text(f'{{% extends "{skeleton}.j2" %}}{"".join(blocks)}')
    return load_ops(folder, dtypes=[ELEMENTS["f16"]])[0]


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("backend", COMPILERS)
@pytest.mark.parametrize("skeleton", BLOCKS)
def test_a_name_that_is_accepted_compiles(tmp_path, skeleton, backend, role):
    if not shutil.which(COMPILERS[backend][0]):
        prerequisites.missing(f"{COMPILERS[backend][0]} is not on the path")

    def source(names):
        op = load(tmp_path, skeleton, role, names)
        return render(op, BACKENDS[backend], for_compiler=False).text

    def is_accepted(name):
        try:
            return bool(load(tmp_path, skeleton, role, [name]))
        except AuthorError:
            return False

    def broken(names):
        command = [*COMPILERS[backend], "-std=c++17", "-fsyntax-only", "-w", "-"]
        done = subprocess.run(command, input=source(names), capture_output=True, text=True)
        if done.returncode == 0 or len(names) == 1:
            return names if done.returncode else []
        return broken(names[: len(names) // 2]) + broken(names[len(names) // 2 :])

    text = re.sub(r"//.*", "", source([]))
    words = {*re.findall(r"\b[A-Za-z]\w*", text.partition("namespace for_f16")[2])}
    words |= {*re.findall(r"#define (\w+)", text)}
    words |= {word.removeprefix("kw_") for word in words}
    names = sorted(filter(is_accepted, words))
    assert len(names) > AT_ONCE
    batches = [names[start : start + AT_ONCE] for start in range(0, len(names), AT_ONCE)]
    assert [name for batch in batches for name in broken(batch)] == []
