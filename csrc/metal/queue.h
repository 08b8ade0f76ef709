// The package's command queue. Work is gathered into batches, of one command buffer each.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "metal/device.h"

namespace kw::metal {

class Queue {
 public:
  explicit Queue(const Device& device);

  // The batch holds each buffer until the GPU is done with it.
  void launch(const Launch& launch);
  // After all earlier work.
  void copy(MTL::Buffer* to, MTL::Buffer* from, std::size_t from_offset, std::size_t bytes);
  // Waits for all work so far, and fails if a batch has failed since the last wait.
  void wait();

  // Batches are numbered from 1. This is the last one with any work, or 0 if all are done.
  u64 last_batch();
  bool is_done(u64 batch);

 private:
  void open();
  void commit();
  void retire();

  Owned<MTL::CommandQueue> queue_;
  // Orders batches. Metal overlaps them unless their buffers are hazard-tracked, and MLX's are not.
  Owned<MTL::Fence> fence_;
  Owned<MTL::Buffer> absent_;  // bound in place of an array that was not given

  std::mutex mutex_;
  Owned<MTL::CommandBuffer> open_;
  Owned<MTL::ComputeCommandEncoder> encoder_;
  int open_launches_ = 0;
  std::deque<Owned<MTL::CommandBuffer>> committed_;
  u64 retired_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace kw::metal
