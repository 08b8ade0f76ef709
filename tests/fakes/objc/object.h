// The fake's objects: reference counts, autorelease pools and the little of Foundation that is
// used. Callers hold the ledger's mutex.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "../ledger.h"

namespace fake {

using Word = std::uintptr_t;

class Message {
 public:
  Message(const char* selector, std::va_list& arguments)
      : selector(selector), failure(requested_failure(selector)), arguments_(arguments) {}

  bool operator==(const char* name) const { return selector == name; }
  template <class Argument = Word>
  Argument next() {
    return va_arg(arguments_, Argument);
  }

  const std::string selector;
  const int failure;  // the code that a test asked this call to fail with, or 0

 private:
  std::va_list& arguments_;
};

class Object {
 public:
  explicit Object(const char* kind) : kind(kind) {
    live().insert(this);
    count_live(kind, 1);
  }
  Object(const Object&) = delete;
  virtual ~Object() {
    live().erase(this);
    count_live(kind, -1);
  }

  template <class Kind = Object>
  static Kind* at(const void* address) {
    auto* object = static_cast<Object*>(const_cast<void*>(address));
    if (!live().count(object)) misuse("%p is used, and is no live object", address);
    auto* typed = dynamic_cast<Kind*>(object);
    if (!typed) misuse("a %s is passed for another kind of object", object->kind);
    return typed;
  }

  Word retain() { return ++references_, Word(this); }
  void release() {
    if (--references_ == 0) delete this;
  }
  virtual Word receive(Message& message) {
    misuse("a %s does not know %s", kind, message.selector.c_str());
  }

  const char* const kind;

 private:
  static std::set<Object*>& live() {
    static auto* objects = new std::set<Object*>;
    return *objects;
  }
  long references_ = 1;
};

// A reference that one object holds to another.
template <class Kind>
class Held {
 public:
  Held(Kind* object = nullptr) : object_(object) {
    if (object_) object_->retain();
  }
  Held(const Held& other) : Held(other.object_) {}
  Held& operator=(Held other) { return std::swap(object_, other.object_), *this; }
  ~Held() {
    if (object_) object_->release();
  }
  operator Kind*() const { return object_; }
  Kind* operator->() const { return object_; }

 private:
  Kind* object_;
};

class Pool : public Object {
 public:
  Pool() : Object("pool") { open_.push_back(this); }
  ~Pool() override {
    if (open_.empty() || open_.back() != this) misuse("pools are released out of order");
    for (Object* object : objects_) object->release();
    open_.pop_back();
  }
  Word receive(Message& message) override {
    return message == "init" ? Word(this) : Object::receive(message);
  }

  static Word autorelease(Object* object) {
    if (open_.empty()) misuse("a %s is autoreleased with no pool, and leaks", object->kind);
    return Word(open_.back()->objects_.emplace_back(object));
  }

 private:
  static inline thread_local std::vector<Pool*> open_;
  std::vector<Object*> objects_;
};

struct String : Object {
  explicit String(std::string text) : Object("string"), text(std::move(text)) {}
  Word receive(Message& message) override {
    return message == "UTF8String" ? Word(text.c_str()) : Object::receive(message);
  }
  const std::string text;
};

struct Error : Object {
  Error(int code, std::string text) : Object("error"), code(code), text(std::move(text)) {}
  Word receive(Message& message) override {
    if (message == "code") return code;
    if (message == "localizedDescription") return Pool::autorelease(new String(text));
    return Object::receive(message);
  }
  const int code;
  const std::string text;
};

struct Array : Object {
  Array() : Object("array") {}
  Word receive(Message& message) override {
    if (message == "count") return items.size();
    if (!(message == "objectAtIndex:")) return Object::receive(message);
    const Word index = message.next();
    if (index >= items.size()) misuse("an array has no item %lu", index);
    return Word(static_cast<Object*>(items[index]));
  }
  std::vector<Held<Object>> items;
};

struct Data : Object {
  explicit Data(std::string bytes) : Object("data"), bytes(std::move(bytes)) {}
  const std::string bytes;
};

}  // namespace fake
