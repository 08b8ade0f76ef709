// Who owns Metal's objects, and what a nil one means.
#pragma once

#include "core/backend_module.h"

#include <Metal/Metal.hpp>
#include <memory>
#include <string>

namespace kw::metal {

struct Release {
  void operator()(NS::Object* object) const { object->release(); }
};

// Not NS::SharedPtr, which calls members of null pointers.
template <class Object>
using Owned = std::unique_ptr<Object, Release>;

// For an object that came from a method whose name starts with neither `new` nor `copy`.
template <class Object>
Owned<Object> retained(Object* object) {
  if (object) object->retain();
  return Owned<Object>(object);
}

// Python's threads have no autorelease pool, so each call that gets an autoreleased object has one.
class Pool {
  Owned<NS::AutoreleasePool> pool_{NS::AutoreleasePool::alloc()->init()};
};

inline std::string text_of(const NS::String* string) {
  const char* text = string ? string->utf8String() : nullptr;
  return text ? text : "";
}

inline Failure failure(const std::string& doing, const NS::Error* error = nullptr) {
  const std::string why = error ? ": " + text_of(error->localizedDescription()) : "";
  return {Code::failed, "Metal failed at " + doing + why};
}

// Metal answers nil for what it could not make.
template <class Object>
Object* check(Object* made, const char* doing) {
  if (!made) throw failure(doing);
  return made;
}

}  // namespace kw::metal
