"""What tile.j2 refuses in a template, and how it chooses sizes and stages."""

import re
import subprocess

import pytest
from kernelwright_build import resources
from kernelwright_build.backends import BACKENDS
from kernelwright_build.cli.diagnostics import explain
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render

DECLARATION = '''
from kernelwright_build import Tensor, op

@op("T[m, n] -> T[m, n]")
def {}(x: Tensor) -> Tensor:
    """An op."""
    return x
'''
# Each is a line of the template, from line 2 on.
BLOCKS = {
    "variants": "B=64",
    "grid": "1",
    "stage": "Shared<T, B, 32> a;",
    "steps": "1",
    "load": "load(stage.a, x.tile(0, 0));",
    "body": "pipeline.wait();",
}


def rendered(folder, backend="cuda", dtype="f16", **blocks):
    lines = [f"{{% block {k} %}}{text}{{% endblock %}}" for k, text in (BLOCKS | blocks).items()]
    (folder / "mine.j2").write_text("\n".join(['{% extends "tile.j2" %}', *lines]))
    (folder / "mine.py").write_text(DECLARATION.format("mine"))
    (op,) = load_ops(folder, dtypes=[ELEMENTS[dtype]])
    return render(op, BACKENDS[backend]).text


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"steps": ""}, "tile.j2 needs the block steps"),
        ({"kept": "Shared<T, B, B> q;"}, ":8: error: the blocks kept and load_kept go together"),
        ({"variants": "B=64\nvolta: B=32"}, ":3: error: 'volta' is no target or dtype"),
        ({"variants": "B"}, ":2: error: a variant is written as in"),
        ({"variants": "B=64, wraps=2"}, ":2: error: 'wraps' is none of warps, stages, ping_pong"),
        ({"variants": "B=2 * C"}, ":2: error: '2 * C' is not arithmetic on numbers and constants"),
        ({"variants": "B=64, T=1"}, ":2: error: 'T' cannot name a constant"),
        ({"variants": "B=64, warps=0"}, ":2: error: warps is from 1 to 16"),
        ({"variants": "sm_90a: B=64, warps=6"}, ":2: error: on sm_90a, warps is 4, 8 or 12"),
        ({"variants": "sm_90a: B=64, ping_pong=3"}, ":2: error: ping_pong is 0, 1 or 2"),
        ({"variants": "sm_90a: B=64, stages=1"}, ":2: error: stages is at least 2 on sm_90a"),
        ({"variants": "B=64|"}, ":2: error: '' is not arithmetic"),
        ({"variants": ", ".join(f"{c}=1|2|3|4" for c in "BCDEF")}, "over 1000 candidates"),
        ({"variants": "B=40"}, ":4: error: a tile's sides are multiples of 16"),
        ({"variants": "B=1280"}, ":2: error: in f16 on cuda, these tiles need 81920 bytes"),
        ({"variants": "B=64\nsm_90a: B=1024"}, ":3: error: in f16 on sm_90a, these tiles need"),
        ({"variants": "B=512", "backend": "metal"}, "with stages=1, and it has 32768"),
        ({"grid": "k"}, ":3: error: grid: unknown shape name 'k'"),
        ({"variants": "B=64\ncuda if 1: B=64|128"}, ":3: error: a line with a condition lists no"),
        ({"variants": "B=64\ncuda if rows > 1: B=128"}, ":3: error: "),
        ({"stage": "Shared<T, B, B> a[B - 64];"}, ":4: error: on cuda, the array a has no tiles"),
        ({"stage": "T a[64];"}, ":4: error: this block declares tiles"),
        ({"stage": "Shared<T, B, B> a, a;"}, ":4: error: two tiles are named a"),
        ({"load": "load(stage.a, y.tile(0, 0));"}, ":6: error: there is no array 'y'"),
        ({"load": "mma(a, b, c);"}, ":6: error: mma cannot be used in the block load"),
        (
            {"load": "for_each(i, j, stage.a);"},
            ":6: error: in the block load, for_each takes a row",
        ),
        (
            {"variants": "B=64\nsm_90a: B=64", "load": "for_each(i, stage.a);"},
            ":3: error: TMA cannot gather rows",
        ),
        ({"body": "int i;\nbarrier();"}, ":8: error: barrier is for kernel.j2"),
        ({"body": "for_each(t);"}, ":7: error: for_each is written as"),
        ({"after": "int i;"}, ":8: error: this is outside any {% call kernel"),
    ],
)
def test_a_mistake_is_told_at_its_line(tmp_path, blocks, message):
    with pytest.raises(AuthorError) as raised:
        rendered(tmp_path, **blocks)
    assert message in str(raised.value)


