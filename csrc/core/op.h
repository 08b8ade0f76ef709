// An op as its declaration describes it. The generated op table holds one of these for each.
#pragma once

#include "core/backend.h"
#include "core/dtype.h"

namespace kw {

class Call;

constexpr int kBackendCount = 4;

enum class Kind : std::uint8_t {
  array,
  real,
  number,
  integer,
  variant,
  flag,
  choice,
  dtype,
  axis,
  axes,
  per_axis,
  padding,
  triple
};

// How an array's dtype follows from the call's.
struct Element {
  enum Form : std::uint8_t { T, acc, fixed, chosen } form;
  DType dtype;  // if it is fixed

  bool operator==(Element other) const { return form == other.form && dtype == other.dtype; }
};

// An input such as `T|acc` may have either of two. For any other array they are the same.
struct Typing {
  Element first, second;
};

// Other typings, one for each parameter, with which an op is compiled again for some values of T.
struct Overload {
  u32 dtypes;
  const Typing* typings;
};

// One entry of a shape in a signature: `n` is a size, `*batch` a run of any number of axes, `...` a
// run that broadcasts, `3` a number and `n + 1` an expression.
struct Term {
  enum Form : std::uint8_t { size, run, broadcast, number, expression } form;
  i64 value;  // the number, or the symbol's place in Call::symbols
  const char* text;
  bool many = false;  // it stands for a run of axes
};

template <class Item>
struct List {
  const Item* items = nullptr;
  int count = 0;

  constexpr List() = default;
  template <int N>
  constexpr List(const Item (&array)[N]) : items(array), count(N) {}
  const Item* begin() const { return items; }
  const Item* end() const { return items + count; }
  const Item& operator[](int i) const { return items[i]; }
};

// A parameter or a result.
struct Parameter {
  const char* name;
  Kind kind;
  bool optional, or_number, read, written;
  Typing typing;
  List<Term> terms;
  const char* pattern;
  List<const char*> choices;  // a null one is None
  List<i64> variants;
  bool is_counter;  // a number in its place is refused while a graph is being captured
};

// An error that only a kernel can see.
struct Fault {
  u32 code;
  const char* message;
  const char* rest = nullptr;  // of a message that has a number, what follows it
};

// A compiler's target. It serves the devices whose architectures are from `first` to `last`. Names
// are ordered by length and then alphabetically, so that 90 comes before 100.
struct Architecture {
  const char *name, *first, *last;
};

struct Op {
  const char* name;
  List<Parameter> parameters;  // and after them the results
  int result_count, symbol_count;
  List<int> arrays;  // which of `parameters` are arrays, in the order that kernels take them
  u32 follows;       // a bit for each input whose memory order the results may copy
  int space;         // the symbol of the spatial axes, for PerAxis parameters, or -1
  bool in_place;     // as a map or a row op, whose result may be any input's identical view
  bool is_loop;      // its work is linear in its largest array
  void (*find_shapes)(Call&);
  int (*find_constants)(const Call&, double*);  // gives how many it wrote; null if there are none
  u32 declared;                                 // what T may be, with a bit for each DType
  u32 dtypes[kBackendCount];                    // what it may be in this build
  void (*plans[kBackendCount])(Call&);
  List<Fault> faults;
  List<Architecture> architectures[kBackendCount];  // empty if the op runs on every architecture
  u32 out_may_be;  // a bit for each input whose identical view a result of its type may be
  // If the op converts, what its DType parameter may be: as declared, and in this build. Otherwise
  // these are 0, and any such parameter names T.
  u32 declared_choices, choices[kBackendCount];
  bool moves_data;     // its kernels take T as an integer of the same size
  bool float_atomics;  // so the same call may give other bits
  bool has_faults;     // so Call::launch_blocks passes the record
  List<Overload> overloads;

  int parameter_count() const { return parameters.count - result_count; }
};

extern const List<const Op*> kOps;

}  // namespace kw
