"""What attention.j2 refuses, and how it shares its name with an op."""

import pytest
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.errors import AuthorError
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render

SIGNATURE = "T[b, h, m, d], T[b, g, n, d], T[b, g, n, e] -> T[b, h, m, e]"
DECLARATION = '''
from kernelwright_build import Tensor, op

@op("{signature}")
def {name}(q: Tensor, k: Tensor, v: Tensor{more}) -> Tensor:
    """An op."""
    return q
'''


def write(folder, name, signature=SIGNATURE, more="", parent="attention.j2", **blocks):
    lines = [f"{{% block {k} %}}{text}{{% endblock %}}" for k, text in blocks.items()]
    (folder / f"{name}.j2").write_text("\n".join([f'{{% extends "{parent}" %}}', *lines]))
    (folder / f"{name}.py").write_text(DECLARATION.format(**locals()))


def with_integers(size):
    return {"signature": SIGNATURE.replace(" ->", f", i32[{size}] ->"), "more": ", own: Tensor"}


def rendered(folder, name, dtype="f16"):
    (op,) = load_ops(folder, [name], [ELEMENTS[dtype]])
    return render(op, BACKENDS["cuda"]).text


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"signature": SIGNATURE.replace("b, ", "")}, "with the block offsets, and else four"),
        ({"signature": SIGNATURE.replace("n, d", "n, e")}, "the sizes of attention.j2 match as"),
        ({"signature": SIGNATURE.replace("b, g", "p, g")}, "q and k have one first size"),
        ({"more": ", score: float"}, "'score' cannot name a parameter: attention.j2 reserves it"),
        ({"width": "72"}, "mine.j2:2: error: width is a multiple of 16 up to 512, not '72'"),
        ({"locate": "0, 0, at.key"}, "mine.j2:2: error: locate needs the block lengths or end_key"),
        ({"more": ", log: bool"}, "'log' cannot name a parameter"),
        ({"mask": "q"}, "mine.j2:2: error: mask names an input of T"),
        ({"softcap": "30.0"}, "mine.j2:2: error: softcap names a float parameter"),
        ({"lengths": "n"}, "mine.j2:2: error: lengths names an input such as i32[b]"),
        ({"capacity": "n"}, "mine.j2:2: error: this block goes with locate"),
        (with_integers("h") | {"lengths": "own"}, "an element for each sequence of the batch"),
        (with_integers("s") | {"offsets": "own"}, "three axes with the block offsets"),
        ({"causal": "is_causal"}, "mine.j2:2: error: "),
        ({"variants": "cuda: BM=64"}, "mine.j2:2: error: variants needs BM and BN for cuda"),
        (
            {"variants": "sm_90a cuda: BM=64, BN=64", "locate": "0, 0, 0", "end_key": "1"},
            "mine.j2:2: error: TMA cannot gather rows",
        ),
        ({"body": ""}, "mine.j2:2: error: there is no block 'body'"),
        ({"score": "barrier();"}, "mine.j2:2: error: barrier is for kernel.j2"),
        ({"variants": "BM=1024, BN=16"}, "mine.j2:2: error: in f16 on cuda, these tiles need"),
    ],
)
def test_a_mistake_is_told_at_its_line(tmp_path, parts, message):
    write(tmp_path, "mine", **{name: parts[name] for name in parts if name != "dtype"})
    with pytest.raises(AuthorError) as raised:
        rendered(tmp_path, "mine", parts.get("dtype", "f16"))
    assert message in str(raised.value)


@pytest.mark.parametrize("mask", ["Tensor", "Tensor | None = None"])
@pytest.mark.parametrize("width", [16, 64, 96, 144, 192, 256, 272, 512])
def test_the_default_tiles_fit_every_width(tmp_path, width, mask):
    signature = SIGNATURE.replace(" ->", ", T[m, n] ->")
    write(tmp_path, "mine", signature, f", mask: {mask}", width=width, mask="mask")
    assert ("mine_hopper_tiles" in rendered(tmp_path, "mine")) == (width <= 256 or "None" in mask)


@pytest.mark.parametrize(
    ("blocks", "packs"),
    [
        ({"score": "score += at.key + at.batch;"}, True),
        ({"score": "score += at.head;"}, False),
        ({"functions": "\n#define ODD (at.head % 2)\n", "score": "score *= ODD;"}, False),
    ],
)
def test_heads_are_packed_only_if_no_block_tells_them_apart(tmp_path, blocks, packs):
    write(tmp_path, "mine", more=", threads: int", **blocks)
    (op,) = load_ops(tmp_path, ["mine"], [ELEMENTS["f32"]])
    (plan,) = render(op, BACKENDS["cpu"]).notes.launches.values()
    assert any("pack_heads" in statement for statement in plan) == packs
    assert not any("call.arguments[3]" in statement for statement in plan)  # no launch uses it


def test_an_op_named_attention_may_extend_the_skeleton_and_does_not_hide_it(tmp_path):
    write(tmp_path, "attention", score="score *= 1717;")
    write(tmp_path, "mine")
    assert "1717" in rendered(tmp_path, "attention") and "1717" not in rendered(tmp_path, "mine")


def test_another_op_named_attention_hides_the_skeleton_but_for_its_whole_path(tmp_path):
    write(tmp_path, "attention", parent="kernel.j2", grid="1", threads="1", body="int i = 1717;")
    write(tmp_path, "child")
    write(tmp_path, "mine", parent="skeletons/attention.j2")
    assert "1717" in rendered(tmp_path, "child") and "1717" not in rendered(tmp_path, "mine")
