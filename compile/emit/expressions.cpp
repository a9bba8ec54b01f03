#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include <embedded/scalar_math.h>

#include <edgefuse/compile/emit/expressions.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

using loop::Code;
using loop::Id;

std::string axis_name(loop::Axes axis) {
  if (axis >= loop::kFirstLoop)
    return fmt::format("k{}", std::countr_zero(axis / loop::kFirstLoop));
  constexpr const char* kNames[] = {"row", "group", "channel", "edge"};
  return kNames[std::countr_zero(axis)];
}

// Two ops may share a name.
std::string custom_name(const Primitive& op) {
  return fmt::format("custom_{}_{:x}", op.name, std::hash<std::string_view>{}(op.definition));
}

const char* operator_of(ScalarFn function) {
  switch (function) {
    case ScalarFn::Add:
      return "+";
    case ScalarFn::Sub:
      return "-";
    case ScalarFn::Mul:
      return "*";
    case ScalarFn::Div:
      return "/";
    default:
      return nullptr;
  }
}

}  // namespace

std::string_view type_name(DType dtype) {
  constexpr std::string_view kNames[] = {"bool",     "int",   "Long",  "ef::Half",
                                         "ef::Bf16", "float", "double"};
  return kNames[static_cast<size_t>(dtype)];
}

std::string number_text(double number, DType dtype) {
  const std::string_view type = type_name(dtype);
  const char* sign = number < 0 ? "-" : "";
  if (std::isnan(number)) return fmt::format("{}(ef::float_from_bits(0x7fc00000))", type);
  if (std::isinf(number) && is_floating(dtype))
    return fmt::format("{}({}ef::infinity())", type, sign);
  if (std::isinf(number)) {
    const int64_t most = dtype == DType::Int64 ? INT64_MAX : INT32_MAX;
    return fmt::format("{}({}{}{})", type, sign, most, number < 0 ? " - 1" : "");
  }
  if (!is_floating(dtype) && number == std::trunc(number))
    return fmt::format("{}({:.0f})", type, number);
  return fmt::format("{}({})", type, number);
}

std::string rounded(const std::string& value, DType dtype) {
  return is_half(dtype) ? fmt::format("float({}({}))", type_name(dtype), value) : value;
}

std::string combined(Reducer reducer, const std::string& a, const std::string& b) {
  if (reducer == Reducer::Sum) return fmt::format("{} + {}", a, b);
  return fmt::format("ef::{}({}, {})", reducer == Reducer::Max ? "maximum" : "minimum", a, b);
}

Expressions::Expressions(const KernelSpec& spec)
    : spec_(spec),
      body_(spec.body),

      names_(spec.body.instructions.size()) {}

std::string preamble(std::span<const KernelSpec> kernels) {
  std::string text = kScalarMath;
  std::set<std::string> defined;
  for (const KernelSpec& kernel : kernels) {
    for (const loop::Body* body : KernelSpec::bodies_of(kernel)) {
      for (const loop::Instruction& instruction : body->instructions) {
        const Primitive* op = instruction.custom;
        if (op == nullptr || !defined.insert(custom_name(*op)).second) continue;
        text +=
            fmt::format("\nnamespace edgefuse::math {{\ntemplate <class T>\nEF_INLINE T {}{}\n}}\n",
                        custom_name(*op), op->definition);
      }
    }
  }
  return text + "\nnamespace ef = edgefuse::math;\nusing Long = long long;\n";
}

std::string Expressions::declarations() const {
  return fmt::format("using Int = {};\n", spec_.wide_indices ? "Long" : "int");
}

std::string Expressions::read(Id id) const {
  const loop::Instruction& instruction = body_[id];
  if (instruction.code == Code::Axis && names_[id].empty()) return axis_name(instruction.axis);
  if (instruction.code == Code::Constant) return number_text(instruction.number, instruction.dtype);
  return names_[id];
}

std::string_view Expressions::type_of(Id id) const {
  const Code code = body_[id].code;
  const bool is_index = code == Code::Quotient || code == Code::Remainder || code == Code::Clamp ||
                        code == Code::Axis;
  return is_index ? "Int" : type_name(body_[id].dtype);
}

std::string Expressions::index(const loop::Index& index) const {
  std::vector<std::pair<Id, int64_t>> terms(index.terms.begin(), index.terms.end());
  std::ranges::stable_sort(terms, std::greater{}, &std::pair<Id, int64_t>::second);
  std::string text;
  for (const auto& [id, factor] : terms) {
    if (!text.empty()) text += " + ";
    text += spec_.wide_indices && (body_[id].code == Code::Load || body_[id].code == Code::Call)
                ? fmt::format("Int({})", read(id))
                : read(id);
    if (factor != 1) text += fmt::format(" * {}", factor);
  }
  if (text.empty()) return std::to_string(index.constant);
  if (index.constant == 0) return text;
  return fmt::format("{} {} {}", text, index.constant < 0 ? '-' : '+', std::abs(index.constant));
}

