// A strict Objective-C runtime, with as much of Metal as the backend uses, on the simulator. The
// ledger knows a call by its selector. A failed `commit` fails its command buffer with that code.
// Its settings are environment variables:
//   KW_FAKE_IOS                    1 to be iOS (0)
//   KW_FAKE_SYSTEM                 the system's major version (26)
//   KW_FAKE_FAMILY                 the N of the GPU family AppleN; 0 for another maker's (7)
//   KW_FAKE_DEFAULT_DEVICE         0 for none, as over SSH (1)
//   KW_FAKE_DEVICES                in the list of all (1)
//   KW_FAKE_MEMORY                 bytes; one buffer may have half, and all are paged beyond it
//   KW_FAKE_WORKING_SET            the bytes that it recommends (three quarters of those)
//   KW_FAKE_SWAP                   bytes beyond the memory, after which a buffer is refused
//   KW_FAKE_VIRTUAL                1 to be a virtual machine's GPU (0)
//   KW_FAKE_LANES                  in every pipeline's SIMD groups (32)
//   KW_FAKE_PIPELINE_THREADS       the most that any pipeline allows in a block
//   KW_FAKE_PIPELINE_SHARED_BYTES  that every pipeline says it declares (0)
#include <dispatch/dispatch.h>
#include <objc/message.h>

#include "objc/commands.h"

namespace fake {
namespace {

Word fail_with(Message& message, const char* why) {
  if (Word* error = message.next<Word*>()) *error = Pool::autorelease(new Error(1, why));
  return 0;
}

struct Device : Object {
  Device() : Object("device") {}

  Word receive(Message& message) override {
    if (message == "respondsToSelector:") return true;
    if (message == "name") {
      const bool is_virtual = setting("VIRTUAL", 0);
      return Pool::autorelease(new String(is_virtual ? "Apple Paravirtual device" : "Fake GPU"));
    }
    if (message == "supportsFamily:") {
      const long family = message.next() - 1000;
      return family >= 1 && family <= setting("FAMILY", 7);
    }
    if (message == "maxThreadgroupMemoryLength") return max_shared_bytes();
    if (message == "maxBufferLength") return memory() / 2;
    if (message == "recommendedMaxWorkingSetSize") return setting("WORKING_SET", memory() / 4 * 3);
    if (message == "currentAllocatedSize") return Buffer::used;
    if (message == "newCommandQueue") return message.failure ? 0 : Word(new Queue);
    if (message == "newFence") return message.failure ? 0 : Word(new Fence);
    if (message == "newBufferWithLength:options:") return new_buffer(message);
    if (message == "newLibraryWithData:error:") {
      const std::string& image = at<Data>(message.next<void*>())->bytes;
      if (message.failure || image.rfind("MTLB", 0) != 0)
        return fail_with(message, "invalid library file");
      return Word(new Library(image.substr(4)));
    }
    if (message == "newComputePipelineStateWithFunction:error:") {
      const Function* function = at<Function>(message.next<void*>());
      if (message.failure) return fail_with(message, "the compiler service has gone");
      return Word(new Pipeline(function->simulated));
    }
    return Object::receive(message);
  }

  static Word memory() { return setting("MEMORY", 16l << 30); }

  static Word new_buffer(Message& message) {
    const Word length = message.next(), options = message.next();
    const auto storage = Storage(options >> 4 & 15);
    if (storage == kManaged && is_ios()) misuse("iOS has no managed storage");
    if (length == 0 || length > memory() / 2) misuse("a buffer of %lu bytes", length);
    if (message.failure || Buffer::used + length > memory() + setting("SWAP", 64l << 30)) return 0;
    return Word(new Buffer(length, storage, /*is_tracked=*/(options >> 8 & 3) != 1));
  }
};

// Every class that is asked for something is this one object.
struct Classes : Object {
  Classes() : Object("class") {}

