// Checks of alignment and bounds, which a GPU needs and a CPU would let pass. It goes after a
// dialect's prelude, inside namespace kw.

#include "cpu/sites.h"

template <int N>
FUNCTION Words<N> load_aligned_words(GLOBAL const u32* from) {
  if (address_of(from) % (4 * N)) kw_sim_stop("a vector load is misaligned");
  return load_words<N>(from);
}

template <int N>
FUNCTION void store_aligned_words(GLOBAL u32* to, Words<N> words) {
  if (address_of(to) % (4 * N)) kw_sim_stop("a vector store is misaligned");
  store_words<N>(to, words);
}

#define load_words load_aligned_words
#define store_words store_aligned_words

#define CHECK_INDEX(array, term, index, size) kw_sim_check_index(array, term, index, size)
