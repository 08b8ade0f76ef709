"""csrc/cuda/driver.h declares the driver as cuda.h does."""

import re
import shutil
import site
import subprocess
from pathlib import Path

import pytest
from harness import prerequisites
from harness.cpp_checks import assert_compiles

# Our handles are all void* and our enums int, so types are compared as the calling convention
# sees them: by size and kind, and for a pointer by what it points to.
CHECKS = """
#include "cuda/driver.h"  // first, since some of its names are macros in cuda.h
#include <cuda.h>

// As in CUDA 12's header; 13's hides it. Its successor would rule out drivers before 12.3.
extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus*, cuuint64_t*,
                                              CUgraph*, const CUgraphNode**, size_t*);

template <class T, class = void> constexpr bool is_opaque = true;
template <class T> constexpr bool is_opaque<T, decltype(void(sizeof(T)))> = std::is_void_v<T>;

template <class A, class B>
constexpr bool alike() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
    using X = std::remove_pointer_t<A>;
    using Y = std::remove_pointer_t<B>;
    if constexpr (std::is_function_v<X>) return std::is_same_v<X, Y>;
    else if constexpr (is_opaque<X> || is_opaque<Y>) return is_opaque<X> && is_opaque<Y>;
    else if constexpr (std::is_class_v<X>) return std::is_class_v<Y> && sizeof(X) == sizeof(Y);
    else return alike<X, Y>();
  } else {
    return std::is_integral_v<A> && (std::is_integral_v<B> || std::is_enum_v<B>) &&
           sizeof(A) == sizeof(B);
  }
}

template <class R, class... A, class S, class... B>
constexpr bool alike(R (*)(A...), S (*)(B...)) { return alike<R, S>() && (alike<A, B>() && ...); }

// The header renames a function that has a newer version, so a name must survive expansion.
#define SPELLING(symbol) #symbol
#define FUNCTION(symbol, parameters)                                                        \\
  static_assert(alike(decltype(kw::cuda::Driver::symbol)(), decltype(&symbol)()), #symbol); \\
  static_assert(sizeof(#symbol) == sizeof(SPELLING(symbol)), #symbol " has a newer version");
#define CONSTANT(name, value) static_assert(name == value, #name);
KW_CUDA_FUNCTIONS(FUNCTION)
KW_CUDA_CONSTANTS(CONSTANT)
"""


@pytest.fixture(scope="module")
def include():
    """The toolkit's headers: those of the nvcc on the path, or of NVIDIA's Python packages."""
    folders = [p for root in site.getsitepackages() for p in Path(root).glob("nvidia/*/include")]
    if nvcc := shutil.which("nvcc"):
        steps = subprocess.run([nvcc, "--dryrun", "-E", "any.cu"], capture_output=True, text=True)
        folders += map(Path, re.findall(r'"-I([^"]+)"', steps.stderr))
    found = [folder for folder in folders if (folder / "cuda.h").is_file()]
    if not found:
        prerequisites.missing("there is no cuda.h")
    return found[0]


def test_each_function_and_constant_is_as_in_cuda_h(include):
    assert_compiles(CHECKS, include)


def test_each_error_that_cuda_h_says_ends_a_context_is_known_as_fatal(include):
    comment = r"/\*\*((?:(?!\*/).)*)\*/\s*CUDA_ERROR_\w+\s*=\s*(\d+)"
    errors = re.findall(comment, (include / "cuda.h").read_text(), re.DOTALL)
    fatal = [code for text, code in errors if "relaunched" in text]
    assert "719" in fatal
    known = """
        #include "cuda/driver.h"
        constexpr bool is_known(int code) {
          for (int fatal : kw::cuda::kFatalErrors) if (fatal == code) return true;
          return false;
        }
    """
    assert_compiles(known + "".join(f"static_assert(is_known({c}));\n" for c in fatal), include)


def test_a_parameter_of_the_wrong_size_would_be_noticed(include):
    wrong = "static_assert(alike((int (*)(unsigned*, size_t))0, decltype(&cuMemAlloc_v2)()));"
    with pytest.raises(AssertionError, match=r"static.assert"):
        assert_compiles(CHECKS + wrong, include)
