#include <algorithm>
#include <cctype>
#include <deque>
#include <map>
#include <mutex>

#include <fmt/ranges.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/custom_ops.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace detail {
namespace {

struct CustomRecord : Primitive {
  std::string own_name;
  std::string own_definition;
  size_t operands = 0;
  CustomGradient custom_gradient;
  OpaqueOp::ShapeRule shape_rule;
  OpaqueOp::Kernel kernel;
};

const CustomRecord& custom(const Primitive& op) { return static_cast<const CustomRecord&>(op); }

// Names end up in generated source, so they can be nothing but names.
void check_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return letter < 128 && (std::isalnum(letter) != 0 || letter == '_');
  };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, is_plain)) {
    fail("a custom op's names must be C++ identifiers, and '{}' is not one", name);
  }
}

Tensor gradient_of(const Backward& backward, size_t input) {
  Tensor gradient =
      custom(backward.op).custom_gradient(backward.in, backward.out, backward.grad, input);
  const Tensor& wanted = backward.op.kind == Kind::Pointwise ? backward.out : backward.in[input];
  if (!gradient.defined() || type_of(gradient) != type_of(wanted)) {
    fail("{}: the gradient by input {} must be {}, not {}", backward.op.name, input,
         to_string(type_of(wanted)),
         gradient.defined() ? to_string(type_of(gradient)) : "undefined");
  }
  return gradient;
}

// Tapes and programs point to records, so none is ever destroyed.
CustomRecord& new_record(const std::string& name, Kind kind, CustomGradient gradient) {
  check_name(name);
  static auto* const records = new std::deque<CustomRecord>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  CustomRecord& record = records->emplace_back();
  record.name = record.own_name = name;
  record.kind = kind;
  record.saves = Saves::Everything;
  if (gradient) record.gradient = gradient_of;
  record.custom_gradient = std::move(gradient);
  return record;
}

TensorType infer_pointwise(const Call& call) {
  if (call.in.size() != custom(call.op).operands) {
    fail("{}: needs {} operands, not {}", call.op.name, custom(call.op).operands, call.in.size());
  }
  TensorType type = type_of(call.in[0]);
  for (const Tensor& operand : call.in) {
    if (!is_floating(type.dtype) || operand.dtype() != type.dtype) {
      fail("{}: needs operands of one floating-point type, not {} and {}", call.op.name,
           to_string(type.dtype), to_string(operand.dtype()));
    }
    type.shape = broadcast_shapes(call.op.name, type.shape, dims_of(operand));
  }
  return type;
}

// On flat operands, one compilation for each dtype and device serves every shape.
void run_pointwise_alone(const Call& call, const Tensor& out) {
  thread_local std::map<const Primitive*, Dispatcher> alone;
  const NoGrad no_grad;
  std::vector<Argument> flat;
  flat.reserve(call.in.size());
  for (const Tensor& operand : call.in)
    flat.emplace_back(alias(operand).expand(out.shape()).flatten());
  const Body body = [&](const std::vector<Argument>& arguments) {
    Inputs operands;
    for (const Argument& argument : arguments) operands.push_back(std::get<Tensor>(argument));
    return Inputs{detail::apply(call.op, operands)};
  };
  const CompileOptions options{.mode = Mode::Fused, .dynamic = Dynamic::On};
  copy_into(out.flatten(), alone.try_emplace(&call.op, options).first->second.call(body, flat)[0]);
}

TensorType infer_opaque(const Call& call) {
  if (call.in.empty()) fail("{}: needs at least one input", call.op.name);
  auto [shape, dtype] = custom(call.op).shape_rule(call.in);
  return {shape, dtype, call.in[0].device()};
}

void run_opaque(const Call& call, const Tensor& out) {
  const NoGrad no_grad;
  Inputs inputs;
  for (const Tensor& input : call.in) inputs.push_back(packed(input));
  custom(call.op).kernel(inputs, out);
}

}  // namespace
}  // namespace detail

PointwiseOp::PointwiseOp(const std::string& name, const std::vector<std::string>& operands,
                         const std::string& expression, CustomGradient gradient) {
  if (operands.empty()) fail("{}: a pointwise op needs at least one operand", name);
  for (const std::string& operand : operands) detail::check_name(operand);
  detail::CustomRecord& record =
      detail::new_record(name, detail::Kind::Pointwise, std::move(gradient));
  record.operands = operands.size();
  record.function = detail::ScalarFn::Custom;
  record.definition = record.own_definition =
      fmt::format("(T {}) {{\n  return {};\n}}", fmt::join(operands, ", T "), expression);
  record.infer = detail::infer_pointwise;
  record.run = detail::run_pointwise_alone;
  record_ = &record;
}

Tensor PointwiseOp::operator()(const std::vector<Tensor>& operands) const {
  return detail::apply(*record_, operands);
}

OpaqueOp::OpaqueOp(const std::string& name, ShapeRule shape_rule, Kernel kernel,
                   CustomGradient gradient) {
  if (!shape_rule || !kernel) fail("{}: an opaque op needs a shape rule and a kernel", name);
  detail::CustomRecord& record =
      detail::new_record(name, detail::Kind::Library, std::move(gradient));
  record.shape_rule = std::move(shape_rule);
  record.kernel = std::move(kernel);
  record.opaque = true;
  record.infer = detail::infer_opaque;
  record.run = detail::run_opaque;
  record_ = &record;
}

Tensor OpaqueOp::operator()(const std::vector<Tensor>& inputs) const {
  return detail::apply(*record_, inputs);
}

}  // namespace edgefuse
