// How a body of kernel.j2 reads and writes one element.

template <class E>
FUNCTION E read_element(GLOBAL const E* from) {
  return *from;
}
FUNCTION float read_element(GLOBAL const f16* from) { return widen_f16(from->bits); }
FUNCTION float read_element(GLOBAL const bf16* from) { return as_float(u32(from->bits) << 16); }

template <class E, class A>
FUNCTION void write_element(GLOBAL E* to, A value) {
  *to = E(value);
}
template <class A>
FUNCTION void write_element(GLOBAL f16* to, A value) {
  to->bits = u16(narrow_f16(before_narrowing(value), 0));
}
template <class A>
FUNCTION void write_element(GLOBAL bf16* to, A value) {
  to->bits = u16(narrow_bf16(before_narrowing(value), 0));
}

// An element of an output, of type E, that is read and assigned as an A.
template <class E, class A>
struct Slot {
  GLOBAL E* address;

  FUNCTION A get() const { return A(read_element((GLOBAL const E*)address)); }
  FUNCTION operator A() const { return get(); }
  FUNCTION A operator=(A value) const {
    write_element(address, value);
    return value;
  }
  FUNCTION A operator=(LOCAL const Slot& other) const { return *this = other.get(); }
  FUNCTION A operator+=(A value) const { return *this = get() + value; }
  FUNCTION A operator-=(A value) const { return *this = get() - value; }
  FUNCTION A operator*=(A value) const { return *this = get() * value; }
  FUNCTION A operator/=(A value) const { return *this = get() / value; }
};
