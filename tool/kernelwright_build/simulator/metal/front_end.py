"""The rules of Metal that take a compiler's front end to check: clang's warnings, and its IR."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import AuthorError
from ..toolchain import compile_object
from .syntax import SIMULATOR

# Metal 3.1 is C++14. C++ for OpenCL has no such mode, but can warn of all that came later.
_LATER = ("pre-c++17-compat-pedantic", "c++20-extensions", "c++23-extensions", "c99-designator")
_FLAGS = (
    *("-Wno-everything", *(f"-Werror={group}" for group in _LATER), "-fno-exceptions"),
    *("-S", "-emit-llvm", "-gline-tables-only", "-fdebug-compilation-dir=/"),
    *("-Xclang", "-disable-llvm-passes", "-Xclang", "-ffake-address-space-map"),
)
_OF_LATER = re.compile(r"^(.*: error: .*?) \[-Werror,-W[\w+-]+\]$", re.MULTILINE)
_SPACES = {"1": "device (GLOBAL)", "3": "threadgroup (SHARED)"}  # in that map; 4 is generic
_CAST = re.compile(r" *(%[\w.]+) = addrspacecast ptr addrspace\(([13])\) .* to ptr addrspace\(4\)")
# A member function with no address space takes a generic `this`, and its mangled name says so.
# Those of the stand-in's own types serve every space.
_MEMBER_CALL = re.compile(
    r"call [^@]*@_Z\w*?NU(?:9CLgeneric|3AS4)(?![VK]*(?:6bfloat|5metal))[^(]*"
    r"\((?:[^,]*sret[^%]*%.*?, )?ptr addrspace\(4\)[^,%]*(?P<object>%[\w.]+).*!dbg (?P<place>!\d+)"
)


def check(text: str, clang: str, language: Sequence[str]) -> None:
    """Raises AuthorError if lowered text does not compile, or breaks one of the rules."""

    def marker(directive: re.Match[str]) -> str:
        is_simulator = directive[2].startswith(SIMULATOR)  # 3 marks a system header
        return f'# {directive[1]} "{directive[2]}"{" 3" * is_simulator}'

    text = re.sub(r'^#line (\d+) "(.*)"$', marker, text, flags=re.MULTILINE)
    try:
        ir = compile_object(text, [*language, *_FLAGS], compiler=[clang], suffix=".clcpp")
    except AuthorError as mistake:
        raise AuthorError(_OF_LATER.sub(r"\1; Metal 3.1 is C++14", mistake.message)) from None
    for error in _member_calls(ir.read_text(encoding="utf-8", errors="replace")):
        raise error


def _member_calls(ir: str) -> Iterator[AuthorError]:
    """In Metal a member function is for `thread` objects, unless it names another space."""
    spaces: dict[str, str] = {}
    for line in ir.split("\n"):
        if line.startswith("define "):
            spaces.clear()
        elif cast := _CAST.match(line):
            spaces[cast[1]] = _SPACES[cast[2]]
        elif spaces and (call := _MEMBER_CALL.search(line)) and call["object"] in spaces:
            message = (
                f"in Metal this member function is not for an object in {spaces[call['object']]} "
                "memory; copy the object to a local variable, or use a free function"
            )
            yield AuthorError(message, *_place(ir, call["place"]))


def _place(ir: str, location: str) -> tuple[Path, int]:
    def field(node: str, name: str) -> str:
        found = re.search(rf'^{node} = .*?\b{name}: ("[^"]*"|!?\d+)', ir, re.MULTILINE)
        assert found
        return found[1]

    spelt = field(field(field(location, "scope"), "file"), "filename")[1:-1].encode()
    name = re.sub(
        rb"\\(\\|\w\w)", lambda m: bytes.fromhex(m[1].decode().replace("\\", "5c")), spelt
    )
    return Path(name.decode(errors="replace")), int(field(location, "line"))
