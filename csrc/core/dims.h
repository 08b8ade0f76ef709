// A short list of sizes or strides that needs no allocation.
#pragma once

#include <initializer_list>
#include <string>

#include "core/backend.h"

namespace kw {

constexpr int kMaxRank = 16;

[[noreturn]] void too_many_axes(int rank);

class Dims {
 public:
  Dims() {}
  Dims(int count, i64 value) {
    for (int i = 0; i < count; ++i) push_back(value);
  }
  Dims(std::initializer_list<i64> values) { assign(values.begin(), int(values.size())); }
  Dims(const Dims& other) { *this = other; }
  Dims& operator=(const Dims& other) { return assign(other.values_, other.size_); }

  template <class Integer>
  Dims& assign(const Integer* values, int count) {
    if (count > kMaxRank) too_many_axes(count);
    for (int i = 0; i < count; ++i) {
      values_[i] = values[i];
      asm("");  // keeps this a loop: for a few axes, a call of memcpy is slower
    }
    size_ = count;
    return *this;
  }

  void push_back(i64 value) {
    if (size_ == kMaxRank) too_many_axes(size_ + 1);
    values_[size_++] = value;
  }

  void clear() { size_ = 0; }
  int size() const { return size_; }
  i64& operator[](int i) { return values_[i]; }
  i64 operator[](int i) const { return values_[i]; }
  const i64* begin() const { return values_; }
  const i64* end() const { return values_ + size_; }

  bool operator!=(const Dims& other) const { return !(*this == other); }
  bool operator==(const Dims& other) const {
    if (size_ != other.size_) return false;
    for (int i = 0; i < size_; ++i)
      if (values_[i] != other.values_[i]) return false;
    return true;
  }

 private:
  short size_ = 0;  // short, so that the compiler knows stores to ints and i64s cannot alias it
  i64 values_[kMaxRank];
};

// As Python prints a tuple.
std::string to_string(const Dims& dims);

}  // namespace kw
