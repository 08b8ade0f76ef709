// Strided copies, with which kernels pack what their loops cannot read in place. They move bits, so
// one copy of this code serves every op and dtype. Kernels include this, so it includes nothing.
#pragma once

enum { KW_COPY_AXES = 17 };

// Steps are in elements, and may be negative. A source's may be 0.
struct KwCopyAxis {
  long long size, to, from;
};

// An array's elements in C's order, from number `first` on. Axis 0 is the fastest.
struct KwSequence {
  long long first;
  int rank;
  struct {
    long long size, step;
  } axes[KW_COPY_AXES];
};

extern "C" {

// Copies a box of elements of 1, 2, 4 or 8 `bytes`, in the order that suits the caches.
void kw_copy_box(void* to, const void* from, int bytes, const KwCopyAxis* axes, int rank);

// The same with less to decide, for a small plane whose target moves least along `columns`.
void kw_copy_plane(void* to, const void* from, int bytes, const KwCopyAxis& columns,
                   const KwCopyAxis& lines);

// Copies `count` elements between arrays that may differ in shape.
void kw_copy_sequence(void* to, const KwSequence& target, const void* from,
                      const KwSequence& source, int bytes, long long count);
}
