#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

std::atomic<uint64_t> traces_begun = 0;

}  // namespace

Builder::Builder() : trace_(++traces_begun) {}

Value Builder::add(Node node) {
  node.origin = origin;
  flow.nodes.push_back(std::move(node));
  return flow.size() - 1;
}

Value Builder::add_source(Source source, TensorType type) {
  flow.sources.push_back(std::move(source));
  return add(
      {&ir::kInput, {}, {.source = static_cast<int>(flow.sources.size()) - 1}, std::move(type)});
}

Value Builder::constant(const Tensor& tensor) {
  for (Value value = 0; value < flow.size(); ++value) {
    if (!flow.is_constant(value)) continue;
    const Tensor& known = flow.source_of(value)->tensor;
    if (address(known) == address(tensor) && flow[value].type == type_of(tensor) &&
        known.impl().strides == tensor.impl().strides) {
      return value;
    }
  }
  return flow.add_constant(tensor);
}

Value Builder::full(TensorType type, double number) {
  Attributes attributes{
      .shape = type.shape, .dtype = type.dtype, .device = type.device, .value = number};
  return add({&prim::kFull, {}, std::move(attributes), std::move(type)});
}

Tensor Builder::handle(Value value) const {
  const auto held = std::make_shared<std::pair<TensorImpl, std::shared_ptr<const void>>>(
      TensorImpl{.trace = trace_, .node = value}, handles_alive_);
  held->first.set_type(flow[value].type);
  return Tensor(std::shared_ptr<TensorImpl>(held, &held->first));
}

Inputs Builder::handles(const std::vector<Value>& values) const {
  Inputs tensors;
  tensors.reserve(values.size());
  for (const Value value : values) tensors.push_back(handle(value));
  return tensors;
}

Value Builder::value_of(const Tensor& tensor) {
  if (made(tensor)) return tensor.impl().node;
  if (const auto number = tensor.impl().literal) return full(type_of(tensor), *number);
  address(tensor);  // Rejects a tensor of another trace.
  if (!tensor.impl().storage->read_only) {
    fail(
        "a custom op's gradient cannot be compiled if it closes over a tensor: make the {} one an "
        "input",
        to_string(type_of(tensor)));
  }
  return constant(tensor);
}

void Builder::read(const Size& /*size*/) {
  fail("a custom op's gradient depends on a row count that varies: compile with Dynamic::Off");
}

Size Builder::counted_rows(const Size& /*bound*/, Device /*device*/) {
  fail("a custom op's gradient cannot be compiled if it edits a graph");
}

Tensor Builder::record(const Call& call, const TensorType& result) {
  if (call.op.kind == Kind::Random)
    fail("a custom op's gradient cannot be compiled if it draws random numbers");
  for (const Tensor& input : call.in) {
    if (call.op.opaque) input.shape();  // Its sizes must not vary.
  }
  Node node{&call.op, {}, call.attributes, result};
  for (const Tensor& input : call.in) node.inputs.push_back(value_of(input));
  return handle(add(std::move(node)));
}

Dataflow rewrite(const Dataflow& flow, const RewriteRule& rule) {
  Builder builder;
  builder.flow = flow.without_nodes();
  const TraceScope scope(&builder);
  std::vector<Value> renamed;
  for (Node node : flow.nodes) {
    for (Value& input : node.inputs) input = renamed[input];
    builder.origin = node.origin;
    renamed.push_back(rule(builder, std::move(node)));
  }
  for (Value& result : builder.flow.results) result = renamed[result];
  for (Update& update : builder.flow.updates) update.value = renamed[update.value];
  for (Value& check : builder.flow.checks) check = renamed[check];
  return without_dead_code(builder.flow);
}

Dataflow replace(const Dataflow& flow, const std::function<Tensor(Value, const Rebuilt&)>& rule) {
  std::vector<Value> renamed;
  return rewrite(flow, [&](Builder& builder, Node node) {
    const Tensor other = rule(static_cast<Value>(renamed.size()), {builder, renamed});
    return renamed.emplace_back(other.defined() ? builder.value_of(other)
                                                : builder.add(std::move(node)));
  });
}

}  // namespace edgefuse::detail
