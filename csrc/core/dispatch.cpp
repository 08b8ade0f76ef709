// A call from start to end. Every check comes before the first launch.
#include "core/dispatch.h"

#include <algorithm>
#include <vector>

#include "core/adapters/adapter.h"
#include "core/call.h"
#include "core/overlap.h"
#include "core/scalars.h"
#include "core/signature.h"

namespace kw {
namespace {

class Dispatch final : public Call {
 public:
  Dispatch(const Op& op, PyObject* const* objects, bool is_direct)
      : Call(op),
        objects_(objects),
        inputs_(op.parameter_count()),
        out_(objects[inputs_]),
        is_direct_(is_direct) {
    for (int i = 0; i < op.parameters.count; ++i) sources_[i].object = nullptr;
  }

  Ref run() {
    for (int i = 0; i < inputs_ && !dispatch_module_; ++i) named(i, [&] { read_array(i); });
    if (dispatch_module_) return dispatch_to_framework();
    match_dtypes(*this);
    match_shapes(*this);
    if (op.parameters.count > op.arrays.count || has_numbers_)
      for (int i = 0; i < inputs_; ++i) named(i, [&] { read_scalar(*this, i, objects_[i]); });
    check_coverage(*this, *device_);
    op.find_shapes(*this);
    if (out_ != Py_None) read_out();
    if (dispatch_module_) return dispatch_to_framework();
    for (int i : op.arrays)
      if (op.parameters[i].written && sources_[i].object) named(i, [&] { check_writable(i); });
    if (op.float_atomics) check_determinism();
    if (out_ == Py_None) allocate_results();
    if (!has_work()) return results();
    is_planning_ = true;
    if (device_->backend.is_host)
      op.plans[device_->slot](*this);
    else
      launch_on_gpu();
    for (int i : op.arrays)
      if (op.parameters[i].written && sources_[i].object)
        sources_[i].adapter->wrote(sources_[i].object);
    check_own_fault();
    return results();
  }

  Buffer workspace(i64 bytes) override {
    View view;
    view.device = device_;
    view.dtype = DType::f32;
    if (bytes < 0) fail(ErrorKind::value, "the size of its workspace overflows 64 bits");
    view.shape = {sizes::add(bytes, 3) / 4};
    view.strides = {1};
    workspaces_.push_back(allocate(view));
    if (held_ && !sources_[first_].adapter->has_graph_pool()) hold(workspaces_.back().get());
    return view.data;
  }

 private:
  // Where an array argument came from.
  struct Source {
    PyObject* object;
    Adapter* adapter;
  };

  std::string name_of(int index) const {
    if (index < inputs_) return op.parameters[index].name;
    return op.result_count == 1 ? "out" : "out[" + std::to_string(index - inputs_) + "]";
  }

  // Runs `step`, and prefixes any TypeError or ValueError with the argument's name.
  template <class Step>
  void named(int index, Step step) {
    try {
      step();
    } catch (Error& error) {
      if (error.kind == ErrorKind::type || error.kind == ErrorKind::value)
        error.message = name_of(index) + " " + error.message;
      throw;
    }
  }

  void read_array(int index) {
    const Parameter& parameter = op.parameters[index];
    Argument& argument = arguments[index];
    PyObject* object = objects_[index];
    argument.given = !(parameter.optional && object == Py_None);
    argument.real = 0;
    argument.integer = 0;
    if (parameter.kind == Kind::dtype) return read_chosen_dtype(*this, index, object);
    if (parameter.kind != Kind::array || !argument.given) return;
    if (Adapter* adapter = adapter_for(object)) return view(index, object, *adapter);
    read_in_place_of_array(parameter, object, argument);
    has_numbers_ = true;
  }

  // The first array decides the device, the stream and the results' library.
  void view(int index, PyObject* object, Adapter& adapter) {
    View& view = arguments[index].view;
    Ref keep;
    if (is_direct_)
      adapter.refuse_framework_dispatch(object);
    else if ((dispatch_module_ = adapter.framework_dispatch(object, !device_).module))
      return;
    adapter.view(object, stream_, view, keep);
    if (keep) borrowed_.push_back(std::move(keep));
    sources_[index] = {object, &adapter};
    check_size(view);
    if (!device_) {
      first_ = index;
      device_ = view.device;
      if (!device_->backend.is_host) {
        device_->check_overdue();
        device_->faults.check(op.name);
      }
      if (has_streams() && adapter.has_streams()) stream_ = adapter.stream(*device_);
    } else if (view.device != device_) {
      fail(ErrorKind::value, "is on " + view.device->name + ", but " + name_of(first_) + " is on " +
                                 device_->name + "; nothing is moved unasked");
    }
  }

