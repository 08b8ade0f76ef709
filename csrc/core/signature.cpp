#include "core/signature.h"

#include <string_view>
#include <utility>

#include "core/device.h"

namespace kw {
namespace {

bool has(u32 dtypes, DType dtype) { return dtypes >> int(dtype) & 1; }

std::string shape_of(const Call& call, int index) {
  return call.op.parameters[index].name +
         (" has shape " + to_string(call.arguments[index].view.shape));
}

bool is_run(const Term& term) { return term.form == Term::run || term.form == Term::broadcast; }

std::string dtype_of(const Call& call, int index) {
  const Parameter& parameter = call.op.parameters[index];
  return parameter.name +
         (parameter.kind == Kind::dtype
              ? " is " + std::string(info(call.chosen).name)
              : " has dtype " + std::string(info(call.arguments[index].view.dtype).name));
}

int dtype_parameter(const Op& op) {
  for (int i = 0; i < op.parameter_count(); ++i)
    if (op.parameters[i].kind == Kind::dtype) return i;
  return -1;
}

bool has_t(const Parameter& parameter) {
  return parameter.typing.first.form == Element::T && parameter.typing.second.form == Element::T;
}

// Sets T, and gives the parameter that decides it: the first array of type T, or else the DType.
// With neither, T is the op's one dtype, and that is -1.
int find_t(Call& call) {
  const Op& op = call.op;
  for (int index : op.arrays) {
    const Parameter& parameter = op.parameters[index];
    if (!has_t(parameter) || !parameter.read || !call.arguments[index].given) continue;
    call.dtype = call.arguments[index].view.dtype;
    return index;
  }
  call.dtype = call.has_chosen ? call.chosen : DType(__builtin_ctz(op.declared));
  if (call.has_chosen || (op.declared & (op.declared - 1)) == 0) return dtype_parameter(op);
  std::string names;
  for (int index : op.arrays)
    if (has_t(op.parameters[index]) && op.parameters[index].read)
      names += (names.empty() ? "" : " or ") + std::string(op.parameters[index].name);
  fail(ErrorKind::type, names + " must be an array, to give the call its dtype");
}

u32 allowed_dtypes(const Call& call, int index) {
  const Typing& typing = call.typing_of(call.op.parameters[index]);
  return 1u << int(call.dtype_of(typing.first)) | 1u << int(call.dtype_of(typing.second));
}

// The first input that does not fit the call's overload, or -1. One to which the overload gives a
// single dtype of its own has to be there.
int find_misfit(const Call& call) {
  for (int index : call.op.arrays) {
    const Parameter& parameter = call.op.parameters[index];
    const Argument& array = call.arguments[index];
    const Typing &own = call.typing_of(parameter), &usual = parameter.typing;
    const bool is_needed =
        own.first == own.second && !(own.first == usual.first || own.first == usual.second);
    if (!parameter.read) continue;
    if (array.given ? !has(allowed_dtypes(call, index), array.view.dtype) : is_needed) return index;
  }
  return -1;
}

}  // namespace

void match_dtypes(Call& call) {
  const Op& op = call.op;
  const int source = find_t(call);
  if (const u32 choices = op.declared_choices ? op.declared_choices : op.declared;
      call.has_chosen && !has(choices, call.chosen))
    fail(ErrorKind::type, op.parameters[dtype_parameter(op)].name +
                              (" must be one of " + dtype_names(choices)) + ", not " +
                              info(call.chosen).name);
  if (!has(op.declared, call.dtype))
    fail(ErrorKind::type,
         dtype_of(call, source) + ", but must be one of " + dtype_names(op.declared));

  // The error is about the input at which the longest fits end, and lists what they all allow.
  int index = -1;
  u32 wanted = 0;
  for (call.overload = 0; call.overload <= op.overloads.count; ++call.overload) {
    if (call.overload && !has(op.overloads[call.overload - 1].dtypes, call.dtype)) continue;
    const int misfit = find_misfit(call);
    if (misfit < 0) return;
    if (misfit < index || !call.arguments[misfit].given) continue;
    wanted = (misfit == index ? wanted : 0) | allowed_dtypes(call, misfit);
    index = misfit;
  }
  const Element::Form form = op.parameters[index].typing.first.form;
  const int cause = form == Element::chosen ? dtype_parameter(op) : source;
  fail(ErrorKind::type,
       dtype_of(call, index) + ", but must be " + (wanted & (wanted - 1) ? "one of " : "") +
           dtype_names(wanted) +
           (form == Element::fixed || cause < 0 ? "" : ", since " + dtype_of(call, cause)));
}

static void check_architecture(const List<Architecture>& built, std::string_view found) {
  if (found == "simulated") return;  // the simulator compiles each op for a target that it names
  const auto rank = [](std::string_view name) { return std::pair(name.size(), name); };
  std::string names;
  for (const Architecture& target : built) {
    if (rank(target.first) <= rank(found) && rank(found) <= rank(target.last)) return;
    names += (names.empty() ? "" : ", ") + std::string(target.name);
  }
  fail(ErrorKind::not_covered,
       "there is no kernel for " + std::string(found) + "; there are ones for " + names);
}

void check_coverage(const Call& call, const Device& device) {
  if (const List<Architecture>& named = call.op.architectures[device.slot]; named.count)
    check_architecture(named, device.info.architecture);
  const auto require = [&](u32 built, DType dtype) {
    if (has(built, dtype)) return;
    fail(ErrorKind::not_covered,
         "there is no " + device.backend_name + " kernel for " + info(dtype).name +
             (built ? "; there are ones for " + dtype_names(built) : ", or any other dtype"));
  };
  require(call.op.dtypes[device.slot], call.dtype);
  if (call.op.declared_choices) require(call.op.choices[device.slot], call.chosen);
}

void match_shapes(Call& call) {
  u32 bound = 0;
  int bound_by[kMaxSymbols];
  for (int index : call.op.arrays) {
    const Parameter& parameter = call.op.parameters[index];
    if (!parameter.read || !call.arguments[index].given) continue;
    const Dims& shape = call.arguments[index].view.shape;
    if (parameter.terms.count == 1 && is_run(parameter.terms[0]) &&
        bound >> parameter.terms[0].value & 1 && call.symbols[parameter.terms[0].value] == shape)
      continue;  // the usual case of a map
    const auto mismatch = [&](const std::string& reason) {
      fail(ErrorKind::value, shape_of(call, index) + ", but must be " + parameter.pattern + reason);
    };

    int runs = 0;
    for (const Term& term : parameter.terms) runs += is_run(term);
    const int run_length = shape.size() - (parameter.terms.count - runs);
    if (run_length < 0 || (run_length > 0 && !runs)) mismatch("");

    const i64* next = shape.begin();
    for (const Term& term : parameter.terms) {
      Dims found;
      found.assign(next, is_run(term) ? run_length : 1);
      next += found.size();
      if (term.form == Term::number) {
        if (found[0] != term.value) mismatch("");
        continue;
      }
      Dims& known = call.symbols[term.value];
      if (!(bound >> term.value & 1)) {
        known = found;
        bound |= 1u << term.value;
        bound_by[term.value] = index;
      } else if (term.form == Term::broadcast) {
        if (!sizes::broadcast_with(known, found))
          fail(ErrorKind::value, shape_of(call, index) + ", which does not broadcast: " +
                                     shape_of(call, bound_by[term.value]));
      } else if (known != found) {
        mismatch(
            " with " +
            (term.text + (" = " + (is_run(term) ? to_string(known) : std::to_string(known[0])))) +
            ", since " + shape_of(call, bound_by[term.value]));
      }
    }
  }
  // A size that only absent arrays name is 0.
  for (int index : call.op.arrays) {
    if (!call.op.parameters[index].read || call.arguments[index].given) continue;
    for (const Term& term : call.op.parameters[index].terms)
      if (term.form == Term::size && !(bound >> term.value & 1)) call.symbols[term.value] = {0};
  }
}

}  // namespace kw
