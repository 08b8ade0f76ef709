// Metal's queues, command buffers and encoders.
//
// Work runs on the simulator, and as late as Metal's rules allow: when something waits for it, or
// the queue is full. So a missing wait gives a wrong result every time.
#pragma once

#include <xmmintrin.h>

#include <array>
#include <cstring>
#include <deque>
#include <functional>

#include "resources.h"

namespace fake {

struct Fence : Object {
  Fence() : Object("fence") {}
  long last_batch = 0;  // that updates it
};

struct CommandBuffer;

struct Queue : Object {
  Queue() : Object("queue") {}
  Word receive(Message& message) override;
  void run_until(long batch);

  std::deque<Held<CommandBuffer>> pending;
  long made = 0;
};

struct CommandBuffer : Object {
  enum Status { kNotEnqueued = 0, kCommitted = 2, kCompleted = 4, kError = 5 };

  explicit CommandBuffer(Queue* queue)
      : Object("command_buffer"), queue(queue), batch(++queue->made) {}
  Word receive(Message& message) override;

  void commit(int failure) {
    if (status != kNotEnqueued) misuse("a command buffer is committed twice");
    if (is_encoding) misuse("a command buffer is committed before endEncoding");
    for (const CommandBuffer* earlier : queue->pending) {
      for (const auto& [buffer, held] : buffers) {
        if (!buffer->is_tracked && earlier->buffers.count(buffer) && follows < earlier->batch)
          misuse("two command buffers use an untracked buffer, with no fence between them");
      }
    }
    status = kCommitted;
    error = failure;
    queue->pending.push_back(this);
  }

  void run() {
    if (!error)
      for (const auto& command : commands) command();
    commands.clear();
    buffers.clear();
    status = error ? kError : kCompleted;
  }

  const Held<Queue> queue;
  const long batch;
  Status status = kNotEnqueued;
  int error = 0;
  long follows = 0;  // the last batch that it waits for by a fence
  bool is_encoding = false;
  std::vector<std::function<void()>> commands;
  std::map<Buffer*, Held<Buffer>> buffers;
};

class Encoder : public Object {
 public:
  explicit Encoder(CommandBuffer* commands) : Object("encoder"), commands_(commands) {
    if (commands->is_encoding) misuse("a command buffer has two encoders at once");
    if (commands->status != CommandBuffer::kNotEnqueued) misuse("encoding after commit");
    commands->is_encoding = true;
  }
  ~Encoder() override {
    if (commands_) misuse("an encoder is released without endEncoding");
  }

  Word receive(Message& message) final {
    if (!commands_) misuse("%s after endEncoding", message.selector.c_str());
    if (message == "waitForFence:") {
      commands_->follows = at<Fence>(message.next<void*>())->last_batch;
      if (!commands_->follows) misuse("a wait for a fence that nothing updates");
    } else if (message == "updateFence:") {
      at<Fence>(message.next<void*>())->last_batch = commands_->batch;
    } else if (message == "endEncoding") {
      commands_->is_encoding = false;
      commands_ = nullptr;
    } else {
      encode(message);
    }
    return 0;
  }

 protected:
  virtual void encode(Message& message) = 0;
  Buffer* use(void* address) {
    Buffer* buffer = at<Buffer>(address);
    return commands_->buffers[buffer] = buffer;
  }

  Held<CommandBuffer> commands_;
};

class BlitEncoder : public Encoder {
  using Encoder::Encoder;

  void encode(Message& message) override {
    if (!(message == "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"))
      Object::receive(message);
    const Buffer* from = use(message.next<void*>());
    const Word from_offset = message.next();
    const Buffer* to = use(message.next<void*>());
    const Word to_offset = message.next(), bytes = message.next();
    if (from_offset + bytes > from->length || to_offset + bytes > to->length)
      misuse("a copy passes the end of a buffer");
    if (!is_ios() && (from_offset | to_offset | bytes) % 4)
      misuse("on macOS a copy's offsets and size are multiples of 4");
    commands_->commands.push_back(
        [=] { std::memcpy(to->memory + to_offset, from->memory + from_offset, bytes); });
  }
};

class ComputeEncoder : public Encoder {
  using Encoder::Encoder;

  // What is bound: an address in a buffer, or bytes.
  struct Slot {
    char* address = nullptr;
    std::string bytes;
  };

