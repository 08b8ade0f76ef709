// These give what they get, and keep nvcc from looking at where it came from.

// Otherwise it adds up a pointer's parts again for each access.
template <class E>
FUNCTION GLOBAL E* settled(GLOBAL E* pointer) {
#ifdef __NVCC__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

// Otherwise, if only half of a word is used, it waits for the load at once to take that half out.
FUNCTION u32 settled(u32 word) {
#ifdef __NVCC__
  asm("" : "+r"(word));
#endif
  return word;
}
