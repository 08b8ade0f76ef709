#include "cpu/fiber.h"

#include <atomic>
#include <cstring>
#include <new>

#include "cpu/sanitizer.h"

#ifdef __APPLE__
#define KW_SWITCH_LABEL ".private_extern _kw_switch_stack\n.p2align 4\n_kw_switch_stack:\n"
#elif defined(_WIN32)
#define KW_SWITCH_LABEL ".globl kw_switch_stack\n.p2align 4\nkw_switch_stack:\n"
#else
#define KW_SWITCH_LABEL                                                                 \
  ".globl kw_switch_stack\n.hidden kw_switch_stack\n.type kw_switch_stack, %function\n" \
  ".p2align 4\nkw_switch_stack:\n"
#endif

// The context switch: pushes the callee-saved registers, stores the stack pointer in `*save`, and
// pops those at `load`. swapcontext also makes a system call, and takes 40 times as long.
#ifdef _WIN32
// With the System V ABI, the caller saves the extra registers that are callee-saved on Windows.
extern "C" __attribute__((sysv_abi)) void kw_switch_stack(void** save, void* load);
#else
extern "C" __attribute__((visibility("hidden"))) void kw_switch_stack(void** save, void* load);
#endif

#if defined(__x86_64__)
asm(".text\n" KW_SWITCH_LABEL R"(
  pushq %rbp
  pushq %rbx
  pushq %r12
  pushq %r13
  pushq %r14
  pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15
  popq %r14
  popq %r13
  popq %r12
  popq %rbx
  popq %rbp
  ret
)");
// A new fiber's frame: six registers, its entry point, a null return address for that function, and
// the four words of shadow space that Windows requires.
constexpr int kFrameWords = 12, kReturnWord = 6;
#elif defined(__aarch64__)
asm(".text\n" KW_SWITCH_LABEL R"(
  sub sp, sp, #160
  stp x29, x30, [sp]
  stp x19, x20, [sp, #16]
  stp x21, x22, [sp, #32]
  stp x23, x24, [sp, #48]
  stp x25, x26, [sp, #64]
  stp x27, x28, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x29, x30, [sp]
  ldp x19, x20, [sp, #16]
  ldp x21, x22, [sp, #32]
  ldp x23, x24, [sp, #48]
  ldp x25, x26, [sp, #64]
  ldp x27, x28, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  add sp, sp, #160
  ret
)");
constexpr int kFrameWords = 20, kReturnWord = 1;
#else
#define KW_UCONTEXT
#include <ucontext.h>
#endif

namespace kw::cpu {
namespace {

// A guard page costs two of the 65530 mappings that Linux allows a process, and every thread of the
// pool may want 1024 stacks.
constexpr int kMaxGuards = 8192;
std::atomic<int> guards;

thread_local Fiber* entering;
#if defined(KW_ASAN) || defined(_WIN32)
#define KW_TRACKS_STACKS
thread_local Fiber* leaving;
#endif

}  // namespace

Fiber::Fiber(std::size_t bytes) {
  if (bytes == 0) return;
  const std::size_t page = os::page_bytes();
  mapped_ = bytes + page;
  mapping_ = static_cast<char*>(os::map_stack(mapped_));
  if (!mapping_) throw std::bad_alloc();
  is_guarded_ = guards < kMaxGuards && os::guard_page(mapping_);
  guards += is_guarded_;
  // Stack colouring: tops at the same offset in a page would all map to the same cache sets.
  static thread_local unsigned made = 0;
  bottom_ = mapping_ + page;
  size_ = bytes - made++ * 320 % 4096;
  bounds_ = {mapping_ + mapped_, mapping_ + page, mapping_};
}

Fiber::~Fiber() {
  if (mapping_) os::unmap_stack(mapping_, mapped_);
  guards -= is_guarded_;
}

void Fiber::restart(void (*entry)()) {
  entry_ = entry;
  char* const top = const_cast<char*>(static_cast<const char*>(bottom_)) + size_;
#ifdef KW_ASAN
  if (registers_) __asan_unpoison_memory_region(registers_, top - static_cast<char*>(registers_));
#endif
#ifdef KW_UCONTEXT
  ucontext_t* context = reinterpret_cast<ucontext_t*>(top) - 1;
  getcontext(context);
  context->uc_stack.ss_sp = const_cast<void*>(bottom_);
  context->uc_stack.ss_size = size_ - sizeof *context;
  makecontext(context, begin, 0);
  registers_ = context;
#else
  void** frame = reinterpret_cast<void**>(top) - kFrameWords;
  std::memset(frame, 0, kFrameWords * sizeof *frame);
  frame[kReturnWord] = reinterpret_cast<void*>(begin);
  registers_ = frame;
#endif
}

void Fiber::switch_to(Fiber& next) {
  entering = &next;
#ifdef KW_TRACKS_STACKS
  leaving = this;
#endif
#ifdef KW_ASAN
  void* fake_stack;  // stays null, since the simulator turns off detect_stack_use_after_return
  __sanitizer_start_switch_fiber(&fake_stack, next.bottom_, next.size_);
#endif
#ifdef KW_UCONTEXT
  ucontext_t context;
  registers_ = &context;
  swapcontext(&context, static_cast<ucontext_t*>(next.registers_));
#else
  kw_switch_stack(&registers_, next.registers_);
#endif
  arrived();
}

void Fiber::begin() {
  entering->arrived();
  entering->entry_();
}

void Fiber::arrived() {
#ifdef KW_TRACKS_STACKS
  // This is also how the bounds of the caller's own stack are learned.
  leaving->bounds_ = os::exchange_stack_bounds(bounds_);
#endif
#ifdef KW_ASAN
  __sanitizer_finish_switch_fiber(nullptr, &leaving->bottom_, &leaving->size_);
#endif
}

}  // namespace kw::cpu
