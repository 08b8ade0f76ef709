#include "cpu/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace {

using Axis = KwCopyAxis;
using Index = long long;

// The widest vector that every processor has.
constexpr int kVectorBytes = 16;

template <class E>
struct Lanes {
  static constexpr int kCount = kVectorBytes / sizeof(E);
  typedef E Element __attribute__((may_alias));
  typedef E Vector __attribute__((vector_size(kVectorBytes), aligned(sizeof(E)), may_alias));

  // Interleaves the halves of a and b that start at lane FIRST.
  template <int FIRST, size_t... J>
  static Vector zip(Vector a, Vector b, std::index_sequence<J...>) {
    return Vector{(J % 2 ? b : a)[FIRST + J / 2]...};
  }

  template <size_t... J>
  static Vector evens(Vector a, Vector b, std::index_sequence<J...>) {
    return Vector{(2 * J < kCount ? a : b)[2 * J % kCount]...};
  }

  // A square of kCount lines: log2(kCount) perfect shuffles transpose it.
  static void transpose(E* to, Index to_step, const E* from, Index from_step) {
    constexpr auto lanes = std::make_index_sequence<kCount>();
    Vector lines[kCount], mixed[kCount];
    for (int i = 0; i < kCount; ++i) lines[i] = *(const Vector*)(from + i * from_step);
#pragma GCC unroll 4
    for (int done = 1; done < kCount; done *= 2) {
      for (int i = 0; i < kCount / 2; ++i) {
        mixed[2 * i] = zip<0>(lines[i], lines[i + kCount / 2], lanes);
        mixed[2 * i + 1] = zip<kCount / 2>(lines[i], lines[i + kCount / 2], lanes);
      }
      for (int i = 0; i < kCount; ++i) lines[i] = mixed[i];
    }
    for (int i = 0; i < kCount; ++i) *(Vector*)(to + i * to_step) = lines[i];
  }
};

template <int BYTES>
void move(char* to, const char* from) {
  typedef char Bytes __attribute__((vector_size(BYTES), aligned(1), may_alias));
  *(Bytes*)to = *(const Bytes*)from;
}

// Lines of at least MOVE bytes. The last move of each overlaps the one before.
template <int MOVE>
void copy_lines(char* to, const char* from, Index bytes, Axis lines) {
  constexpr Index kLongLine = 128;
  if constexpr (MOVE > 1)
    if (bytes < MOVE) return copy_lines<MOVE / 2>(to, from, bytes, lines);
  for (Index i = 0; i < lines.size; ++i) {
    char* const line = to + i * lines.to;
    const char* const source = from + i * lines.from;
    if (MOVE == kVectorBytes && bytes > kLongLine) {
      std::memmove(line, source, bytes);
    } else {
      for (Index j = 0; j < bytes - MOVE; j += MOVE) move<MOVE>(line + j, source + j);
      move<MOVE>(line + bytes - MOVE, source + bytes - MOVE);
    }
  }
}

// The target moves least along `columns`.
template <class E>
void copy_plane(E* to, const E* from, Axis columns, Axis lines) {
  using Vector = typename Lanes<E>::Vector;
  using Element = typename Lanes<E>::Element;
  constexpr Index N = Lanes<E>::kCount, kBytes = sizeof(E), kShortLine = 8;
  if (columns.to == 1 && columns.from == 1) {
    const Axis in_bytes = {lines.size, lines.to * kBytes, lines.from * kBytes};
    copy_lines<kVectorBytes>((char*)to, (const char*)from, columns.size * kBytes, in_bytes);
  } else if (columns.to == 1 && columns.from == 0 && columns.size >= N) {
    for (Index i = 0; i < lines.size; ++i) {
      E* const line = to + i * lines.to;
      const Vector splat = Vector{} + ((const Element*)from)[i * lines.from];
      for (Index j = 0; j < columns.size - N; j += N) *(Vector*)(line + j) = splat;
      *(Vector*)(line + columns.size - N) = splat;
    }
  } else if (columns.to == 1 && lines.from == 1 && std::min(columns.size, lines.size) >= N) {
    for (Index top = 0; top < lines.size; top += N) {
      for (Index left = 0; left < columns.size; left += N) {
        const Index i = std::min(top, lines.size - N), j = std::min(left, columns.size - N);
        Lanes<E>::transpose(to + i * lines.to + j, lines.to, from + i + j * columns.from,
                            columns.from);
      }
    }
  } else {
    if (columns.size < std::min(lines.size, kShortLine)) std::swap(columns, lines);
    for (Index i = 0; i < lines.size; ++i) {
      Element* const line = to + i * lines.to;
      const Element* const source = from + i * lines.from;
      Index j = 0;
      if (columns.to == 1 && columns.from == 2) {
        for (; j + N < columns.size; j += N) {
          const Vector* const pairs = (const Vector*)(source + 2 * j);
          *(Vector*)(line + j) = Lanes<E>::evens(pairs[0], pairs[1], std::make_index_sequence<N>());
        }
      }
#pragma GCC unroll 4
      for (; j < columns.size; ++j) line[j * columns.to] = source[j * columns.from];
    }
  }
}

template <class E>
void copy_planes(E* to, const E* from, const Axis* axes, int rank) {
  if (rank <= 2) return copy_plane(to, from, axes[0], rank == 2 ? axes[1] : Axis{1, 0, 0});
  const Axis& outer = axes[rank - 1];
  for (Index i = 0; i < outer.size; ++i)
    copy_planes(to + i * outer.to, from + i * outer.from, axes, rank - 1);
}

