"""Every command explains itself, and refuses bad options before it does any work."""

import pytest
from kernelwright_build.cli import COMMANDS


@pytest.mark.parametrize("module", COMMANDS, ids=lambda module: module.__name__)
def test_each_command_has_help(command, module):
    ran = command(module.__name__.rpartition(".")[2], "--help")
    assert ran.status == 0
    assert module.__doc__ in " ".join(ran.out.split())


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("", 2, "COMMAND"),
        ("build --backends vulkan", 2, "the backends are cuda, hip, metal, cpu"),
        ("build --dtypes f8", 2, "the dtypes are f16, bf16, f32, f64"),
        ("build --dtypes ,", 2, "the list is empty"),
        ("build -D FAST", 2, "is not NAME=VALUE"),
        ("build --ops axpz", 1, "unknown op 'axpz'; the ops are axpy"),
        ("build -C nowhere", 1, "there is no such folder"),
        ("build -C ..", 1, "`kernelwright new DIR` makes a project"),
        ("check --seed -1", 2, "from 0 up"),
        ("check --backend metal --dtype f64", 1, "there is nothing to check"),
        ("bench --set width=3", 1, "'width' is not one of ..., a"),
        ("bench --plot chart.png", 2, "is not an .svg file"),
        ("inspect README.md", 1, "cannot read README.md"),
        ("inspect json", 1, "is not a package that kernelwright built"),
        ("inspect absent.whl", 1, "neither a file nor an installed package"),
        ("render axpy --backend metal --dtype f64", 1, "metal (f16, bf16, f32)"),
    ],
)
def test_bad_options_are_refused(command, project, arguments, status, said):
    ran = command(*arguments.split())
    assert (ran.status, ran.out) == (status, "")
    assert said in ran.err
    assert not (project / "build").exists()