def test_shapes_that_do_not_match_are_told_at_their_lines(tmp_path):
    mistakes = {
        "Tile<acc, B, 32> c; mma(c, s.a, s.a);": "first operand's columns must match the second's",
        "mma(c, s.a, transposed(s.a));": "as many columns as the second operand",
        "Tile<acc, 32, B> d; mma(d, s.a, transposed(s.a));": "as many rows as the first operand",
        "mma(d, c, transposed(s.a));": "make an operand of it with cast<T>",
        "for_each(i, j, c) d(i, j) = 0;": "this Tile has another shape than the for_each's",
        "RowVector<B> v; for_each(i, j, c) v(j) = 0;": "takes a for_each's index of its own size",
        "store(x.tile(0, 0), c);": "this array is an input",
        "store(result.tile(0), c);": "result.tile takes 2 indices",
        "Tile<acc, 512, 512> huge;": "this Tile does not fit",
        "Tile<acc, 24, 16> odd;": "rows must be a multiple of 16 for each warp",
    }
    assert_told(tmp_path, mistakes)


def test_dtypes_and_layouts_that_no_unit_takes_are_told_at_their_lines(tmp_path):
    stage = "Shared<T, B, B> a; Shared<i8, B, B> i; Shared<i8, B, 48> thin; Shared<u8, B, B> u;"
    stage += "Shared<f8e4m3, B, B> e; Shared<f8e5m2, B, B> g;"
    mistakes = {
        "Tile<f16, B, B> half; Tile<f32, B, B> f;": "a Tile holds acc, f32 or i32",
        "Tile<i32, B, B> w; mma(w, s.a, s.a);": "a product of T goes into a Tile of acc",
        "mma(f, cast<T>(w), s.a);": "cast<T> takes a Tile of acc",
        "mma(w, cast<i8>(f), transposed(s.i));": "an 8-bit operand is a Shared tile",
        "mma(f, s.i, transposed(s.i));": "a product of i8 goes into a Tile of i32",
        "mma(f, s.e, transposed(s.g));": "the operands of a product must have one dtype",
        "mma(w, s.u, transposed(s.u));": "one dtype: T, i8, f8e4m3 or f8e5m2",
        "mma(w, s.i, s.i);": "8-bit operands must be K-major",
        "mma(w, transposed(s.i), transposed(s.i));": "8-bit operands must be K-major",
        "mma(w, s.thin, transposed(s.thin));": "K must be a multiple of 32",
    }
    assert_told(tmp_path, mistakes, stage=stage)


def assert_told(tmp_path, mistakes, **blocks):
    body = "\n".join(["const Stage s = pipeline.wait();", *mistakes])
    (tmp_path / "mine.cpp").write_text(rendered(tmp_path, "cpu", body=body, **blocks))
    command = ["c++", "-std=c++17", "-fsyntax-only", "-DKW_LEVEL=any", f"-I{resources.CSRC}"]
    done = subprocess.run([*command, tmp_path / "mine.cpp"], capture_output=True, text=True)
    told = dict(re.findall(r"mine\.j2:(\d+): error: (.*)", explain(done.stderr, tmp_path)))
    for line, message in enumerate(mistakes.values(), 8):
        assert message in told.get(str(line), ""), told


@pytest.mark.parametrize(
    ("backend", "dtype", "sizes"),
    [("cuda", "f16", [128, 32]), ("cuda", "f32", [48]), ("hip", "f16", [32]), ("cpu", "f64", [64])],
)
def test_the_first_line_that_fits_is_applied_over_the_default(tmp_path, backend, dtype, sizes):
    variants = "B=64\nsm_90a: B=128\ncuda hip f16: B=32\ncuda: B=48"
    text = rendered(tmp_path, backend, dtype, variants=variants)
    assert re.findall(r"{ B = (\d+) }", text) == [*map(str, sizes)]


CANDIDATES = "B=64|32|96, C=B|2 * B\nsm_90a: B=128|192"


