// Metal's buffers, libraries and pipelines.
#pragma once

#include "object.h"
#include "sim/simulator.h"

namespace fake {

enum Storage { kShared = 0, kManaged = 1, kPrivate = 2 };

struct Size {
  Word width, height, depth;
};

inline bool is_ios() { return setting("IOS", 0); }
inline Word max_shared_bytes() { return setting("FAMILY", 7) < 4 ? 16352 : 32 << 10; }

struct Buffer : Object {
  Buffer(Word length, Storage storage, bool is_tracked)
      : Object("buffer"),
        memory(static_cast<char*>(kw_sim_allocate(length))),
        length(length),
        storage(storage),
        is_tracked(is_tracked) {
    used += length;
  }
  ~Buffer() override {
    used -= length;
    kw_sim_release(memory);
  }
  Word receive(Message& message) override {
    if (message == "length") return length;
    if (message == "storageMode") return storage;
    if (!(message == "contents")) return Object::receive(message);
    if (storage == kPrivate) misuse("a private buffer has no contents for the host");
    return Word(memory);
  }

  static inline Word used = 0;
  char* const memory;
  const Word length;
  const Storage storage;
  const bool is_tracked;  // Metal orders the command buffers that use it
};

struct Function : Object {
  explicit Function(const KwSimFunction* simulated) : Object("function"), simulated(simulated) {}
  const KwSimFunction* const simulated;
};

// A stand-in for a metallib is "MTLB" and the name of its op.
struct Library : Object {
  explicit Library(std::string op) : Object("library"), op(std::move(op)) {}
  Word receive(Message& message) override {
    if (!(message == "newFunctionWithName:")) return Object::receive(message);
    const std::string& name = at<String>(message.next<void*>())->text;
    const KwSimFunction* simulated;
    if (message.failure || kw_sim_find(nullptr, op.c_str(), name.c_str(), &simulated)) return 0;
    return Word(new Function(simulated));
  }
  const std::string op;
};

struct Pipeline : Object {
  explicit Pipeline(const KwSimFunction* simulated) : Object("pipeline"), simulated(simulated) {}
  Word max_threads() const { return setting("PIPELINE_THREADS", simulated->kernel->max_threads); }
  Word shared_bytes() const { return setting("PIPELINE_SHARED_BYTES", 0); }
  Word receive(Message& message) override {
    if (message == "threadExecutionWidth") return setting("LANES", 32);
    if (message == "maxTotalThreadsPerThreadgroup") return max_threads();
    if (message == "staticThreadgroupMemoryLength") return shared_bytes();
    return Object::receive(message);
  }
  const KwSimFunction* const simulated;
};

}  // namespace fake