  void encode(Message& message) override {
    if (message == "setComputePipelineState:") {
      pipeline_ = at<Pipeline>(message.next<void*>());
    } else if (message == "setBuffer:offset:atIndex:") {
      const Buffer* buffer = use(message.next<void*>());
      const Word offset = message.next();
      if (offset >= buffer->length) misuse("an offset of %lu is outside its buffer", offset);
      slot(message.next()) = {buffer->memory + offset, {}};
    } else if (message == "setBytes:length:atIndex:") {
      const char* bytes = message.next<const char*>();
      const Word length = message.next();
      if (length > 4096) misuse("setBytes takes at most 4096 bytes, not %lu", length);
      slot(message.next()) = {nullptr, {bytes, length}};
    } else if (message == "setThreadgroupMemoryLength:atIndex:") {
      shared_bytes_ = message.next();
      if (shared_bytes_ % 16) misuse("threadgroup memory comes in multiples of 16 bytes");
    } else if (message == "dispatchThreadgroups:threadsPerThreadgroup:") {
      const Size grid = message.next<Size>();
      dispatch(grid, message.next<Size>());
    } else {
      Object::receive(message);
    }
  }

  Slot& slot(Word index) {
    if (index >= slots_.size()) misuse("there is no buffer index %lu", index);
    return slots_[index];
  }

  void dispatch(Size grid, Size block) {
    if (!pipeline_) misuse("a dispatch with no pipeline");
    const KwSimFunction* function = pipeline_->simulated;
    const KwSimKernel& kernel = *function->kernel;
    if (block.width * block.height * block.depth > pipeline_->max_threads())
      misuse("%s gets more threads than its pipeline allows", kernel.symbol);
    if (grid.width * block.width >> 32) misuse("%s has a grid past 32 bits", kernel.symbol);
    if (shared_bytes_ + pipeline_->shared_bytes() > max_shared_bytes())
      misuse("%s gets more threadgroup memory than the device has", kernel.symbol);
    std::vector<Slot> bound(slots_.begin(), slots_.begin() + kernel.argument_count);
    for (int i = 0; i < kernel.argument_count; ++i) {
      if (!bound[i].address && bound[i].bytes.size() < std::max(kernel.argument_sizes[i], 1u))
        misuse("%s lacks its buffer %d, or part of it", kernel.symbol, i);
    }
    const auto index = [](Size size) {
      return KwSimIndex{unsigned(size.width), unsigned(size.height), unsigned(size.depth)};
    };
    KwSimLaunch launch = {index(grid), index(block), unsigned(shared_bytes_), nullptr};
    commands_->commands.push_back([function, launch, bound]() mutable {
      std::vector<void*> arguments;
      for (Slot& slot : bound) {
        if (!slot.address) slot.address = slot.bytes.data();
        const bool is_value = function->kernel->argument_sizes[arguments.size()];
        arguments.push_back(is_value ? static_cast<void*>(slot.address) : &slot.address);
      }
      launch.arguments = arguments.data();
      // Metal may take a subnormal f32 for zero, as an operand and as a result.
      const unsigned mode = _mm_getcsr();
      _mm_setcsr(mode | 0x8040);
      if (const char* failure = kw_sim_launch(function, &launch)) misuse("%s", failure);
      _mm_setcsr(mode);
    });
    slots_ = {};  // Metal would keep them, and a binding that was forgotten would go unseen
  }

  Held<Pipeline> pipeline_;
  std::array<Slot, 31> slots_;
  Word shared_bytes_ = 0;
};

inline Word CommandBuffer::receive(Message& message) {
  if (message == "computeCommandEncoder")
    return message.failure ? 0 : Pool::autorelease(new ComputeEncoder(this));
  if (message == "blitCommandEncoder")
    return message.failure ? 0 : Pool::autorelease(new BlitEncoder(this));
  if (message == "status") return status;
  if (message == "error")
    return status == kError ? Pool::autorelease(new Error(error, "the GPU gave up")) : 0;
  if (message == "commit") return commit(message.failure), 0;
  if (!(message == "waitUntilCompleted")) return Object::receive(message);
  if (status == kNotEnqueued) misuse("a wait for a command buffer that was never committed");
  return queue->run_until(batch), 0;
}

inline Word Queue::receive(Message& message) {
  if (!(message == "commandBuffer")) return Object::receive(message);
  if (pending.size() == 64) run_until(pending.front()->batch);
  return message.failure ? 0 : Pool::autorelease(new CommandBuffer(this));
}

inline void Queue::run_until(long batch) {
  for (; !pending.empty() && pending.front()->batch <= batch; pending.pop_front())
    pending.front()->run();
}

}  // namespace fake
