// The block executor alone. Prints each claim that is false, and fails if there is one.
#include "cpu/executor.h"

#include <cstdio>
#include <cstring>
#include <set>
#include <thread>
#include <vector>

namespace {

int failures = 0;
#define CLAIM(claim) \
  if (!(claim)) ++failures, std::printf("line %d is false: %s\n", __LINE__, #claim)

template <class Thread>
const char* run(KwBlockShape shape, Thread thread) {
  return kw_run_block(
      shape, [](void* f, int index) { (*static_cast<Thread*>(f))(index); }, &thread);
}

bool says(const char* report, const char* part) { return report && std::strstr(report, part); }

void threads_that_never_wait_run_in_order_on_one_stack(KwBlockShape shape) {
  std::vector<int> order;
  std::set<void*> stacks;
  CLAIM(!run(shape, [&](int index) {
    order.push_back(kw_thread_index());
    stacks.insert(__builtin_frame_address(0));
  }));
  CLAIM(stacks.size() == 1 && int(order.size()) == shape.threads);
  for (int i = 0; i < shape.threads; ++i)
    CLAIM(order[i] == (shape.reversed ? shape.threads - 1 - i : i));
}

// Enough values are live across each barrier to fill the registers that a switch has to save.
void barriers_keep_each_thread_s_values(KwBlockShape shape) {
  std::vector<int> shared(shape.threads);
  CLAIM(!run(shape, [&](int index) {
    double a = index, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7;
    long p = index, q = p + 1, r = p + 2, s = p + 3, t = p + 4, u = p + 5, v = p + 6, w = p + 7;
    for (int round = 0; round < 3; ++round) {
      shared[index] = index + round;
      const int votes = kw_barrier(index % 2 == 0), next = (index + 1) % shape.threads;
      CLAIM(votes == (shape.threads + 1) / 2 && shared[next] == next + round);
      kw_barrier(false);
      a += votes, b += votes, c += votes, d += votes, e += votes, f += votes, g += votes,
          h += votes;
      p ^= votes, q ^= votes, r ^= votes, s ^= votes, t ^= votes, u ^= votes, v ^= votes,
          w ^= votes;
    }
    const long votes = (shape.threads + 1) / 2;
    CLAIM(a + b + c + d + e + f + g + h == 8 * index + 28 + 24 * votes);
    CLAIM((p ^ votes) + (q ^ votes) + (r ^ votes) + (s ^ votes) + (t ^ votes) + (u ^ votes) +
              (v ^ votes) + (w ^ votes) ==
          8 * index + 28);
  }));
}

void shuffles_stay_within_a_warp(int warp, bool reversed) {
  CLAIM(!run({4 * warp, warp, reversed}, [&](int index) {
    double total = index;
    for (int mask = warp / 2; mask; mask /= 2) total += kw_shuffle(total, kw_lane() ^ mask);
    CLAIM(total == warp * (index / warp * warp) + warp * (warp - 1) / 2);
  }));
}

void mistakes_are_reported(int warp, bool reversed) {
  const KwBlockShape shape = {2 * warp, warp, reversed};
  const char* report = run(shape, [](int index) {
    kw_at("k.j2", 7, true);
    if (index != 5) kw_barrier(false);
  });
  CLAIM(says(report, "divergent barrier: thread 0 is at the barrier at k.j2:7, but thread 5 has"));
  report = run(shape, [](int index) {
    kw_at("k.j2", 1 + index % 2, true);
    kw_shuffle(index, 0);
  });
  CLAIM(says(report, "divergent warp") && says(report, "k.j2:1") && says(report, "k.j2:2"));
  CLAIM(says(run(shape, [&](int) { kw_require_lane(warp); }), "shuffle outside the warp"));
  CLAIM(says(run({warp + 1, warp}, [&](int) { kw_require_lane(1); }), "lane 1 of 1"));
  CLAIM(says(run({1025, warp}, [](int) {}), "from 1 to 1024 threads"));
}

void claim_all() {
  for (int warp : {32, 64}) {
    for (bool reversed : {false, true}) {
      mistakes_are_reported(warp, reversed);  // first, so that the rest run after abandoned blocks
      shuffles_stay_within_a_warp(warp, reversed);
      for (int threads : {1, 31, 100, 1024}) {
        threads_that_never_wait_run_in_order_on_one_stack({threads, warp, reversed});
        barriers_keep_each_thread_s_values({threads, warp, reversed});
      }
    }
  }
}

}  // namespace

int main() {
  std::thread other(claim_all);
  claim_all();
  other.join();
  return failures != 0;
}
