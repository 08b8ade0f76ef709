// Makes an operand of 4-bit codes.

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
// A lane's pair of k is one byte of each word, so the codes need no repacking.
template <int PARTS, class E, int R, int C>
FUNCTION auto unpack_nibbles(Group& group, E, Shared<u8, R, C> codes,
                             const RowVector<R, i32>* zeros, const RowVector<R>* scales)
    -> decltype(narrow_pair(E(), nullptr), Operand<R, 2 * C>()) {
  const u32 own_byte = 0x1111 * member_of(group.lane);
  Operand<R, 2 * C> operand;
  settle(group);  // a product may still be reading these registers
  UNROLL for (Row<R> i = {0, row_origin(group.warp, group.lane)}; i.slot < i.SLOTS; ++i.slot) {
    UNROLL for (int left = 0; left < C; left += 16) {
      const Words<4> words = load_words<4>((const u32*)codes.at(i, left));
      const int part = left * PARTS / C;
      UNROLL for (int w = 0; w < 4; ++w) {
        const u32 pair =
            centred_pair<2>(E(), select_bytes(words.word[w], 0, own_byte), zeros[part](i));
        operand.of[i.slot / 2][left / 8 + w / 2].word[w % 2 * 2 + i.slot % 2] =
            scaled_pair(E(), pair, scales[part](i));
      }
    }
  }
  return operand;
}
#endif

template <int PARTS, class E, class Codes, int R>
FUNCTION Operand<R, 2 * Codes::COLUMNS> unpack_nibbles(LOCAL Group& group, E, Codes codes,
                                                       LOCAL const RowVector<R, i32>* zeros,
                                                       LOCAL const RowVector<R>* scales) {
  Tile<acc, R, 2 * Codes::COLUMNS> values;
  UNROLL for (auto j = first_column(group, values); j.slot < j.SLOTS; ++j.slot) {
    const int part = j.slot * PARTS / j.SLOTS;
    UNROLL for (auto i = first_row(group, values); i.slot < i.SLOTS; ++i.slot)
      values(i, j) = acc((codes(i, j >> 1) >> (j & 1) * 4 & 15) - zeros[part](i)) * scales[part](i);
  }
  return operand_of(group, values);
}
