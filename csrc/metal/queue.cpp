#include "metal/queue.h"

#include <utility>
#include <vector>

namespace kw::metal {
namespace {

// An idle GPU gets a launch at once. While it is busy, this many share a command buffer.
constexpr int kBatchLaunches = 32;

MTL::Size size_of(Dim3 extent) { return MTL::Size(extent.x, extent.y, extent.z); }

Failure failure_of(MTL::CommandBuffer* commands) {
  const NS::Error* error = commands->error();
  Failure failed = failure("running a command buffer", error);
  const NS::Integer code = error ? error->code() : 0;
  // Any other failure leaves the queue fit for the next batch.
  if (code == MTL::CommandBufferErrorAccessRevoked || code == MTL::CommandBufferErrorDeviceRemoved)
    return loss("a failed command buffer: " + text_of(error->localizedDescription()));
  if (code == MTL::CommandBufferErrorOutOfMemory) failed.code = Code::out_of_memory;
  return failed;
}

}  // namespace

Queue::Queue(const Device& device)
    : queue_(check(device.handle()->newCommandQueue(), "making a command queue")),
      fence_(check(device.handle()->newFence(), "making a fence")),
      absent_(device.allocate(16)) {}

void Queue::launch(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  if (!open_) open();
  encoder_->setComputePipelineState(static_cast<const Pipeline*>(launch.kernel)->state.get());
  for (int i = 0; i < launch.argument_count; ++i) {
    const KernelArgument& argument = launch.arguments[i];
    if (argument.bytes) {
      encoder_->setBytes(argument.bytes, argument.size, i);
    } else if (auto* buffer = static_cast<MTL::Buffer*>(argument.buffer.base)) {
      // An empty view may start at the end of its buffer, where Metal binds nothing.
      const NS::UInteger offset = argument.buffer.offset;
      encoder_->setBuffer(buffer, offset && offset >= buffer->length() ? 0 : offset, i);
    } else {
      encoder_->setBuffer(absent_.get(), 0, i);
    }
  }
  encoder_->setThreadgroupMemoryLength(shared_length(launch), 0);
  encoder_->dispatchThreadgroups(size_of(launch.grid), size_of(launch.block));
  retire();
  if (++open_launches_ == kBatchLaunches || committed_.empty()) commit();
}

void Queue::copy(MTL::Buffer* to, MTL::Buffer* from, std::size_t from_offset, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  commit();
  MTL::CommandBuffer* commands = check(queue_->commandBuffer(), "making a command buffer");
  MTL::BlitCommandEncoder* blit = check(commands->blitCommandEncoder(), "making an encoder");
  if (!committed_.empty()) blit->waitForFence(fence_.get());
  blit->copyFromBuffer(from, from_offset, to, 0, bytes);
  blit->updateFence(fence_.get());
  blit->endEncoding();
  commands->commit();
  committed_.push_back(retained(commands));
}

void Queue::wait() {
  std::unique_lock lock(mutex_);
  commit();
  std::vector<Owned<MTL::CommandBuffer>> awaited;
  for (const auto& commands : committed_) awaited.push_back(retained(commands.get()));
  lock.unlock();  // so that other threads may launch meanwhile
  for (const auto& commands : awaited) commands->waitUntilCompleted();
  lock.lock();
  retire();
  if (failure_) throw *std::exchange(failure_, std::nullopt);
}

u64 Queue::last_batch() {
  const std::lock_guard lock(mutex_);
  retire();
  const u64 pending = committed_.size() + (open_ ? 1 : 0);
  return pending ? retired_ + pending : 0;
}

bool Queue::is_done(u64 batch) {
  const std::lock_guard lock(mutex_);
  retire();
  if (committed_.empty()) commit();
  return batch <= retired_;
}

void Queue::open() {
  auto commands = retained(check(queue_->commandBuffer(), "making a command buffer"));
  // This encoder is serial: each launch sees what the one before wrote.
  encoder_ = retained(check(commands->computeCommandEncoder(), "making an encoder"));
  if (!committed_.empty()) encoder_->waitForFence(fence_.get());
  open_ = std::move(commands);
}

void Queue::commit() {
  if (!open_) return;
  committed_.push_back(std::move(open_));
  encoder_->updateFence(fence_.get());
  encoder_->endEncoding();
  encoder_.reset();
  open_launches_ = 0;
  committed_.back()->commit();
}

// Releases the command buffers that have completed, and with them their buffers.
void Queue::retire() {
  for (; !committed_.empty(); committed_.pop_front(), ++retired_) {
    const MTL::CommandBufferStatus status = committed_.front()->status();
    if (status < MTL::CommandBufferStatusCompleted) return;
    if (status == MTL::CommandBufferStatusError && !failure_)
      failure_ = failure_of(committed_.front().get());
  }
}

}  // namespace kw::metal
