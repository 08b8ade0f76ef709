// cp.async's interface for a GPU that lacks it: each copy is complete when it returns.
enum { HAS_ASYNC_COPY = 0 };

template <int BYTES, class E>
FUNCTION void copy_async(SHARED E* to, GLOBAL const E* from, bool inside = true) {
  Words<BYTES / 4> words = {};
  if (inside) words = load_words<BYTES / 4>((GLOBAL const u32*)from);
  *(SHARED Words<BYTES / 4>*)to = words;
}

FUNCTION void commit_copies() {}

template <int PENDING>
FUNCTION void await_copies() {}

// Its kernels do not overlap either.
FUNCTION void let_later_kernel_start() {}
FUNCTION void await_earlier_kernel() {}
