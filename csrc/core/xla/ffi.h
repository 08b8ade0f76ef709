// The part of XLA's foreign function interface that we use, declared here so that building needs no
// jaxlib. It is version 0.1 as JAX 0.6 has it; later versions only add fields at the ends.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kw::ffi {

// XLA rejects a handler of a version newer than its own, so we claim the oldest that will do.
constexpr int kMajor = 0, kMinor = 1;

constexpr int kMetadataExtension = 1, kArrayAttribute = 1, kStringAttribute = 4;
constexpr int kInvalidArgument = 3, kResourceExhausted = 8, kUnimplemented = 12, kInternal = 13,
              kUnavailable = 14;
constexpr int kDataTypes[] = {10, 16, 11, 12, 4, 5};  // in the order of kw::DType

struct Error;
struct Context;

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

// What most structs start with, so that either side can tell which fields the other knows.
template <class Struct>
struct Head {
  std::size_t size = sizeof(Struct);
  Extension* extensions = nullptr;
};

struct Version {
  Head<Version> head;
  int major, minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Buffer {
  Head<Buffer> head;
  int dtype;
  void* data;
  std::int64_t rank;
  std::int64_t* shape;
};

struct Buffers {
  Head<Buffers> head;
  std::int64_t count;
  int* types;
  Buffer** items;
};

struct Text {
  const char* data;
  std::size_t length;
};

struct Array {
  int dtype;
  std::size_t count;
  void* data;
};

struct Attributes {
  Head<Attributes> head;
  std::int64_t count;
  int* types;
  Text** names;
  void** values;
};

struct CreateError {
  Head<CreateError> head;
  const char* message;
  int code;
};

struct DestroyError {
  Head<DestroyError> head;
  Error* error;
};

struct GetStream {
  Head<GetStream> head;
  Context* context;
  void* stream;
};

struct GetDevice {
  Head<GetDevice> head;
  Context* context;
  std::int32_t index;
};

struct Allocate {
  Head<Allocate> head;
  Context* context;
  std::size_t bytes, alignment;
  void* data;
};

struct Free {
  Head<Free> head;
  Context* context;
  std::size_t bytes;
  void* data;
};

struct Api {
  Head<Api> head;
  Version version;
  void* internal;
  Error* (*create_error)(CreateError*);
  void* error_message;
  void (*destroy_error)(DestroyError*);
  void* register_handler;
  Error* (*get_stream)(GetStream*);
  void* types_and_state[4];
  Error* (*allocate)(Allocate*);
  Error* (*free)(Free*);
  void* threads_futures_and_runs[6];
  Error* (*get_device)(GetDevice*);
};

struct Frame {
  Head<Frame> head;
  const Api* api;
  Context* context;
  int stage;
  Buffers operands, results;
  Attributes attributes;
};

}  // namespace kw::ffi
