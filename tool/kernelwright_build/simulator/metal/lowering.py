"""Rewrites Metal's address spaces, kernels and threadgroup variables for csrc/sim/metal/entry.h.

A kernel becomes a plain function whose parameters are its first variables, so one that is a
template stays one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .syntax import ADDRESS_SPACES, Statement, Token, attributes, depths, outline, split_at_commas

MAX_BUFFERS = 31

# Words that only OpenCL reserves.
_OPENCL = {
    *("global", "local", "generic", "pipe", "read_only", "write_only", "read_write"),
    *("atomic_int", "atomic_uint", "atomic_float"),
}
_VECTOR = re.compile(r"(u?(char|short|int|long)|half|float)[234]")
_POSITIONS = {
    *("thread_position_in_threadgroup", "thread_position_in_grid", "threadgroup_position_in_grid"),
    *("threads_per_threadgroup", "threads_per_grid", "threadgroups_per_grid"),
}
_NUMBERS = {
    *("thread_index_in_threadgroup", "thread_index_in_simdgroup", "threads_per_simdgroup"),
    *("simdgroup_index_in_threadgroup", "simdgroups_per_threadgroup", "thread_execution_width"),
}


@dataclass(frozen=True)
class Lowered:
    tokens: list[Token]
    symbols: list[str]  # symbol k is the host's name for the function `kw_sim_metal_k`


def lower(statements: Sequence[Statement]) -> Lowered:
    lowered = Lowered([], [])
    namespaces: list[str] = []
    in_kernel, depth = False, 0
    for statement in statements:
        tokens, words = statement.tokens, statement.outline
        if statement.is_kernel:
            tokens = list(_kernel(statement, namespaces, lowered.symbols))
            in_kernel = statement.opens == "function"
        elif statement.scope == "function" and _declares_threadgroup_variable(words):
            if not in_kernel:
                raise tokens[0].error("in Metal only a kernel may declare a threadgroup variable")
            tokens = list(_threadgroup_variables(tokens))
        lowered.tokens.extend(_in_opencl(tokens))

        if statement.opens == "namespace":
            namespaces.append("".join(words[1:-1]) if "namespace" in words else "")
        elif statement.opens:
            depth += 1
        elif words[-1:] == ["}"] and depth:
            depth -= 1
            in_kernel &= depth > 0
        elif words[-1:] == ["}"]:
            del namespaces[-1:]
    return lowered


def _in_opencl(tokens: Sequence[Token]) -> Iterator[Token]:
    words = [token.text for token in tokens]
    for index, token in enumerate(tokens):
        text, after = token.text, words[index + 1 : index + 2]
        if text.startswith("#") and "OPENCL" not in text:
            continue  # unrolling would only slow the compiler
        if text in _OPENCL:
            text += "_in_metal"
        elif _VECTOR.fullmatch(text) and after == ["("]:
            text = f"kw_sim_vector<{text}>"
        elif text == "thread" and _qualifies_member_function(words, index):
            continue  # a member function's default, which in OpenCL would shut out temporaries
        # The executor's header is plain C++, in which `thread` is a name.
        if not token.file.endswith("cpu/executor.h"):
            text = ADDRESS_SPACES.get(text, text)
        yield replace(token, text=text)


def _qualifies_member_function(words: Sequence[str], index: int) -> bool:
    before = words[index - 2] if words[index - 1] == "const" else words[index - 1]
    return before == ")" and words[index + 1] in (":", "{", "=", ";")


def _at(token: Token, text: str) -> Token:
    return replace(token, text=text, gap=" ")


def _kernel(statement: Statement, namespaces: Sequence[str], symbols: list[str]) -> Iterator[Token]:
    tokens, words = statement.tokens, statement.outline
    said = dict(statement.attributes)
    outer = [index for index, (_, depth) in enumerate(depths(tokens)) if depth == 0]

    def last(text: str) -> int:
        return max(index for index in outer if tokens[index].text == text)

    def entry(call: Sequence[Token]) -> Iterator[Token]:
        scoped = "::".join(filter(None, [*namespaces, call[0].text]))
        symbols.append(said.get("host_name", scoped).replace('" "', "").replace('"', ""))
        head = f'extern "C" void kw_sim_metal_{len(symbols) - 1}(KwSimCall* call) {{'
        yield from (_at(call[0], head), *call, _at(call[-1], "(call); }"))

    is_template = words[:2] == ["template", "<"]
    if words[0] == "template" and not is_template:
        if ">" not in words:
            raise tokens[0].error(
                "the simulator needs this kernel's template arguments spelled out"
            )
        yield from entry(tokens[last("<") - 1 : last(">") + 1])
        return
    if statement.opens != "function":
        return

    name = tokens[last("(") - 1]
    if not is_template:
        yield _at(name, f"void {name.text}(KwSimCall*);")
        yield from entry([name])
    yield from (t for t in tokens[: last("(")] if t.text != "kernel" and not t.is_attribute)
    threads = said.get("max_total_threads_per_threadgroup", "1024")
    yield _at(name, f"(KwSimCall* kw_call) {{ kw_call->max_threads = ({threads});")
    used: set[int] = set()
    for parameter in split_at_commas(tokens[last("(") + 1 : last(")")]):
        yield from _parameter(parameter, used)
    yield _at(tokens[-1], "if (!kw_call->arguments) return;")


def _parameter(tokens: Sequence[Token], used: set[int]) -> Iterator[Token]:
    said = dict(attributes(tokens))
    *kind, name = (t for t in tokens if not t.is_attribute and t.text != "__restrict")
    words = [token.text for token in kind]
    builtin = next((word for word in said if word in _POSITIONS | _NUMBERS), None)
    if builtin:
        check = "kw_sim_position" if builtin in _POSITIONS else "kw_sim_number"
        plain = " ".join(word for word in words if word != "const")
        value = [_at(name, f"{check}<{plain}>(kw_call, kw_sim_{builtin})")]
    elif not {"*", "&"} & {*words} or not {"device", "constant", "threadgroup"} & {*words}:
        raise name.error(f"the kernel's `{name.text}` is neither a buffer nor a known built-in")
    else:
        marker = max(index for index, word in enumerate(words) if word in ("*", "&"))
        pointer = [_at(name, "("), *kind[:marker], _at(name, "*)")]
        if "threadgroup" in words:
            address = "kw_sim_address(kw_sim_launch_shared())"
        else:
            is_value = "constant" in words and words[marker] == "&"
            size = f"sizeof({name.text})" if is_value else "0"
            address = f"kw_sim_argument(kw_call, {_buffer_index(said, used, name)}, {size})"
        value = [_at(name, "*" if words[marker] == "&" else ""), *pointer, _at(name, address)]
    yield from (*kind, name, _at(name, "="), *value, _at(name, ";"))


def _buffer_index(said: dict[str, str], used: set[int], name: Token) -> str:
    index = said.get("buffer") or str(min({*range(len(used) + 1)} - used))
    if index.isdigit():
        if int(index) >= MAX_BUFFERS:
            raise name.error(f"a Metal kernel has at most {MAX_BUFFERS} buffers, numbered from 0")
        if int(index) in used:
            raise name.error(f"two of this kernel's arguments are buffer {index}")
        used.add(int(index))
    return index


def _declares_threadgroup_variable(words: Sequence[str]) -> bool:
    declared = words[: words.index("=")] if "=" in words else words
    return "threadgroup" in declared and not {"*", "&", "(", "typedef", "using"} & {*declared}


def _threadgroup_variables(tokens: Sequence[Token]) -> Iterator[Token]:
    """`threadgroup float a[4], b;` names two types, and then static memory for each."""
    names: list[str] = []
    yield _at(tokens[0], "typedef")
    for declarator in split_at_commas(tokens[:-1]):
        name = [word for word in outline(declarator) if word.isidentifier()][-1]
        yield _at(declarator[0], "," if names else "")
        names.append(name)
        for token, depth in depths(declarator):
            if token.text == name and depth == 0:
                yield _at(token, f"kw_type_of_{name}")
            elif token.text == "alignas":
                yield _at(token, "KW_SIM_ALIGNED")
            else:
                yield token
    yield tokens[-1]
    yield from (_at(tokens[-1], f"KW_SIM_THREADGROUP({name});") for name in names)