  Word receive(Message& message) override {
    if (message == "alloc") return Word(new Pool);
    if (message == "processInfo") return Word(this);
    if (message == "isOperatingSystemAtLeastVersion:")
      return Word(setting("SYSTEM", 26)) >= message.next<Size>().width;
    if (message == "stringWithCString:encoding:")
      return message.failure ? 0 : Pool::autorelease(new String(message.next<const char*>()));
    return Object::receive(message);
  }
};

Device* device() {
  static Device* const only = new Device;
  return only;
}

}  // namespace
}  // namespace fake

using namespace fake;

#define LOCKED() const std::lock_guard lock(ledger.mutex)

extern "C" {

void* objc_lookUpClass(const char* name) {
  LOCKED();
  static Classes* const classes = new Classes;
  static const std::set<std::string> known = {"NSAutoreleasePool", "NSProcessInfo", "NSString"};
  return known.count(name) ? classes : nullptr;
}

void* objc_getProtocol(const char*) { return nullptr; }

SEL sel_registerName(const char* name) { return reinterpret_cast<SEL>(name); }

// A message to nil would do nothing, and C++ allows no call on a null pointer.
Word objc_msgSend(void* receiver, SEL selector, ...) {
  LOCKED();
  std::va_list arguments;
  va_start(arguments, selector);
  Message message(reinterpret_cast<const char*>(selector), arguments);
  if (!receiver) misuse("%s is sent to nil", message.selector.c_str());
  Object* object = Object::at(receiver);
  const Word result = message == "retain"    ? object->retain()
                      : message == "release" ? (object->release(), 0)
                                             : object->receive(message);
  va_end(arguments);
  return result;
}

void objc_msgSend_stret(void* result, void* receiver, SEL selector, ...) {
  LOCKED();
  Object::at<Device>(receiver);
  const char* name = reinterpret_cast<const char*>(selector);
  if (std::strcmp(name, "maxThreadsPerThreadgroup") != 0) misuse("a device does not know %s", name);
  const Word most = setting("FAMILY", 7) < 4 ? 512 : 1024;
  *static_cast<Size*>(result) = {most, most, most};
}

dispatch_data_t dispatch_data_create(const void* bytes, std::size_t size, dispatch_queue_t, void*) {
  LOCKED();
  if (requested_failure(__func__)) return nullptr;
  return reinterpret_cast<dispatch_data_t>(new Data({static_cast<const char*>(bytes), size}));
}

void dispatch_release(dispatch_data_t data) {
  LOCKED();
  Object::at<Data>(data)->release();
}

Word MTLCreateSystemDefaultDevice() {
  LOCKED();
  return requested_failure(__func__) || !setting("DEFAULT_DEVICE", 1) ? 0 : device()->retain();
}

Word MTLCopyAllDevices() {
  LOCKED();
  if (is_ios() && setting("SYSTEM", 26) < 18) misuse("there is no %s before iOS 18", __func__);
  if (requested_failure(__func__)) return 0;
  auto* all = new Array;
  all->items.resize(setting("DEVICES", 1), device());
  return Word(all);
}

// metal-cpp refers to these, and the backend has no use for them.
void MTLCopyAllDevicesWithObserver() { misuse("%s is called", __func__); }
void MTLRemoveDeviceObserver() { misuse("%s is called", __func__); }
void _Block_object_assign() { misuse("a block is copied"); }
void _Block_object_dispose() { misuse("a block is freed"); }
void* _NSConcreteStackBlock[32];

// The rest are for tests, which play another library in the same process.

// A buffer that Metal does not track, as MLX makes them. The test may look even at a private one.
Word kw_fake_buffer(Word length, bool is_private, char** memory) {
  LOCKED();
  auto* buffer = new Buffer(length, is_private ? kPrivate : kShared, /*is_tracked=*/false);
  *memory = buffer->memory;
  return Word(buffer);
}

Word kw_fake_allocated() {
  LOCKED();
  return Buffer::used;
}

char* kw_fake_memory(void* buffer) {
  LOCKED();
  return Object::at<Buffer>(buffer)->memory;
}
}