  void read_out() {
    const bool is_several = op.result_count != 1;
    if (is_several && !PyTuple_Check(out_))
      fail(ErrorKind::type, "out must be a tuple of " + std::to_string(op.result_count) +
                                " arrays, not " + Py_TYPE(out_)->tp_name);
    if (is_several && PyTuple_GET_SIZE(out_) != op.result_count)
      fail(ErrorKind::value, "out must be a tuple of " + std::to_string(op.result_count) +
                                 " arrays, not of " + std::to_string(PyTuple_GET_SIZE(out_)));
    for (int i = inputs_; i < op.parameters.count && !dispatch_module_; ++i)
      named(i, [&] { read_result(i, is_several ? PyTuple_GET_ITEM(out_, i - inputs_) : out_); });
  }

  void read_result(int index, PyObject* object) {
    const View& found = arguments[index].view;
    const Dims shape = found.shape;
    const DType wanted = declared_dtype(op.parameters[index]);
    Adapter* adapter = adapter_for(object);
    if (!adapter)
      fail(ErrorKind::type, std::string("must be an array, not ") + Py_TYPE(object)->tp_name);
    view(index, object, *adapter);
    if (dispatch_module_) return;
    arguments[index].given = true;
    if (found.dtype != wanted)
      fail(ErrorKind::type, std::string("has dtype ") + info(found.dtype).name +
                                ", but the result's is " + info(wanted).name);
    if (found.shape != shape)
      fail(ErrorKind::value,
           "has shape " + to_string(found.shape) + ", but the result's is " + to_string(shape));
  }

  void check_writable(int index) const {
    const View& view = arguments[index].view;
    if (!view.writable) fail(ErrorKind::value, "is read-only");
    if (overlaps_itself(view))
      fail(ErrorKind::value, "overlaps itself: some of its elements share memory");
    if (op.parameters[index].read && view.shape != declared_shape(index))
      fail(ErrorKind::value,
           "is updated in place, so it cannot be broadcast to " + to_string(declared_shape(index)));
    if (view.empty()) return;
    const Footprint footprint(view);
    for (int other : op.arrays) {
      const View& theirs = arguments[other].view;
      if (other == index || !sources_[other].object || !footprint.meets(theirs)) continue;
      const Parameter &ours = op.parameters[index], &input = op.parameters[other];
      const bool is_declared = op.out_may_be >> other & 1 && !ours.read &&
                               view.dtype == theirs.dtype &&
                               ours.typing.first == input.typing.first;
      const bool may_be_same = is_declared || (op.in_place && !input.written);
      if (may_be_same && identical(view, theirs) && (is_declared || same_terms(index, other)))
        continue;
      if (overlap(view, theirs))
        fail(ErrorKind::value, "overlaps " + name_of(other) +
                                   (may_be_same ? " without being the identical view" : ""));
    }
  }

  // Integers add up to the same bits in any order.
  void check_determinism() const {
    for (int i : op.arrays)
      if (op.parameters[i].written && is_float(declared_dtype(op.parameters[i])))
        return sources_[first_].adapter->check_determinism(op.name);
  }

  // In-place use needs element i of one array to correspond to element i of the other. Equal shapes
  // do not show that, as [n, m] and [m, n] may be equal, so the signature's names must match.
  bool same_terms(int a, int b) const { return long_terms(a) == long_terms(b); }

  // The names in an array's pattern that stand for more than one element. An expression, which only
  // a result has, is no input's.
  Dims long_terms(int index) const {
    Dims names;
    for (const Term& term : op.parameters[index].terms) {
      const bool is_expression = term.form == Term::expression;
      if (sizes::product(is_expression ? arguments[index].view.shape : sizes_of(term)) > 1)
        names.push_back(term.form == Term::number ? -term.value : term.value);
    }
    return names;
  }

  Dims declared_shape(int index) const {
    Dims shape;
    for (const Term& term : op.parameters[index].terms) sizes::append(shape, sizes_of(term));
    return shape;
  }