// Cache-oblivious: halves the longest axis until the box fits in L1.
template <class E>
void copy_blocks(E* to, const E* from, Axis* axes, int rank, Index count) {
  constexpr Index kMostBytes = 32 << 10;
  if (count * Index(sizeof(E)) <= kMostBytes) return copy_planes(to, from, axes, rank);
  Axis& longest =
      *std::max_element(axes, axes + rank, [](Axis a, Axis b) { return a.size < b.size; });
  const Index size = longest.size, half = size > 32 ? (size / 2 + 15) & -16 : size / 2;
  longest.size = half;
  copy_blocks(to, from, axes, rank, count / size * half);
  longest.size = size - half;
  copy_blocks(to + half * longest.to, from + half * longest.from, axes, rank,
              count / size * (size - half));
  longest.size = size;
}

// Sorts the axes by the target's steps, and coalesces them. At least one is left.
int simplify(Axis* axes, const Axis* given, int rank) {
  int kept = 0;
  for (const Axis* axis = given; axis < given + rank; ++axis) {
    if (axis->size == 1) continue;
    int at = kept++;
    for (; at > 0 && std::abs(axes[at - 1].to) > std::abs(axis->to); --at) axes[at] = axes[at - 1];
    axes[at] = *axis;
  }
  if (kept == 0) axes[0] = {1, 1, 1};
  int last = 0;
  for (int a = 1; a < kept; ++a) {
    Axis& before = axes[last];
    if (axes[a].to == before.to * before.size && axes[a].from == before.from * before.size)
      before.size *= axes[a].size;
    else
      axes[++last] = axes[a];
  }
  return last + 1;
}

template <class E>
void copy_box(E* to, const E* from, Axis* axes, int rank) {
  constexpr Index kSmallPlane = 64;
  Index count = 1;
  int second = 0, longest = 0;  // the source's fastest axis, and the longest but for axis 0
  for (int a = 0; a < rank; ++a) {
    count *= axes[a].size;
    if (axes[a].from && std::abs(axes[a].from) < std::abs(axes[second].from)) second = a;
    if (a > 0 && (longest == 0 || axes[a].size > axes[longest].size)) longest = a;
  }
  if (count == 0) return;
  const bool is_in_order = second == 0 && axes[0].size * Index(sizeof(E)) >= kVectorBytes;
  if (second == 0) second = rank > 1;
  if (axes[0].size * axes[second].size < kSmallPlane) second = longest;
  if (second > 1) std::rotate(axes + 1, axes + second, axes + second + 1);
  if (is_in_order && second <= 1)
    copy_planes(to, from, axes, rank);
  else
    copy_blocks(to, from, axes, rank, count);
}

// Where a sequence has got to, and how far a box that starts there can reach.
struct Cursor {
  const KwSequence& sequence;
  Index places[KW_COPY_AXES], offset = 0;
  int axis = 0;
  Index size, step, place;  // of what the box leaves of that axis

  Cursor(const KwSequence& sequence, Index done) : sequence(sequence) {
    Index index = sequence.first + done;
    for (int a = 0; a < sequence.rank; index /= sequence.axes[a++].size) {
      places[a] = index % sequence.axes[a].size;
      offset += places[a] * sequence.axes[a].step;
    }
    enter(0);
  }

  void enter(int a) {
    axis = a, size = sequence.axes[a].size, step = sequence.axes[a].step, place = places[a];
  }

  // Says whether the box can have another axis, after one of `length`.
  bool pass(Index length) {
    if (size % length || place % length) return false;
    size /= length, place /= length, step *= length;
    if (size > 1) return true;
    if (axis + 1 == sequence.rank) return false;
    enter(axis + 1);
    return true;
  }
};

template <class Copy>
void as_elements(void* to, const void* from, int bytes, Copy copy) {
  if (bytes == 1) return copy((uint8_t*)to, (const uint8_t*)from);
  if (bytes == 2) return copy((uint16_t*)to, (const uint16_t*)from);
  if (bytes == 4) return copy((uint32_t*)to, (const uint32_t*)from);
  copy((uint64_t*)to, (const uint64_t*)from);
}

}  // namespace

void kw_copy_box(void* to, const void* from, int bytes, const KwCopyAxis* given, int rank) {
  Axis axes[KW_COPY_AXES];
  rank = simplify(axes, given, rank);
  as_elements(to, from, bytes, [&](auto a, auto b) { copy_box(a, b, axes, rank); });
}

void kw_copy_plane(void* to, const void* from, int bytes, const Axis& columns, const Axis& lines) {
  as_elements(to, from, bytes, [&](auto a, auto b) { copy_plane(a, b, columns, lines); });
}

void kw_copy_sequence(void* to, const KwSequence& target, const void* from,
                      const KwSequence& source, int bytes, long long count) {
  for (Index done = 0; done < count;) {
    Cursor a(target, done), b(source, done);
    Axis axes[KW_COPY_AXES];
    int rank = 0;
    Index taken = 1;
    for (bool more = true; more && rank < KW_COPY_AXES;) {
      const Index length = std::min({a.size - a.place, b.size - b.place, (count - done) / taken});
      axes[rank++] = {length, a.step, b.step};
      taken *= length;
      more = length > 1 && a.pass(length) && b.pass(length);
    }
    kw_copy_box((char*)to + a.offset * bytes, (const char*)from + b.offset * bytes, bytes, axes,
                rank);
    done += taken;
  }
}
