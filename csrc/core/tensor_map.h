// An array as the copy engine of NVIDIA's Hopper GPUs sees it: cut into boxes, which it moves to
// and from shared memory. There a box is rows of 128 bytes at most, in the 128-byte swizzle.
#pragma once

#include <cstdint>

namespace kw {

constexpr int kMaxMapAxes = 5;

// Axis 0 is contiguous. What a box has outside the array is read as 0, and is not written.
struct Boxes {
  void* data;  // a multiple of 16
  int element_bytes;
  int rank;
  std::uint64_t shape[kMaxMapAxes];    // 1 to 2^32
  std::uint64_t strides[kMaxMapAxes];  // in bytes: multiples of 16 below 2^40
  std::uint32_t box[kMaxMapAxes];      // 1 to 256

  // For a convolution, the axes are channel, space and batch, and a box is box[0] channels at each
  // of box[1] windows. Along space axis i, the windows start from `first[i]` to `last[i]` past the
  // array's last place, `steps[i]` apart.
  bool of_windows = false;
  int first[kMaxMapAxes - 2] = {}, last[kMaxMapAxes - 2] = {}, steps[kMaxMapAxes - 2] = {};
};

// Goes to a kernel by value, inside its layout.
struct alignas(64) TensorMap {
  std::uint64_t opaque[16];
};

}  // namespace kw
