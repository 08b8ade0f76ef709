from kernelwright_build import resources
from kernelwright_build.library import load_ops


def test_an_op_is_described_from_its_declaration(command, project):
    page = command("docs").out
    assert "axpy(x, y, a=1.0, *, out=None)" in page
    assert "Scale x by a, and add y." in page
    assert "- Shapes: `T[...], T[...] -> T[...]`" in page
    assert "- On metal: f16, bf16, f32\n" in page


def test_the_library_has_a_section_for_each_op(command):
    page = command("docs", "-C", resources.ROOT).out
    headings = [line[3:] for line in page.splitlines() if line.startswith("## ")]
    assert headings == [op.name for op in load_ops(resources.TEMPLATES / "ops")]
