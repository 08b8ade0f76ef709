// Stands in for templates/dialects/cuda/hopper/copies.h, which is PTX.

FUNCTION void tma_load(u32 to, const TensorMap& map, u32 barrier, int i, int j, int k) {
  const int start[] = {i, j, k};
  kw_sim_tma_load(to, &map, barrier, 3, start, nullptr, 1 << kw_sim_cluster_rank());
}

FUNCTION void tma_load(u32 to, const TensorMap& map, u32 barrier, int i, int j, int k, int l) {
  const int start[] = {i, j, k, l};
  kw_sim_tma_load(to, &map, barrier, 4, start, nullptr, 1 << kw_sim_cluster_rank());
}

FUNCTION void tma_load_multicast(u32 to, const TensorMap& map, u32 barrier, int i, int j, int k,
                                 int l) {
  const int start[] = {i, j, k, l};
  kw_sim_tma_load(to, &map, barrier, 4, start, nullptr, 3);
}

FUNCTION void prefetch_map(const TensorMap&) {}
FUNCTION void publish_shared() { kw_sim_proxy_fence(); }

FUNCTION void tma_store(u32 from, const TensorMap& map, int i, int j, int k, int l) {
  const int start[] = {i, j, k, l};
  kw_sim_tma_store(from, &map, 4, start);
}

FUNCTION void commit_stores() { kw_sim_commit_stores(); }

template <int PENDING>
FUNCTION void wait_for_stores() {
  kw_sim_wait_for_stores(PENDING);
}

FUNCTION void tma_load_im2col(u32 to, const TensorMap& map, u32 barrier, int rank, int channel,
                              const int (&start)[3], int image, const u16 (&shift)[3]) {
  int first[] = {channel, start[0], start[1], start[2], 0};
  first[rank + 1] = image;
  kw_sim_tma_load(to, &map, barrier, rank + 2, first, shift, 1 << kw_sim_cluster_rank());
}