  // The input whose memory order a result copies: the first of Op::follows that matches its shape
  // and is not broadcast.
  const View* leader(const Dims& shape) const {
    const bool is_only = (op.follows & (op.follows - 1)) == 0 && !op.in_place;
    for (int i = 0; i < inputs_ && shape.size() > 1; ++i) {
      const View& view = arguments[i].view;
      if (!(op.follows >> i & 1) || !arguments[i].given) continue;
      bool fits = is_only ? view.shape.size() == shape.size() : view.shape == shape;
      for (int axis = 0; fits && axis < shape.size(); ++axis)
        fits = view.shape[axis] <= 1 || view.strides[axis] != 0;
      if (fits) return &view;
    }
    return nullptr;
  }

  void allocate_results() {
    if (op.result_count > 1) made_ = Ref::own(PyList_New(0));
    for (int i = inputs_; i < op.parameters.count; ++i) {
      View& view = arguments[i].view;
      view.device = device_;
      view.dtype = declared_dtype(op.parameters[i]);
      const View* followed = leader(view.shape);
      const Dims order = followed ? memory_order(*followed) : Dims();
      view.strides = dense_strides(view.shape, view.dtype, followed ? &order : nullptr);
      Ref array = allocate(view);
      if (op.result_count == 1)
        made_ = std::move(array);
      else if (PyList_Append(made_.get(), array.get()) < 0)
        throw PythonError{};
      arguments[i].given = true;
    }
  }

  Ref allocate(View& view) {
    return sources_[first_].adapter->allocate(sources_[first_].object, arguments[first_].view,
                                              view);
  }

  bool has_streams() const { return !device_->backend.is_host && !device_->backend.opaque_buffers; }

  bool has_work() const {
    for (int i : op.arrays)
      if (op.parameters[i].written && arguments[i].given && !arguments[i].view.empty()) return true;
    return false;
  }

  // Runs the plan on the first array's stream. That stream waits for each other library's stream,
  // which then waits for it, so each library may overwrite or free its array as if the op had run
  // on its own stream.
  void launch_on_gpu() {
    Stream others[kMaxArguments];
    int other_count = 0;
    bool must_wait = false, is_mixed = false;
    for (int i : op.arrays) {
      Adapter* adapter = sources_[i].object ? sources_[i].adapter : nullptr;
      if (!adapter) continue;
      is_mixed |= adapter != sources_[first_].adapter;
      if (!has_streams()) {
        must_wait |= adapter != &own_adapter();
        adapter->synchronize(sources_[i].object);
      } else if (adapter != sources_[first_].adapter &&
                 (adapter->has_streams() || op.parameters[i].written)) {
        const Stream theirs = adapter->has_streams() ? adapter->stream(*device_) : nullptr;
        if (theirs == stream_ || std::count(others, others + other_count, theirs)) continue;
        refuse_uncaptured_stream(i, theirs);
        others[other_count++] = theirs;
      }
    }
    const Adapter* const leader = sources_[first_].adapter;
    if (has_streams() && (leader == &own_adapter() || !leader->has_streams()))
      refuse_during_foreign_capture();
    if (has_numbers_ && has_streams()) refuse_captured_counters();
    if (stream_ && (is_mixed || !sources_[first_].adapter->has_graph_pool()) &&
        device_->is_captured(stream_))
      hold_for_graph();
    for (int i = 0; i < other_count; ++i)
      device_->check(device_->backend.order(device_->index, others[i], stream_));
    device_->collect();
    try {
      op.plans[device_->slot](*this);
      for (int i = 0; i < other_count; ++i)
        device_->check(device_->backend.order(device_->index, stream_, others[i]));
      if (must_wait) device_->wait();
    } catch (...) {
      // An earlier launch may still use memory that its library is about to free.
      for (int i = 0; i < other_count; ++i)
        must_wait |= device_->backend.order(device_->index, stream_, others[i]).code != Code::ok;
      if (must_wait) {
        const WithoutGil unlocked;
        device_->backend.wait(device_->index);
      }
      retire_borrowed();
      throw;
    }
    retire_borrowed();
  }

