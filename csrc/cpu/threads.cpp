#include "cpu/threads.h"
#include "core/backend_module.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "os/os.h"

namespace kw::cpu {
namespace {

constexpr int kMaxWorkers = 1024;
constexpr std::size_t kWorkerStackBytes = 8 << 20;  // kernels keep their buffers there
// Waking a thread takes as long as a small op, so workers spin this long before they sleep.
constexpr std::chrono::microseconds kSpin{200};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

class Pool {
 public:
  explicit Pool(int threads) {
    while (threads_ < threads && os::start_thread<start>(this, kWorkerStackBytes)) ++threads_;
  }

  // False if another caller has the pool.
  bool run(i64 count, void (*task)(void*, i64), void* context) {
    const std::unique_lock turn(caller_, std::try_to_lock);
    if (!turn) return false;
    task_ = task;
    context_ = context;
    count_ = count;
    std::fegetenv(&environment_);
    next_ = 0;
    ++job_;
    if (sleepers_ > 0) {
      const std::lock_guard lock(sleep_);
      wake_.notify_all();
    }
    work();
    ++job_;
    for (int spins = 0; workers_ > 0; ++spins) spins < 4096 ? relax() : std::this_thread::yield();
    return true;
  }

 private:
  static void start(void* pool) { static_cast<Pool*>(pool)->serve(); }

  // Guided scheduling, as in OpenMP: chunks shrink, so that each thread streams through memory and
  // all finish together.
  void work() {
    for (i64 first = next_; first < count_;) {
      const i64 end = first + std::max<i64>((count_ - first) / (2 * threads_), 1);
      if (!next_.compare_exchange_weak(first, end)) continue;
      while (first < end) task_(context_, first++);
    }
  }

  [[noreturn]] void serve() {
    for (u64 done = 0;;) {
      const auto has_job = [&] { return job_ != done; };
      const auto deadline = std::chrono::steady_clock::now() + kSpin;
      while (!has_job() && std::chrono::steady_clock::now() < deadline) relax();
      if (!has_job()) {
        std::unique_lock lock(sleep_);
        ++sleepers_;
        wake_.wait(lock, has_job);
        --sleepers_;
      }
      // A worker counts itself before it reads job_, so that run() cannot return while it works.
      ++workers_;
      done = job_;
      if (done % 2) {
        std::fesetenv(&environment_);
        work();
      }
      --workers_;
    }
  }

  int threads_ = 1;
  void (*task_)(void*, i64) = nullptr;
  void* context_ = nullptr;
  i64 count_ = 0;
  // The caller's, which may flush subnormals. Results must not depend on which thread runs a task.
  std::fenv_t environment_;
  alignas(64) std::atomic<u64> job_{0};  // odd while a job is open
  alignas(64) std::atomic<i64> next_{0};
  std::atomic<int> workers_{0}, sleepers_{0};
  std::mutex caller_, sleep_;
  std::condition_variable wake_;
};

std::atomic<Pool*> current{nullptr};
std::atomic<bool> started{false};

// A forked child has none of the parent's threads, so it drops that pool and starts its own. The
// pool is not a function-local static, whose guard another thread could hold during a fork.
void leave_pool() {
  current = nullptr;
  started = false;
}
[[maybe_unused]] const bool registered = (os::call_in_forked_child(leave_pool), true);

Pool* pool() {
  if (!started && !started.exchange(true)) current = new Pool(thread_count());
  return current;
}

int count_threads() {
  if (const char* asked = std::getenv("KERNELWRIGHT_NUM_THREADS"); asked && *asked) {
    char* end;
    const long count = std::strtol(asked, &end, 10);
    if (*end || count < 1 || count > kMaxWorkers) {
      throw Failure{Code::failed, "KERNELWRIGHT_NUM_THREADS must be a number from 1 to " +
                                      std::to_string(kMaxWorkers) + ", not '" + asked + "'"};
    }
    return int(count);
  }
  if (const int allowed = os::allowed_processors()) return allowed;
  return std::max(int(std::thread::hardware_concurrency()), 1);
}

}  // namespace

int thread_count() {
  static const int count = count_threads();
  return count;
}

void run_tasks(i64 count, void (*task)(void*, i64), void* context) {
  Pool* shared = count > 1 && thread_count() > 1 ? pool() : nullptr;
  if (shared && shared->run(count, task, context)) return;
  for (i64 index = 0; index < count; ++index) task(context, index);
}

}  // namespace kw::cpu
