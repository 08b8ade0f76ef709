"""The library and the examples use only the names that docs/authoring shows as code.

If this fails, rewrite the op with public names. Or, if an author would want the name too, choose
it well and document it, which makes it permanent.
"""

import re
from functools import cache

import pytest
from docs.used_names import in_cpp, names_in, words
from harness.shell import ROOT
from kernelwright_build.library import load_ops

LIBRARY = ROOT / "templates" / "ops"
SIMULATOR = ROOT / "csrc" / "sim"
EXAMPLES = [ROOT / "examples" / "ops", *sorted(ROOT.glob("examples/*/ops"))]

# The compiler's words, besides those that start with an underscore.
LANGUAGE = words("""
    asm auto bool break case char class const constexpr continue decltype default define defined do
    double else endif enum explicit extern false float for if ifdef ifndef inline int namespace
    noinline not nullptr operator private public reinterpret_cast return sizeof static static_assert
    static_cast struct switch template this true typedef typename union unsigned using void while
""")


@cache
def shown(in_python):
    """The names in the manual's code, less those that its examples define for themselves."""
    found = set()
    for page in ROOT.glob("docs/authoring/*.md"):
        for language, block, span in re.findall(r"(?s)```(\w+)(.*?)```|`(.+?)`", page.read_text()):
            if span or language in (["python"] if in_python else ["jinja", "cpp"]):
                code = re.sub(r'""".*?"""|  // [^\n]*|\{# .*?#\}', "", span or block)
                found |= words(code) - in_cpp("" if in_python else block).defined
                found |= set(re.findall(r"[\w/.]+\.(?:j2|h)\b", code))
    return found


@cache
def supplied():
    """Every word in the tool's source, but for the simulator's imitation of the vendors'."""
    folders = ["templates/dialects", "templates/lib", "templates/skeletons", "csrc"]
    folders.append("tool/kernelwright_build")
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.*")]
    paths = [p for p in paths if p.suffix in (".h", ".j2", ".py") and SIMULATOR not in p.parents]
    text = " ".join(path.read_text() for path in paths)
    names = set(re.findall(r"\b[A-Za-z]\w*", text)) - LANGUAGE
    return names | {f".{name}" for name in names}


def declared(op):
    """What kernels call the op's parameters, constants, results and sizes."""
    names = {p.name for p in (*op.parameters, *op.hidden_scalars, *op.results)} | {*op.symbols}
    for p in op.parameters:
        names |= {f"has_{p.name}", f"{p.name}_i", f"{p.name}_j"}
        names |= {p.enum, *p.enumerators} if p.choices else set()
    return names


def own_files(op):
    """The names in an op's templates and plan, and in the project's files that those bring in."""
    folder, files = op.declaration.path.parent, {}
    paths = [*folder.glob(f"{op.name}.*j2"), *folder.glob(f"{op.name}.plan.h")]
    for path in paths:
        files[path] = names_in(path)
        for name in sorted(files[path].paths):
            if own := {file for f in (path.parent, folder, op.root) for file in f.glob(name)}:
                paths += own - {*paths}
                files[path].paths.remove(name)
    return files


@cache
def private_names(root):
    """For each file that a folder's ops are made of, the private names that it uses."""
    found = {path: names_in(path).other - shown(in_python=True) for path in root.rglob("*.py")}
    for op in load_ops(root):
        files = own_files(op)
        defined = declared(op.declaration).union(*(names.defined for names in files.values()))
        bound = set().union(*(names.bound for names in files.values()))
        read = set().union(*(names.other for names in files.values()))
        for path, names in files.items():
            used = (names.code - defined) | (names.other - bound) | (names.exported - read)
            private = (used & supplied() | names.paths) - shown(in_python=False)
            found[path] = found.get(path, set()) | private
    return {path.relative_to(root).as_posix(): names for path, names in found.items()}


def findings(root):
    return sorted(f"{path}: {n}" for path, names in private_names(root).items() for n in names)


@pytest.mark.parametrize("root", [LIBRARY, *EXAMPLES], ids=lambda root: root.parent.name)
def test_ops_use_only_public_names(root):
    assert findings(root) == []
    kernels = [path for kind in ("j2", "h", "cu") for path in root.rglob(f"*.{kind}")]
    unread = {path.relative_to(root).as_posix() for path in kernels} - {*private_names(root)}
    assert unread == set()


DECLARATION = """
from kernelwright_build import Tensor, op

@op("T[n] -> T[n]")
def mine(x: Tensor): ...
"""


def body(text):
    return "{% block body %}" + text + "{% endblock %}"


@pytest.mark.parametrize(
    ("file", "text", "private"),
    [
        ("mine.j2", body("return 2 * as_bits(x);"), {"as_bits"}),
        ("mine.j2", body("return kw::DTypeTraits<T>::IS_F64;"), {"DTypeTraits", "IS_F64"}),
        ("mine.j2", body("const acc y = x * SIMD_BYTES;"), {"SIMD_BYTES"}),
        ("mine.j2", body("const int chunks = 1; return x.row().chunks;"), {".chunks"}),
        ("mine.j2", body('return {{ "exp2_normal" }}(x);'), {"exp2_normal"}),
        ("mine.j2", body('{{ kind == "gpu" }} {{ backend.is_gpu }}'), {"kind", ".is_gpu"}),
        ("mine.j2", body('{{ declare_fault("no" | c_string) }}'), {"declare_fault", "c_string"}),
        ("mine.j2", body("{{ device.fill(x, 0, typed=1) }}"), {"typed"}),
        ("_base.j2", "{% block finish_span %}{% endblock %}", {"finish_span"}),
        ("mine.j2", "{% set grid_text = 1 %}", {"grid_text"}),
        ("mine.j2", body('{% include "lib/bits.h" %}'), {"lib/bits.h"}),
        ("mine.j2", '{% import "lib/" ~ dtype ~ ".j2" as mine %}', {"lib/*.j2"}),
        ("_base.j2", '{% extends "kernel/tiled.j2" %}', {"kernel/tiled.j2"}),
        ("_header.h", "FUNCTION acc f(u32 v) { return as_float(v); }", {"as_float"}),
        ("mine.plan.h", "void plan(Call& call) { call.fault_record(); }", {".fault_record"}),
        ("mine.plan.h", '#include "lib/index/plan.h"', {"lib/index/plan.h"}),
        ("_more.py", "from kernelwright_build import resources", {"resources"}),
        ("_more.py", "from kernelwright_build.errors import *", {".errors", "*"}),
        ("_more.py", "import kernelwright_build.library", {".library"}),
        # An op's own names hide the tool's, and comments and messages are not code.
        ("mine.j2", body("const u32 as_bits = 1, as_float = as_bits; // as_double"), set()),
        ("mine.j2", body('{% set kind = 1 %}{{ kind }} fault("as_bits");'), set()),
    ],
)
def test_a_private_name_is_found(tmp_path, file, text, private):
    files = {"mine.py": DECLARATION, "mine.j2": "", "_header.h": "", "_base.j2": "", file: text}
    start = '{% extends "kernel.j2" %}{% include "_header.h" %}{% include "_base.j2" %}'
    files["mine.j2"] = start + files["mine.j2"]
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert findings(tmp_path) == sorted(f"{file}: {name}" for name in private)