  void refuse_uncaptured_stream(int index, Stream theirs) const {
    if (device_->is_captured(theirs) && !device_->is_captured(stream_))
      fail(ErrorKind::runtime, name_of(index) + "'s stream is being captured in a graph, but " +
                                   name_of(first_) + "'s, on which the op runs, is not; give " +
                                   name_of(first_) + " as an array of " + name_of(index) +
                                   "'s library");
  }

  void refuse_captured_counters() const {
    for (int i : op.arrays)
      if (op.parameters[i].is_counter && !arguments[i].given && is_captured())
        fail(ErrorKind::value, name_of(i) + " must be an int64 array on the device while a graph " +
                                   "is being captured, since each replay would repeat a number");
  }

  void refuse_during_foreign_capture() const {
    if (!device_->backend.is_captured) return;
    const char* const library = device_->is_captured(torch_stream(*device_))  ? "PyTorch"
                                : device_->is_captured(cupy_stream(*device_)) ? "CuPy"
                                                                              : nullptr;
    if (library)
      fail(ErrorKind::runtime, std::string(library) + " is capturing a graph, which would miss " +
                                   "this call; give " + name_of(first_) + " as an array of " +
                                   library + "'s, which its from_dlpack() makes");
  }

  // A graph's replays use the same addresses, so the arrays must live as long as the graph.
  void hold_for_graph() {
    held_ = Ref::own(PyList_New(0));
    device_->hold_for_graph(Ref::share(held_.get()), stream_);
    for (int i : op.arrays)
      if (sources_[i].object && !sources_[i].adapter->has_graph_pool()) hold(sources_[i].object);
    for (const Ref& array : borrowed_) hold(array.get());
    if (made_ && !sources_[first_].adapter->has_graph_pool()) hold(made_.get());
  }

  void hold(PyObject* object) {
    if (PyList_Append(held_.get(), object) < 0) throw PythonError{};
  }

  void retire_borrowed() {
    for (Ref& array : borrowed_) device_->retire(std::move(array), stream_);
  }

  Ref dispatch_to_framework() {
    const Ref given = Ref::own(PyTuple_New(inputs_));
    for (int i = 0; i < inputs_; ++i) PyTuple_SET_ITEM(given.get(), i, Py_NewRef(objects_[i]));
    return Ref::own(PyObject_CallFunction(hook("dispatch_to").get(), "ssOO", dispatch_module_,
                                          op.name, given.get(), out_));
  }

  Ref results() {
    if (out_ != Py_None || op.result_count == 0) return Ref::share(out_);
    const auto deliver = [&](Ref array) {
      return sources_[first_].adapter->deliver(sources_[first_].object, std::move(array));
    };
    if (op.result_count == 1) return deliver(std::move(made_));
    Ref tuple = Ref::own(PyTuple_New(op.result_count));
    for (int i = 0; i < op.result_count; ++i)
      PyTuple_SET_ITEM(tuple.get(), i,
                       deliver(Ref::share(PyList_GET_ITEM(made_.get(), i))).release());
    return tuple;
  }

  PyObject* const* const objects_;
  const int inputs_;
  PyObject* const out_;
  const bool is_direct_;
  const char* dispatch_module_ = nullptr;
  bool has_numbers_ = false;  // in place of arrays
  int first_ = 0;
  Source sources_[kMaxArguments];
  Ref made_;  // the new result, or a list of several
  Ref held_;  // a list of what a graph keeps alive, if this call is being captured
  std::vector<Ref> borrowed_, workspaces_;
};

template <bool kDirect>
PyObject* call_op(PyObject* self, PyObject* const* objects, Py_ssize_t count) {
  const Op& op = *static_cast<const Op*>(PyCapsule_GetPointer(self, nullptr));
  return for_python(op.name, [&] {
    if (count != op.parameter_count() + 1) fail(ErrorKind::type, "takes every parameter and out");
    return Dispatch(op, objects, kDirect).run();
  });
}

template <bool kDirect>
PyMethodDef method = {"op",
                      reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_op<kDirect>)),
                      METH_FASTCALL, nullptr};

}  // namespace

Ref function_of(const Op& op, bool is_direct) {
  const Ref capsule = Ref::own(PyCapsule_New(const_cast<Op*>(&op), nullptr, nullptr));
  return Ref::own(PyCFunction_New(is_direct ? &method<true> : &method<false>, capsule.get()));
}

}  // namespace kw
