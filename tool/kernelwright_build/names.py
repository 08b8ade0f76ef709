"""The names that an author cannot use, and who has each of them."""

import keyword
import re
import sys
from collections.abc import Collection, Iterator, Mapping

from .declaration import Declaration
from .errors import AuthorError
from .neighbours import OPERATORS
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
_BY_SKELETON: Mapping[str, frozenset[str]] = {
    "map": _words("N"),
    "rows": _words("""
        N row_column row_width row_sum row_mean row_mean_square row_max row_min row_first row_keep
        reduction keep Findings PASS PASSES KEPT VARYING PER_ROW
    """),
    "reduce": _words("N total count Reduction"),
    "gemm": _words("N product Problem"),
    "stencil": OPERATORS,
    "pairs": _words("""
        r inverse_r Pair Atom Barred Both Cell Excluded Gang Grid Held Interaction Job Layout
        Link Lister Near Quad Rest Seeker Separation Site Stretch Summer Sums
    """),
    "window": _words("N total count padded_count Reduction"),
    "kernel": _words("""
        thread_index workspace fault warp Layout Long3 Slot CHECK_INDEX shuffle shuffle_xor
        warp_sum warp_max warp_min
    """),
}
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


def check_names(op: Declaration, skeletons: Collection[str]) -> None:
    """Refuses any name of an op, built on these skeletons, that some backend could not compile."""
    owner = "the run-time package" if op.name in _RUN_TIME else _language_with(op.name)
    if op.name == "name":  # which each namespace of torch.ops has
        owner = "PyTorch"
    if owner:
        raise AuthorError(f"{op.name!r} cannot name an op: {owner} reserves it")

    derived = dict(_derived_names(op))
    for role, name in _variables(op):
        # Only kernel.j2 makes variables of sizes.
        users = [s for s in skeletons if role != "size" or s == "kernel"]
        if owner := _language_with(name) or _kernel_code_with(name, users):
            raise AuthorError(f"{name!r} cannot name a {role}: {owner} reserves it")
        if name in derived:
            raise AuthorError(f"{name!r} cannot name a {role}: kernels use it for {derived[name]}")

    choices = op.of_kind(Kind.choice)
    for parameter in choices:
        owner = _language_with(parameter.enum) or _kernel_code_with(parameter.enum, skeletons)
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


def _kernel_code_with(name: str, skeletons: Collection[str]) -> str | None:
    if name in _DIALECT:
        return "the dialect"
    if name in _GENERATED:
        return "generated code"
    return next((f"{s}.j2" for s in sorted(skeletons) if name in _BY_SKELETON.get(s, ())), None)
