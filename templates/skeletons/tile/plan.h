// Launches the kernel of tile.j2, for the plan that the tool writes from its template.
#pragma once

#include <algorithm>
#include <iterator>

#include "cuda/hopper.h"
#include "kernel/plan.h"

namespace kw {

#include "tile/layout.h"

// What one variant launches. It has one stage on a device without cp.async.
struct TileKernel {
  const char* name;
  Dims grid;
  int warps, cluster;
  u32 shared_bytes, one_stage_bytes;
};

// An array that TMA loads or stores. Its terms are `rank` of KernelLayout::terms.
struct TileMap {
  Buffer data;
  int first_term, rank, element_bytes;
  u32 box_rows;
  bool is_stored, repeats_rows;  // see Window::is_row
};

inline Buffer data_of(const Argument& array) { return array.given ? array.view.data : Buffer{}; }

inline TileGrid tile_grid(const Dims& size, int cluster, i64 band = 16, bool is_even = false) {
  const i64 down = divide_up(size[0], cluster),
            height = std::clamp<i64>(down, 1, divide_up(band, cluster));
  const i64 last = std::max<i64>(down - 1, 0) / height;
  return {0,
          {u32(size[0]), u32(size[1]), u32(size[2])},
          u32(down * size[1] * size[2]),
          extent_of(down * size[1]),
          extent_of(height * size[1]),
          {extent_of(height), extent_of(down - last * height)},
          u32(last),
          is_even};
}

inline TileGrid tile_grid(const Call& call, const TileKernel& kernel) {
  const Dims size = three_axes(call, kernel.grid);
  call.require(sizes::product(size) >> 31 == 0, "its grid has 2^31 tiles or more");
  return tile_grid(size, kernel.cluster);
}

// Says whether TMA can reach the array.
inline bool describe(const Call& call, const TileMap& array, const KernelTerm* terms,
                     cuda::TmaTiling& tiling) {
  View view = {};
  view.data = array.data;
  const u64 address = array.data.base ? call.address(view) : 0;
  const u32 width = 128 / array.element_bytes;
  tiling = {
      reinterpret_cast<void*>(address), array.element_bytes, 4, {1, 1, 1, 1}, {16, 16, 16, 16},
      {width, array.box_rows, 1, 1}};
  for (int axis = 0; axis < array.rank; ++axis) {
    const KernelTerm& term = terms[array.first_term + array.rank - 1 - axis];
    const i64 bytes = term.stride * array.element_bytes;
    if (term.size < 1 || term.size > 1 << 30 || term.folds) return false;
    if (axis == 1 && bytes == 0 && array.repeats_rows) tiling.box[1] = 1;
    if (term.size == 1 || (axis > 1 - array.repeats_rows && bytes == 0)) continue;
    if (axis == 0 ? term.stride != 1 : bytes <= 0 || bytes % 16 || bytes >> 40) return false;
    tiling.shape[axis] = term.size, tiling.strides[axis] = bytes;
  }
  // A row that ends inside a vector of 16 bytes is left to ordinary stores.
  return address && address % 16 == 0 &&
         !(array.is_stored && tiling.shape[0] * array.element_bytes % 16);
}

template <class Layout, class Launch>
KernelArguments tile_arguments(Call& call, std::initializer_list<Buffer> workspaces,
                               const Layout& layout, const Launch& launch) {
  KernelArguments list;
  list.add(call.fault_record());
  for (const Buffer& workspace : workspaces) list.add(workspace);
  call.add_operands(list);
  list.add(layout);
  list.add(launch);
  return list;
}

template <class Layout>
void launch_tiles(Call& call, const Layout& layout, std::initializer_list<Buffer> workspaces,
                  const TileKernel& kernel) {
  const DeviceInfo& device = call.device_info();
  const u32 bytes = device.copies_async ? kernel.shared_bytes : kernel.one_stage_bytes;
  call.require(bytes <= u32(device.most_shared_bytes),
               "its tiles need more shared memory than the device has");
  TileGrid grid = tile_grid(call, kernel);
  call.launch_grids(call.kernel(kernel.name), grid.count,
                    call.on_cpu() ? 1 : kernel.warps * device.warp, grid.first_block,
                    tile_arguments(call, workspaces, layout, grid), bytes);
}

inline bool has_architecture(const Call& call, const char* name) {
  return std::strcmp(call.device_info().architecture, name) == 0;
}

// Says whether the device runs this kernel of sm_90a, and TMA can do all its loads.
inline bool has_tma(Call& call, const KernelTerm* terms, const char* kernel,
                    std::initializer_list<TileMap> loaded) {
  cuda::TmaTiling tiling;
  const auto reaches = [&](const TileMap& array) { return describe(call, array, terms, tiling); };
  return cuda::hopper_kernel(call, kernel).handle &&
         std::all_of(loaded.begin(), loaded.end(), reaches);
}

template <int MAPS>
void add_map(const Call& call, HopperLaunch<MAPS>& launch, int m, const cuda::TmaTiling& tiling) {
  std::memcpy(&launch.maps[m], cuda::tensor_map(call, tiling).opaque, sizeof launch.maps[m]);
  launch.usable_maps |= 1u << m;
}

template <int MAPS, class Layout>
void launch_hopper_tiles(Call& call, const Layout& layout, std::initializer_list<Buffer> workspaces,
                         const TileKernel& kernel, std::initializer_list<TileMap> arrays) {
  HopperLaunch<MAPS> launch = {{}, tile_grid(call, kernel), 0};
  for (int m = 0; m < MAPS; ++m) {
    cuda::TmaTiling tiling;
    if (describe(call, arrays.begin()[m], layout.terms, tiling)) add_map(call, launch, m, tiling);
  }
  const i64 most = std::max(call.device_info().processors / kernel.cluster, 1);
  const i32 blocks = i32(std::min<i64>(launch.grid.count, most)) * kernel.cluster;
  call.launch_with(call.kernel(kernel.name), {blocks}, {(kernel.warps + 4) * 32},
                   kernel.shared_bytes, tile_arguments(call, workspaces, layout, launch));
}

}  // namespace kw
