"""Finds the names that an op's files use and do not define, by reading them, with no compiler.

A member is spelled `.name`, and a template or a header by its path.
"""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from jinja2 import nodes
from kernelwright_build.render.templating import parse

_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|#\s*include.*""")
_NAME = re.compile(r"(\.|->)?(?:template )?\b([A-Za-z_]\w*)")
# These tell a declaration from arithmetic by its layout: `T* p` and `A<T> a`, but `a * b`.
_TYPE = r"(?:\b(?!return\b|else\b|case\b)[A-Za-z_]\w*|(?<![ >])>+)[*&]* "
_DECLARED = re.compile(rf"{_TYPE}(?=(\w+))|,\s+(\w+)(?:\[\w*\])*(?= = |(?:, \w+)*;)")
_ENUM = re.compile(r"\benum\b[^{]*\{([^}]*)")
_STRUCT = re.compile(r"^( *)struct\b.*\{(.*\};$|[\s\S]*?^\1\};)", re.MULTILINE)
# The arguments of these steps that are not code: a kernel's name, and a message.
_LABELS = {"kernel": 0, "tiled": 0, "require": 1, "refuse": 0}
_LABEL = re.compile(r"[a-z]*")  # nor is a string of one plain word


@dataclass
class Names:
    code: set[str] = field(default_factory=set)  # used in C++
    other: set[str] = field(default_factory=set)  # used in Jinja or Python
    paths: set[str] = field(default_factory=set)  # with * for a part that is computed
    defined: set[str] = field(default_factory=set)  # in C++
    bound: set[str] = field(default_factory=set)  # in Jinja
    exported: set[str] = field(default_factory=set)  # set for the template that it extends


def words(code):
    return {("." if access else "") + name for access, name in _NAME.findall(code)}


def names_in(path: Path) -> Names:
    if path.suffix == ".py":
        return _in_python(ast.parse(path.read_text()))
    return _in_template(parse(path)) if path.suffix == ".j2" else in_cpp(path.read_text())


def _declared(code):
    lists = [found for groups in _DECLARED.findall(code) for found in groups]
    lists += [re.sub(r"=[^,]*", "", body) for body in _ENUM.findall(code)]
    return words(" ".join(lists))


def in_cpp(text):
    code = _NOT_CODE.sub("", text)
    members = {f".{name}" for _, body in _STRUCT.findall(code) for name in _declared(body)}
    standard = re.compile(r"\bstd::\w+")
    return Names(
        code=words(standard.sub("", code)),
        paths=set(re.findall(r'#\s*include\s*"(.*)"', text)),
        defined=_declared(code) | members,
    )


def _in_python(tree):
    used = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and "kernelwright_build" in (node.module or ""):
            used |= words(node.module) | {alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            used |= words(" ".join(a.name for a in node.names if "kernelwright_build" in a.name))
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "kernelwright_build":
            used.add(node.attr)
    return Names(other=used)


def _in_template(tree):
    """The C++ is its text and its strings. What `{{ }}` prints is read as one name."""
    references = [*tree.find_all((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport))]
    calls = [call for call in tree.find_all(nodes.Call) if isinstance(call.node, nodes.Name)]
    not_code = [reference.template for reference in references]
    not_code += [call.args[_LABELS[call.node.name]] for call in calls if call.node.name in _LABELS]
    skipped = {id(part) for node in not_code for part in (node, *node.find_all(nodes.Const))}
    strings = [str(c.value) for c in tree.find_all(nodes.Const) if id(c) not in skipped]
    strings = [string for string in strings if not _LABEL.fullmatch(string)]
    text = [
        getattr(part, "data", "PRINTED")
        for out in tree.find_all(nodes.Output)
        for part in out.nodes
    ]
    names = in_cpp(";\n".join(["".join(text), *strings]))
    names.paths |= {_pattern(reference.template) for reference in references}

    names.defined |= {name for call in calls for name in _named_by_step(call)}
    for block in (b for b in tree.find_all(nodes.Block) if b.name in ("shared", "variants")):
        entries = " ".join(text.data for text in block.find_all(nodes.TemplateData))
        names.defined |= set(re.findall(r"(\w+) ?[:=]", entries))
    for block in (b for b in tree.find_all(nodes.Block) if b.name in ("stage", "kept")):
        tiles = " ".join(text.data for text in block.find_all(nodes.TemplateData))
        names.defined |= {f".{name}" for name in _declared(tiles)}

    names.bound = _stored(tree) | {macro.name for macro in tree.find_all(nodes.Macro)}
    names.bound |= {imported.target for imported in tree.find_all(nodes.Import)}
    outer = [block for block in tree.body if isinstance(block, nodes.Block)]
    names.bound |= {inner.name for block in outer for inner in block.find_all(nodes.Block)}
    if tree.find(nodes.Extends):
        names.exported = {n for s in tree.body if isinstance(s, nodes.Assign) for n in _stored(s)}
    names.other = {name.name for name in tree.find_all(nodes.Name) if name.ctx == "load"}
    names.other -= {"loop", "caller", *jinja2.defaults.DEFAULT_NAMESPACE}
    theirs = names.other - names.bound
    names.other |= {f".{n.attr}" for n in tree.find_all(nodes.Getattr) if _root(n) in theirs}
    for call in tree.find_all(nodes.Call):
        if _root(call.node) in theirs - {"sizes"}:
            names.other |= {keyword.key for keyword in call.kwargs}
    names.other |= {f.name for f in tree.find_all(nodes.Filter)} - {*jinja2.filters.FILTERS}
    names.other |= {block.name for block in outer}
    return names


def _named_by_step(call):
    """The sizes, arrays and values that a step gives to the bodies after it."""
    strings = [str(constant.value) for constant in call.find_all(nodes.Const)]
    if call.node.name == "sizes":
        yield from (keyword.key for keyword in call.kwargs)
    elif call.node.name == "repeat":
        yield strings[0]
    elif call.node.name in ("workspaces", "kernel"):
        yield from re.findall(r"(\w+):", " ".join(strings))
    for keyword in (keyword for keyword in call.kwargs if keyword.key in ("sums", "keeps")):
        yield from (n + end for n in words(keyword.value.as_const()) for end in ("", "_i", "_j"))


def _stored(tree):
    return {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}


def _root(node):
    return _root(node.node) if isinstance(node, nodes.Getattr) else getattr(node, "name", None)


def _pattern(node):
    parts = node.nodes if isinstance(node, nodes.Concat) else [node]
    return "".join(getattr(part, "value", "*") for part in parts)
