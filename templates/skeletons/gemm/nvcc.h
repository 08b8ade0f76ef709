// Plain operations, in the forms from which nvcc makes the best code.

// In a loop, nvcc would widen the step beforehand, and then multiply in 64 bits.
FUNCTION i64 stepped(i64 offset, int steps, int step) {
#ifdef __NVCC__
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(offset) : "r"(steps), "r"(step));
  return offset;
#else
  return offset + i64(steps) * step;
#endif
}

// Gives the pointer, and keeps nvcc from adding up its parts again for each access.
template <class E>
FUNCTION GLOBAL E* settled(GLOBAL E* pointer) {
#ifdef __NVCC__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

FUNCTION int settled(int number) {
#ifdef __NVCC__
  asm("" : "+r"(number));
#endif
  return number;
}

// With store_aligned, ptxas moves each vector to the same registers, and so waits for each store.
template <class E, class Held>
FUNCTION void store_together(GLOBAL E* to, Held vector) {
#ifdef __NVCC__
  const u32* w = vector.word;
  if constexpr (sizeof(vector) == 16)
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(w[0]), "r"(w[1]),
                 "r"(w[2]), "r"(w[3]));
  else if constexpr (sizeof(vector) == 8)
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(to), "r"(w[0]), "r"(w[1]));
  else
#endif
    store_aligned(to, vector);
}
