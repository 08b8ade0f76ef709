"""The core's own declarations of DLPack, NumPy and XLA agree with the real headers."""

import importlib.util
import re
from pathlib import Path

import numpy as np
import prerequisites
import pytest
from cpp_checks import CSRC, assert_compiles, same_fields

pytestmark = pytest.mark.unsanitized("it only runs the compiler")

DLPACK = """
#include <ATen/dlpack.h>
#include "core/dlpack.h"
#include "core/dtype.h"
using namespace kw::dlpack;
static_assert(kMajor == DLPACK_MAJOR_VERSION && kMinor <= DLPACK_MINOR_VERSION && kCpu == kDLCPU);
static_assert(kReadOnly == DLPACK_FLAG_BITMASK_READ_ONLY);
static_assert(kCopied == DLPACK_FLAG_BITMASK_IS_COPIED);
static_assert(sizeof(Tensor) == sizeof(DLTensor) && sizeof(Managed) == sizeof(DLManagedTensor));
static_assert(sizeof(Versioned) == sizeof(DLManagedTensorVersioned));
static_assert(std::is_same_v<DLPackDLTensorFromPyObjectNoSync, int (*)(void*, DLTensor*)>);
static_assert(std::is_same_v<DLPackCurrentWorkStream, int (*)(DLDeviceType, int32_t, void**)>);
constexpr int code(kw::DType dtype) { return kw::kDTypes[int(dtype)].dlpack_code; }
static_assert(code(kw::DType::f16) == kDLFloat && code(kw::DType::bf16) == kDLBfloat);
static_assert(code(kw::DType::f32) == kDLFloat && code(kw::DType::f64) == kDLFloat);
static_assert(code(kw::DType::i32) == kDLInt && code(kw::DType::i64) == kDLInt);
"""
DLPACK_STRUCTS = {
    ("Tensor", "DLTensor"): """data device_type=device.device_type device_id=device.device_id ndim
        code=dtype.code bits=dtype.bits lanes=dtype.lanes shape strides byte_offset""",
    ("Managed", "DLManagedTensor"): "tensor=dl_tensor context=manager_ctx deleter",
    ("Versioned", "DLManagedTensorVersioned"): """major=version.major minor=version.minor
        context=manager_ctx deleter flags tensor=dl_tensor""",
    ("Exchange", "DLPackExchangeAPI"): """major=header.version.major previous=header.prev_api
        view=dltensor_from_py_object_no_sync current_stream=current_work_stream""",
}
NUMPY = """
#include "core/numpy_abi.h"
#include <numpy/ndarraytypes.h>
using namespace kw::numpy;
static_assert(kWriteable == NPY_ARRAY_WRITEABLE && kInt == NPY_INT && kLong == NPY_LONG);
static_assert(kLongLong == NPY_LONGLONG && kHalf == NPY_HALF);
static_assert(kFloat == NPY_FLOAT && kDouble == NPY_DOUBLE);
"""
NUMPY_STRUCTS = {
    ("Descriptor", "PyArray_Descr"): """scalar_type=typeobj kind code=type byte_order=byteorder
        number=type_num""",
    ("Array", "PyArrayObject_fields"): """data rank=nd shape=dimensions strides base
        descriptor=descr flags""",
}
XLA = """
#include <xla/ffi/api/c_api.h>
#include "core/dtype.h"
#include "core/xla/ffi.h"
using namespace kw::ffi;
using TheirExtension = std::remove_pointer_t<decltype(XLA_FFI_CallFrame::extension_start)>;
static_assert(kMajor == XLA_FFI_API_MAJOR && kMinor <= XLA_FFI_API_MINOR);
static_assert(kMetadataExtension == XLA_FFI_Extension_Metadata);
static_assert(kArrayAttribute == XLA_FFI_AttrType_ARRAY);
static_assert(kStringAttribute == XLA_FFI_AttrType_STRING);
static_assert(kInvalidArgument == XLA_FFI_Error_Code_INVALID_ARGUMENT);
static_assert(kResourceExhausted == XLA_FFI_Error_Code_RESOURCE_EXHAUSTED);
static_assert(kUnimplemented == XLA_FFI_Error_Code_UNIMPLEMENTED);
static_assert(kInternal == XLA_FFI_Error_Code_INTERNAL);
static_assert(kUnavailable == XLA_FFI_Error_Code_UNAVAILABLE);
#define SAME_TYPE(a, B) static_assert(kDataTypes[int(kw::DType::a)] == XLA_FFI_DataType_##B);
SAME_TYPE(f16, F16) SAME_TYPE(bf16, BF16) SAME_TYPE(f32, F32) SAME_TYPE(f64, F64)
SAME_TYPE(i32, S32) SAME_TYPE(i64, S64)
"""
XLA_HEAD = "head.size=struct_size head.extensions=extension_start "
XLA_STRUCTS = {
    ("Extension", "TheirExtension"): "size=struct_size type next",
    ("Version", "XLA_FFI_Api_Version"): XLA_HEAD + "major=major_version minor=minor_version",
    ("Metadata", "XLA_FFI_Metadata"): "size=struct_size version=api_version traits",
    ("MetadataExtension", "XLA_FFI_Metadata_Extension"): "base=extension_base metadata",
    ("Buffer", "XLA_FFI_Buffer"): "dtype data rank shape=dims",
    ("Buffers", "XLA_FFI_Args"): "count=size types items=args",
    ("Buffers", "XLA_FFI_Rets"): "count=size types items=rets",
    ("Text", "XLA_FFI_ByteSpan"): "data=ptr length=len",
    ("Array", "XLA_FFI_Array"): "dtype count=size data",
    ("Attributes", "XLA_FFI_Attrs"): "count=size types names values=attrs",
    ("CreateError", "XLA_FFI_Error_Create_Args"): XLA_HEAD + "message code=errc",
    ("DestroyError", "XLA_FFI_Error_Destroy_Args"): XLA_HEAD + "error",
    ("GetStream", "XLA_FFI_Stream_Get_Args"): XLA_HEAD + "context=ctx stream",
    ("GetDevice", "XLA_FFI_DeviceOrdinal_Get_Args"): XLA_HEAD + "context=ctx index=device_ordinal",
    ("Allocate", "XLA_FFI_DeviceMemory_Allocate_Args"): "context=ctx bytes=size alignment data",
    ("Free", "XLA_FFI_DeviceMemory_Free_Args"): "context=ctx bytes=size data",
    ("Api", "XLA_FFI_Api"): """create_error=XLA_FFI_Error_Create destroy_error=XLA_FFI_Error_Destroy
        get_stream=XLA_FFI_Stream_Get get_device=XLA_FFI_DeviceOrdinal_Get
        allocate=XLA_FFI_DeviceMemory_Allocate free=XLA_FFI_DeviceMemory_Free""",
    ("Frame", "XLA_FFI_CallFrame"): XLA_HEAD
    + "api context=ctx stage operands=args results=rets attributes=attrs",
}