std::string Expressions::call(const loop::Instruction& instruction) const {
  const std::vector<Id>& arguments = instruction.arguments;
  if (const char* symbol = operator_of(instruction.function)) {
    return fmt::format("{} {} {}", read(arguments[0]), symbol, read(arguments[1]));
  }
  std::string list;
  for (const Id argument : arguments) list += (list.empty() ? "" : ", ") + read(argument);
  if (instruction.custom != nullptr)
    return fmt::format("ef::{}({})", custom_name(*instruction.custom), list);
  if (instruction.function == ScalarFn::Cast) {
    if (is_half(instruction.narrow))
      return rounded(fmt::format("float({})", list), instruction.narrow);
    return fmt::format("{}({})", type_name(instruction.dtype), list);
  }
  return fmt::format("ef::{}({})", prim::pointwise(instruction.function).name, list);
}

std::string Expressions::definition(Id id) const {
  const loop::Instruction& i = body_[id];
  std::string at = index(i.index);
  switch (i.code) {
    case Code::Position:
      return at;
    case Code::Quotient:
      return fmt::format("({}) / {}", at, i.size);
    case Code::Remainder:
      return fmt::format("({}) % {}", at, i.size);
    case Code::Clamp:
      return fmt::format("ef::minimum<Int>(ef::maximum<Int>({}, 0), {})", at, i.size - 1);
    case Code::Load:
      if (i.interleaved) {
        const int64_t place = i.index.constant % loop::kInterleaved;
        return fmt::format("ef::read_four({} + ({})).values[{}]", buffer(i.buffer),
                           index(i.index + loop::Index{{}, -place}), place);
      }
      return fmt::format(fmt::runtime(i.loads_halves() ? "float({})" : "{}"),
                         element(i.buffer, i.index));
    case Code::Call:
      return call(i);
    case Code::RandomKey:
      return fmt::format("ef::random_key({} + number{})", read(i.arguments[0]), i.size);
    case Code::Draw:
      return fmt::format("ef::random_bits<Int>({}, {})", read(i.arguments[0]), at);
    case Code::Uniform:
      return fmt::format("ef::uniform({})", read(i.arguments[0]));
    case Code::Dropout:
      if (id == kept_) return number_text(dropout_scale(i.number), i.dtype);
      return fmt::format("ef::dropout_factor({}, {}, {})", read(i.arguments[0]),
                         number_text(i.number, DType::Float32),
                         number_text(dropout_scale(i.number), i.dtype));
    case Code::HasEdges:
      return "has_edges";
    default:
      fail("internal error: instruction {} of {} has no expression", id, spec_.name);
  }
}

std::string Expressions::parameter_name(size_t parameter) const {
  return fmt::format("{}{}", spec_.parameters[parameter].written ? "out" : "in", parameter);
}

size_t Expressions::parameter_of(Value value) const {
  const auto holder = std::ranges::find_if(spec_.parameters, [&](const Parameter& parameter) {
    return std::ranges::find(parameter.holds, value) != parameter.holds.end();
  });
  return holder - spec_.parameters.begin();
}

std::string Expressions::buffer(Value value) const { return parameter_name(parameter_of(value)); }

bool Expressions::is_constant(Value value) const {
  return spec_.parameters[parameter_of(value)].constant;
}

std::string Expressions::element(Value buffer, const loop::Index& at) const {
  return holds(buffer) ? held_.at(buffer) : fmt::format("{}[{}]", this->buffer(buffer), index(at));
}

std::string Expressions::stored(Value buffer, const std::string& value) const {
  const DType dtype = spec_.parameters[parameter_of(buffer)].dtype;
  return is_half(dtype) ? fmt::format("{}({})", type_name(dtype), value) : value;
}

std::string pointer_type(const Parameter& parameter) {
  return fmt::format("{}{}*", parameter.written ? "" : "const ", type_name(parameter.dtype));
}

std::vector<std::string> Expressions::parameter_declarations() const {
  std::vector<std::string> declarations;
  declarations.reserve(spec_.parameters.size());
  for (size_t i = 0; i < spec_.parameters.size(); ++i) {
    const Parameter& parameter = spec_.parameters[i];
    declarations.push_back(fmt::format("{}{} {},", pointer_type(parameter),
                                       spec_.may_reorder(parameter) ? " __restrict__" : "",
                                       parameter_name(i)));
  }
  for (size_t i = 0; i < spec_.numbers; ++i)
    declarations.push_back(fmt::format("Long number{},", i));
  return declarations;
}

}  // namespace edgefuse::detail
