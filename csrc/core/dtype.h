// The element types, in the order of the tool's dtypes.py.
#pragma once

#include <cstdint>

namespace kw {

enum class DType : std::uint8_t { f16, bf16, f32, f64, i32, i64 };

struct DTypeInfo {
  const char* name;    // NumPy's
  const char* suffix;  // of a kernel's symbol
  std::uint8_t size;
  std::uint8_t dlpack_code;
};

constexpr int kDTypeCount = 6;
constexpr DTypeInfo kDTypes[kDTypeCount] = {
    {"float16", "f16", 2, 2}, {"bfloat16", "bf16", 2, 4}, {"float32", "f32", 4, 2},
    {"float64", "f64", 8, 2}, {"int32", "i32", 4, 0},     {"int64", "i64", 8, 0},
};

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[int(dtype)]; }
constexpr int size_of(DType dtype) { return info(dtype).size; }
constexpr DType acc_of(DType dtype) { return dtype == DType::f64 ? DType::f64 : DType::f32; }

}  // namespace kw
