// Fragment layouts: which lane holds which element, as in NVIDIA's PTX manual, AMD's matrix
// instruction calculator and Apple's MLX. They are independent of the dialects, so a mistake in a
// dialect gives a wrong result.
#include "sim/matrix.h"

#include <cstdint>
#include <cstring>

#include "cpu/executor.h"
#include "sim/bytes.h"
#include "sim/halves.h"
#include "sim/watch.h"

namespace {

struct Coordinate {
  int row, column;
};
using Locate = Coordinate (*)(int lane, int i);  // where a lane's element i is

struct Instruction {
  int lanes, m, n, k;
  int copies;  // of A and B that the warp holds
  Locate a, b, c;
};

// clang-format off
Coordinate mma_c(int lane, int i) { return {lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2}; }
Coordinate mma_f64_a(int lane, int i) { return {lane / 4 + i * 8, lane % 4}; }
Coordinate mma_f64_b(int lane, int) { return {lane % 4, lane / 4}; }
Coordinate mfma_c(int lane, int i) { return {lane / 16 * 4 + i, lane % 16}; }
Coordinate mfma_x4_a(int lane, int) { return {lane % 16, lane / 16}; }
Coordinate mfma_x4_b(int lane, int) { return {lane / 16, lane % 16}; }
Coordinate eight_k_a(int lane, int i) { return {lane % 16, lane / 16 * 8 + i}; }
Coordinate eight_k_b(int lane, int i) { return {lane / 16 * 8 + i, lane % 16}; }
Coordinate gfx12_c(int lane, int i) { return {lane / 16 * 8 + i, lane % 16}; }
Coordinate simdgroup(int lane, int i) {
  return {lane / 16 * 4 + lane / 2 % 4, lane / 8 % 2 * 4 + lane % 2 * 2 + i};
}

const Instruction kInstructions[] = {  // in the order of KwSimProduct
    {32, 16, 8, 16, 1,
     [](int l, int i) { return Coordinate{l / 4 + i / 2 % 2 * 8, l % 4 * 2 + i % 2 + i / 4 * 8}; },
     [](int l, int i) { return Coordinate{l % 4 * 2 + i % 2 + i / 2 * 8, l / 4}; },
     mma_c},
    {32, 16, 8, 32, 1,
     [](int l, int i) { return Coordinate{l / 4 + i / 4 % 2 * 8, l % 4 * 4 + i % 4 + i / 8 * 16}; },
     [](int l, int i) { return Coordinate{l % 4 * 4 + i % 4 + i / 4 * 16, l / 4}; },
     mma_c},
    {32, 16, 8, 4, 1, mma_f64_a, mma_f64_b, mma_c},
    {32, 8, 8, 4, 1, mma_f64_a, mma_f64_b, mma_c},
    {64, 16, 16, 16, 1,
     [](int l, int i) { return Coordinate{l % 16, l / 16 * 4 + i}; },
     [](int l, int i) { return Coordinate{l / 16 * 4 + i, l % 16}; },
     mfma_c},
    {64, 16, 16, 32, 1, eight_k_a, eight_k_b, mfma_c},
    {64, 16, 16, 4, 1, mfma_x4_a, mfma_x4_b, mfma_c},
    {64, 16, 16, 4, 1, mfma_x4_a, mfma_x4_b,
     [](int l, int i) { return Coordinate{i * 4 + l / 16, l % 16}; }},
    {32, 16, 16, 16, 2,
     [](int l, int i) { return Coordinate{l % 16, i}; },
     [](int l, int i) { return Coordinate{i, l % 16}; },
     [](int l, int i) { return Coordinate{i * 2 + l / 16, l % 16}; }},
    {32, 16, 16, 16, 1,
     [](int l, int i) { return Coordinate{l % 16, i / 4 * 8 + l / 16 * 4 + i % 4}; },
     [](int l, int i) { return Coordinate{i / 4 * 8 + l / 16 * 4 + i % 4, l % 16}; },
     gfx12_c},
    {32, 16, 16, 16, 1, eight_k_a, eight_k_b, gfx12_c},
    {32, 8, 8, 8, 1, simdgroup, simdgroup, simdgroup},
};
// clang-format on

struct Operands {
  const void* a;
  const void* b;
  void* c;
  bool is_done;
};

// Waits for the warp. The first lane to resume gets every lane's operands, before any has changed,
// and runs the instruction for all of them. The others get null.
Operands* const* meet(Operands& own, int lanes) {
  static Operands* warp[64];
  kw_require_lane(lanes - 1);
  const KwLanes met = kw_exchange(~0ul, reinterpret_cast<std::uintptr_t>(&own));
  if (own.is_done) return nullptr;
  if (__builtin_popcountl(met.present) != lanes)
    kw_stop("every lane of a warp has to reach a matrix instruction");
  for (int lane = 0; lane < lanes; ++lane) {
    warp[lane] = reinterpret_cast<Operands*>(met.bits[lane]);
    warp[lane]->is_done = true;
  }
  return warp;
}

template <class Accumulator>
Accumulator element_of(const void* registers, KwSimElement element, int i) {
  if (element > kw_sim_f64)
    return kw::sim::widen_byte(static_cast<const std::uint8_t*>(registers)[i], element);
  if (element >= kw_sim_f32) return static_cast<const Accumulator*>(registers)[i];
  const unsigned bits = static_cast<const std::uint16_t*>(registers)[i];
  return element == kw_sim_f16 ? kw_sim_widen_f16(bits) : kw_sim_widen_bf16(bits);
}

template <class Accumulator>
void gather(Accumulator (&matrix)[32][32], const Instruction& product, Locate locate, int size,
            KwSimElement element, Operands* const* warp, const void* Operands::* operand) {
  const int holders = product.lanes / product.copies;
  for (int lane = 0; lane < product.lanes; ++lane) {
    for (int i = 0; i < size / holders; ++i) {
      const Coordinate place = locate(lane, i);
      const Accumulator value = element_of<Accumulator>(warp[lane]->*operand, element, i);
      Accumulator& cell = matrix[place.row][place.column];
      if (lane >= holders && std::memcmp(&cell, &value, sizeof value) != 0)
        kw_stop("the halves of the wave hold different matrices");
      cell = value;
    }
  }
}

// An f32 holds any sum of 32 products of 8-bit integers exactly.
template <class Accumulator>
void multiply(const Instruction& product, KwSimElement element, Operands* const* warp) {
  Accumulator a[32][32], b[32][32], sums[16][16] = {};
  std::memset(b, 0, product.k * sizeof b[0]);  // for the columns past n
  gather(a, product, product.a, product.m * product.k, element, warp, &Operands::a);
  gather(b, product, product.b, product.k * product.n, element, warp, &Operands::b);
  for (int row = 0; row < product.m; ++row) {
    for (int k = 0; k < product.k; ++k) {
      for (int column = 0; column < 16; ++column) sums[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < product.lanes; ++lane) {
    for (int i = 0; i < product.m * product.n / product.lanes; ++i) {
      const Coordinate place = product.c(lane, i);
      const Accumulator sum = sums[place.row][place.column];
      if (kw::sim::is_integer(element))
        static_cast<unsigned*>(warp[lane]->c)[i] += int(sum);
      else
        static_cast<Accumulator*>(warp[lane]->c)[i] += sum;
    }
  }
}

void multiply_truncating(const Instruction& product, KwSimElement element, Operands* const* warp) {
  float a[32][32], b[32][32];
  gather(a, product, product.a, product.m * product.k, element, warp, &Operands::a);
  gather(b, product, product.b, product.k * product.n, element, warp, &Operands::b);
  for (int lane = 0; lane < product.lanes; ++lane) {
    Coordinate places[4];
    for (int i = 0; i < 4; ++i) places[i] = product.c(lane, i);
    kw::sim::Floats sums;
    std::memcpy(&sums, warp[lane]->c, sizeof sums);
    sums = kw::sim::add_fp8_terms(sums, [&](int k) {
      kw::sim::Floats terms = {};
      for (int i = 0; i < 4; ++i) terms[i] = a[places[i].row][k] * b[k][places[i].column];
      return terms;
    });
    std::memcpy(warp[lane]->c, &sums, sizeof sums);
  }
}

}  // namespace

void kw_sim_multiply(KwSimProduct which, KwSimElement element, const void* a, const void* b,
                     void* c) {
  const Instruction& product = kInstructions[which];
  Operands own = {a, b, c, false};
  Operands* const* warp = meet(own, product.lanes);
  if (!warp) return;
  if (which == kw_sim_mma_m16n8k32 && kw::sim::is_fp8(element))
    multiply_truncating(product, element, warp);
  else
    (element == kw_sim_f64 ? multiply<double> : multiply<float>)(product, element, warp);
}

void kw_sim_ldmatrix(unsigned* to, const void* row, bool transpose) {
  if (reinterpret_cast<std::uintptr_t>(row) % 16) kw_sim_stop("a row of ldmatrix is misaligned");
  kw::sim::watch_access(row, 16, false);
  Operands own = {row, nullptr, to, false};
  Operands* const* warp = meet(own, 32);
  for (int lane = 0; warp && lane < 32; ++lane) {
    for (int i = 0; i < 8; ++i) {
      const int major = lane / 4, minor = lane % 4 * 2 + i % 2;
      const void* source = warp[i / 2 * 8 + (transpose ? minor : major)]->a;
      static_cast<std::uint16_t*>(warp[lane]->c)[i] =
          static_cast<const std::uint16_t*>(source)[transpose ? major : minor];
    }
  }
}

void kw_sim_stmatrix(void* row, const unsigned* from, bool transposes) {
  if (reinterpret_cast<std::uintptr_t>(row) % 16) kw_sim_stop("a row of stmatrix is misaligned");
  unsigned words[4];
  Operands own = {from, nullptr, words, false};
  Operands* const* warp = meet(own, 32);
  for (int lane = 0; warp && lane < 32; ++lane) {
    for (int place = 0; place < 8; ++place) {
      const int entry = transposes ? place * 8 + lane % 8 : lane % 8 * 8 + place;
      std::memcpy(static_cast<char*>(warp[lane]->c) + 2 * place,
                  static_cast<const char*>(warp[entry / 2]->a) + lane / 8 * 4 + entry % 2 * 2, 2);
    }
  }
  kw::sim::watch_access(row, sizeof words, true);
  std::memcpy(row, words, sizeof words);
}
