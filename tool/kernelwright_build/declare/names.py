"""The names that an author cannot use, and who has each of them."""

import keyword
import re
import sys
from collections.abc import Iterator, Mapping

from ..errors import AuthorError
from .declaration import Declaration
from .parameters import Kind

# The run-time names that a package has beside its ops. Later ones are only in PACKAGE.runtime.
RUNTIME_NAMES = [
    *("Array", "Backend", "BackendUnavailable", "Coverage", "NotCovered"),
    *("asarray", "backend", "backends", "coverage", "empty", "synchronize"),
]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CPP = _words("""
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t
    while xor xor_eq
""")
# Compilers define these, or the headers that nvcc puts before every source do.
_C_MACROS = _words("""
    linux unix i386 errno stdin stdout stderr math_errhandling NULL EOF NAN INFINITY HUGE_VAL
    BUFSIZ MAXFLOAT RAND_MAX
""")
_C_MACRO_FAMILY = re.compile(r"(M|FP|FLT|DBL|HALF)_[A-Z0-9_]+|U?(INT|LONG|CHAR|SHRT)_(MIN|MAX)")
_CUDA = _words("threadIdx blockIdx blockDim gridDim warpSize")
# The simulator compiles Metal as C++ for OpenCL, whose keywords come after Metal's own.
_METAL = _words("""
    kernel vertex fragment device constant thread threadgroup threadgroup_imageblock ray_data
    object_data metal half bfloat uchar ushort uint ulong size_t ptrdiff_t
    global local generic read_only write_only read_write pipe vec_step addrspace_cast
""")
_METAL_VECTOR = re.compile(
    r"(packed_)?(bool|u?char|u?short|u?int|u?long|half|bfloat|float)[234](x[234])?"
)
# Functions are not here: a parameter named cos only hides cos() from its own op's body.
_DIALECT = _words("""
    T acc f16 bf16 f32 f64 u16 u32 u64 i32 i64 Index3 Words WARP FUNCTION GLOBAL SHARED LOCAL
    PARAMETER SHARED_STORAGE UNROLL NO_UNROLL SIMD HAS_F64 thread_id block_id block_size grid_size
    barrier
""")
_GENERATED = _words("out kw ARRAYS Arrays Results Scalars PerAxis Padding Triple Inputs Outputs")
_RUN_TIME = frozenset(["runtime", *RUNTIME_NAMES])
_IMPORTED = _words("numpy ml_dtypes jinja2 pybind11 kernelwright_build scikit_build_core")


def check_package_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise AuthorError(
            f"{name!r} cannot name a package: use ASCII letters, digits and _, a letter first"
        )
    if keyword.iskeyword(name):
        raise AuthorError(f"{name!r} cannot name a package: Python reserves it")
    if name in sys.stdlib_module_names or name in _IMPORTED:
        raise AuthorError(f"{name!r} cannot name a package: it would hide the module of that name")


def check_names(op: Declaration, taken: Mapping[str, str], sizes_taken: Mapping[str, str]) -> None:
    """Refuses any name of an op that some backend could not compile.

    `taken` has the names that its skeletons reserve, each with its owner, and `sizes_taken` those
    that no size can have either.
    """
    owner = "the run-time package" if op.name in _RUN_TIME else _language_with(op.name)
    if op.name == "name":  # which each namespace of torch.ops has
        owner = "PyTorch"
    if owner:
        raise AuthorError(f"{op.name!r} cannot name an op: {owner} reserves it")

    derived = dict(_derived_names(op))
    for role, name in _variables(op):
        owners = sizes_taken if role == "size" else taken
        if owner := _language_with(name) or _kernel_code_with(name, owners):
            raise AuthorError(f"{name!r} cannot name a {role}: {owner} reserves it")
        if name in derived:
            raise AuthorError(f"{name!r} cannot name a {role}: kernels use it for {derived[name]}")

    choices = op.of_kind(Kind.choice)
    for parameter in choices:
        owner = _language_with(parameter.enum) or _kernel_code_with(parameter.enum, taken)
        if owner or sum(other.enum == parameter.enum for other in choices) > 1:
            raise AuthorError(
                f"{parameter.name!r} cannot name a choice: its type in kernels would be "
                f"{parameter.enum}, which {owner or 'another choice'} has"
            )
        for word in parameter.enumerators:
            is_macro = word in _DIALECT and word.isupper()
            if owner := _language_with(word) or ("the dialect" if is_macro else None):
                raise AuthorError(
                    f"{word!r} cannot be a choice of {parameter.name}: {owner} reserves it"
                )


def _variables(op: Declaration) -> Iterator[tuple[str, str]]:
    yield from (("parameter", parameter.name) for parameter in op.parameters)
    yield from (("constant", constant.parameter.name) for constant in op.constants)
    yield from (("result", result.name) for result in op.results)
    yield from (("size", name) for name in op.symbols if name.isidentifier())


def _derived_names(op: Declaration) -> Iterator[tuple[str, str]]:
    """The names that generated code makes from the author's, each with what it stands for."""
    for parameter in op.parameters:
        if parameter.optional:
            yield f"has_{parameter.name}", f"whether {parameter.name} was given"
        if parameter.choices:
            yield parameter.enum, f"the type of {parameter.name}"
    for operand in op.operands:
        yield f"Array_{operand.name}", f"the type of {operand.name}"


def _language_with(name: str) -> str | None:
    if not name.isascii() or not name.isidentifier():
        return "C++, where a name is ASCII letters, digits and _,"
    if name.startswith(("_", "kw_", "KW_")):
        return "generated code, like all that start with _ or kw_,"
    if name in _CPP or "__" in name:
        return "C++"
    if name in _C_MACROS or _C_MACRO_FAMILY.fullmatch(name):
        return "C++, as a macro,"
    if name in _METAL or _METAL_VECTOR.fullmatch(name):
        return "Metal"
    if name in _CUDA:
        return "CUDA"
    return "Python" if keyword.iskeyword(name) else None


def _kernel_code_with(name: str, taken: Mapping[str, str]) -> str | None:
    if name in _DIALECT:
        return "the dialect"
    if name in _GENERATED:
        return "generated code"
    return taken.get(name)
