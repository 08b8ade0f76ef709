// Gives the pointer, and keeps nvcc from adding up its parts again for each access.
template <class E>
FUNCTION GLOBAL E* settled(GLOBAL E* pointer) {
#ifdef __NVCC__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}