def assertions(structs):
    return "".join(same_fields(*names, fields) for names, fields in structs.items())


def test_dlpack_is_declared_as_pytorchs_header_has_it():
    torch = importlib.util.find_spec("torch")
    if torch is None:
        prerequisites.missing("PyTorch is not installed")
    assert_compiles(DLPACK + assertions(DLPACK_STRUCTS), Path(torch.origin).parent / "include")


def test_numpys_structs_are_declared_as_its_headers_have_them():
    assert_compiles(NUMPY + assertions(NUMPY_STRUCTS), np.get_include())


def test_the_entries_of_numpys_table_are_those_of_its_header():
    theirs = (Path(np.get_include()) / "numpy" / "__multiarray_api.h").read_text()
    ours = (CSRC / "core" / "numpy_abi.h").read_text()
    for our_name, name in [("kArrayType", "Type"), ("kNewFromDescr", "NewFromDescr")]:
        entry = re.search(rf"#define PyArray_{name}\s[^#]*?PyArray_API\[(\d+)\]", theirs)[1]
        assert re.search(rf"{our_name} = {entry}\b", ours)


def test_xlas_interface_is_declared_as_jaxlibs_header_has_it():
    jaxlib = importlib.util.find_spec("jaxlib")
    if jaxlib is None:
        prerequisites.missing("JAX is not installed")
    include = Path(jaxlib.submodule_search_locations[0]) / "include"
    assert_compiles(XLA + assertions(XLA_STRUCTS), include)
