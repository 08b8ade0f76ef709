import pytest
from kernelwright_build.backends import BACKENDS


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_source_is_for_one_backend_and_dtype(command, project, backend):
    source = command("render", "axpy", "--backend", backend, "--dtype", "bfloat16").out
    assert source.startswith(f"// axpy for {backend}.")
    assert source.count("return a * x + y;") == 1
    assert "typedef bf16 T;" in source
    assert "#line" not in source


def test_crlf_and_a_byte_order_mark_change_nothing(command, project):
    plain = command("render", "axpy", "--lines")
    for path in (*(project / "ops").iterdir(), project / "CMakeLists.txt"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert command("render", "axpy", "--lines") == plain
    assert f'#line 3 "{project}/ops/axpy.j2"' in plain.out


def test_a_project_is_found_from_a_folder_inside_it(command, project):
    assert command("render", "axpy", "-C", project / "ops").status == 0
