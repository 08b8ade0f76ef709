// Makes an operand of 4-bit codes. The bytes are transposed first, since it is column-major.
template <int PARTS, int R, int C>
FUNCTION Operand<R, 2 * C> unpack_nibbles(Group&, T, Shared<u8, R, C> codes,
                                          const RowVector<R, i32>* zeros,
                                          const RowVector<R>* scales) {
  Operand<R, 2 * C> operand;
  for (int left = 0; left < C; left += 4) {
    alignas(64) i32 bytes[4][R];
    for (int top = 0; top < R; top += 4)
      transpose_lines<4>(codes.at(top, left), SharedLayout<u8, R, C>::PITCH, bytes[0] + top, R);
    const i32* const zero = zeros[left * PARTS / C].of;
    const acc* const scale = scales[left * PARTS / C].of;
    for (int j = 0; j < 8; ++j) {
      acc* const to = operand.of + (2 * left + j) * R;
      SIMD for (int i = 0; i < R; ++i)
        to[i] = acc((bytes[j / 2][i] >> j % 2 * 4 & 15) - zero[i]) * scale[i];
    }
  }
  return operand;
}