@pytest.mark.parametrize(
    ("backend", "table", "kernels"),
    [
        ("cuda", "", ["hopper_tiles 128 128", "tiles 64 64"]),
        ("cuda", "sm_90 f16: B=192, C=384", ["hopper_tiles 192 384", "tiles 64 64"]),
        ("cuda", "sm_89 f16: B=32", ["hopper_tiles 128 128", "sm_89_tiles 32 32", "tiles 64 64"]),
        (
            "hip",
            "\ufeff// a\r\n\r\n gfx942  f16 : B = 96 ,C=192 // b",
            ["gfx942_tiles 96 192", "tiles 64 64"],
        ),
        ("hip", "gfx942 f16: B=64, C=64\ngfx1100 bf16: B=32\nsm_80 f16: B=7", ["tiles 64 64"]),
        ("cpu", "avx2 f16: C=128", ["avx2_tiles 64 128", "tiles 64 64"]),
    ],
)
def test_a_table_chooses_among_candidates_for_its_own_architecture(
    tmp_path, backend, table, kernels
):
    (tmp_path / "mine.tuning").write_bytes(table.encode())
    text = rendered(tmp_path, backend, variants=CANDIDATES)
    found = re.findall(r"{ B = (\d+) }.*?{ C = (\d+) }.*?mine_(\w*tiles)_f16", text, re.DOTALL)
    assert [f"{name} {b} {c}" for b, c, name in found] == kernels


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            "\nsm_90 f16: B=64",
            ":2: error: the template lists no B=64 for sm_90a; run `kernelwright",
        ),
        ("sm_80 f16: D=64", ":1: error: the template lists no D=64 for cuda"),
        ("avx2 f32 D=64: B=32", ":1: error: 'f32 D=64' does not fit the op's Literals"),
        ("<<<<<<< HEAD", ":1: error: a line is written as in"),
        ("sm_80 half: B=32", ":1: error: a line is written as in"),
        ("sm_90a f16: B=128", ":1: error: 'sm_90a' is no architecture"),
        ("sm_80 f16: B=32\nsm_80 f16: B=96", ":2: error: line 1 is for sm_80 f16 too"),
    ],
)
def test_a_mistake_in_a_table_is_told_at_its_line(tmp_path, table, message):
    (tmp_path / "mine.tuning").write_text(table)
    with pytest.raises(AuthorError) as raised:
        rendered(tmp_path, variants=CANDIDATES)
    assert f"mine.tuning{message}" in str(raised.value)


def test_lines_with_conditions_add_kernels_up_to_the_first_without_one(tmp_path):
    variants = "B=64\nif 1: B=16, warps=1\nsm_90a if B > 1: B=128\ncuda: B=192\ncuda if 1: B=256"
    text = rendered(tmp_path, variants=variants)
    found = re.findall(r"{ B = (\d+) }.*?mine_(\w*tiles\d*)_f16", text, re.DOTALL)
    assert found == [("128", "hopper_tiles1"), ("16", "tiles1"), ("192", "tiles")]


def test_the_tiles_of_a_union_share_their_memory(tmp_path):
    stage = "Shared<T, B, B> a[2]; union {\nShared<T, B, B> b; Shared<T, 2 * B, B> c;\n};"
    text = rendered(tmp_path, "hip", stage=f"{stage} Shared<T, B, B> d;")
    tile = 64 * (128 + 16)
    assert re.findall(r"{kw_memory \+ (\d+)}", text) == [str(n * tile) for n in (0, 2, 2, 4)]


def test_a_pipeline_has_as_many_stages_as_fit(tmp_path):
    text = rendered(tmp_path, variants="B=512\nsm_90a: B=320")
    assert re.findall(r" STAGES = (.*),", text) == ["5", "HAS_ASYNC_COPY ? 3 : 1"]


@pytest.mark.parametrize(
    ("variants", "body", "side_by_side"),
    [
        ("B=64", "Tile<acc, B, 2 * B> c; ColumnVector<2 * B, f32> v;", 2),
        ("B=64", "Tile<acc, B, B> c; // not row_max(c)", 2),
        ("B=64", "Tile<acc, 4 * B, B> c;", 1),
        ("B=96, warps=3", "Tile<acc, B, B> c;", 1),
        ("B=64", "Tile<acc, B, B> c; Tile<acc, B, 48> d;", 1),
        ("B=64", "Tile<acc, B, B> c; ColumnVector<16> v;", 1),
        ("B=64", "Tile<acc, B, B> c; enum { N = 16 }; Tile<acc, B, N> d;", 1),
        ("B=64", "Tile<acc, B, B> c; row_max(c);", 1),
        ("B=64", "Tile<acc, B, B> c; column_sum(c);", 1),
        ("B=64", "Tile<acc, B, B> c; cast<T>(c);", 1),
    ],
)
def test_warps_share_a_row_only_if_the_body_allows_and_gains(
    tmp_path, variants, body, side_by_side
):
    text = rendered(tmp_path, variants=variants, body=body)
    assert re.findall(r"WARPS_N = (\d)", text) == [str(side_by_side)]


def test_an_op_named_tile_hides_the_skeleton(tmp_path):
    (tmp_path / "tile.j2").write_text(
        '{% extends "map.j2" %}{% block body %}return 17 * x;{% endblock %}'
    )
    (tmp_path / "mine.j2").write_text('{% extends "tile.j2" %}')
    for name in ("mine", "tile"):
        (tmp_path / f"{name}.py").write_text(DECLARATION.format(name))
    for op in load_ops(tmp_path):
        assert "return 17 * x;" in render(op, BACKENDS["cpu"]).text
