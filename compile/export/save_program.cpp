#include <algorithm>

#include <edgefuse/compile/export/save_program.h>
#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>

namespace edgefuse::detail {
namespace {

using Role = Source::Role;

std::vector<SavedSize> saved_sizes(const Dims& shape) {
  std::vector<SavedSize> sizes;
  for (const Size& size : shape) sizes.push_back(size.as_numbers());
  return sizes;
}

int64_t flag(bool value) { return value ? 1 : 0; }

void refuse_effects(const Trace& trace) {
  if (!trace.flow.feeds.empty()) fail("it calls {}", trace.flow.feeds.front().feed->name);
  if (!trace.flow.updates.empty() && trace.draws == 0) fail("it writes to a tensor");
  if (!trace.gradient_effects.empty()) fail("it calls backward(): use grad()");
  if (trace.signature.graphs.size() > 1)
    fail("it derives the graph {} outside the program", in_quotes(trace.signature.graphs[1].key));
}

class Writer {
 public:
  Writer(const Trace& trace, const ExportJob& job, TensorDict& weights)
      : trace_(trace),
        job_(job),
        weights_(weights),
        flow_(without_dead_code(differentiate(trace.as_written.value_or(trace.flow), false))),
        steps_(flow_.size(), -1) {}

  SavedProgram run() {
    for (size_t position = 0; position < job_.example.size(); ++position) add_input(position);
    std::vector<bool> is_needed(flow_.size());
    for (const Value root : flow_.roots()) is_needed[root] = true;
    for (Value value = flow_.size() - 1; value >= 0; --value) {
      // Others may need its count, though not its result.
      if (flow_[value].op->counts_its_rows) is_needed[value] = true;
      for (const Value input : is_needed[value] ? inputs_of(flow_[value]) : std::vector<Value>())
        is_needed[input] = true;
    }
    for (Value value = 0; value < flow_.size(); ++value) {
      if (is_needed[value]) steps_[value] = add(flow_[value]);
    }
    for (size_t i = 0; i < job_.output_names.size(); ++i)
      program_.outputs[job_.output_names[i]] = steps_[flow_.results[i]];
    for (const TracedSize& guard : trace_.signature.not_zero)
      program_.not_zero.push_back(guard.size.as_numbers());
    return program_;
  }

 private:
  // Where a primitive takes its input's meaning on trust, the file holds what that was made from.
  std::vector<Value> inputs_of(const Node& node) const {
    const std::vector<Value>& in = node.inputs;
    if (node.is(prim::kNonzero)) return flow_[in[0]].inputs;
    if (node.is(prim::kCheck)) return {flow_[flow_[in[0]].inputs[0]].inputs[0], in[1]};
    if (node.is(prim::kGroupedMatmul)) return {in[0], in[1], in[2]};
    return in;
  }

  int64_t append(SavedOp step) {
    program_.ops.push_back(std::move(step));
    return std::ssize(program_.ops) - 1;
  }

  void add_input(size_t position) {
    const std::string& name = job_.input_names[position];
    const auto* kind = std::get_if<Signature::TensorKind>(&trace_.signature.arguments[position]);
    if (kind == nullptr) {
      const Dims& sizes = trace_.signature.graphs.front().sizes;
      graph_ = append({.op = "graph", .sizes = saved_sizes({sizes[1], 2, sizes[2]}), .text = name});
    } else if (kind->defined) {
      inputs_[position] = append({.op = "input",
                                  .sizes = saved_sizes(kind->type.shape),
                                  .dtype = std::string(to_string(kind->type.dtype)),
                                  .text = name});
    }
  }

  int64_t add_source(const Source& source, DType dtype) {
    if (source.role == Role::Passed) return inputs_.at(source.position);
    if (source.role == Role::GraphSources) return graph_;
    if (source.role == Role::GraphTargets)
      return append({.op = "result", .inputs = {graph_}, .numbers = {1}});
    if (source.role == Role::RandomCounter)
      fail("it draws random numbers, even in evaluation mode");
    if (!source.tensor.defined()) fail("it reads a gradient that was left by an earlier call");
    // By address, since two borrowed tensors over one memory have two storages.
    const auto is_it = [&](const NamedTensor& known) {
      return address(known.tensor) == address(source.tensor) &&
             type_of(known.tensor) == type_of(source.tensor) &&
             known.tensor.impl().strides == source.tensor.impl().strides;
    };
    const auto known = std::ranges::find_if(job_.weights, is_it);
    const std::string name =
        known != job_.weights.end() ? known->name : fmt::format("constant.{}", weights_.size());
    weights_[name] = source.tensor;
    return append({.op = "weight", .dtype = std::string(to_string(dtype)), .text = name});
  }

  int64_t add(const Node& node) {
    if (node.is(ir::kInput))
      return add_source(flow_.sources[node.attributes.source], node.type.dtype);
    if (node.is(ir::kVariable) || node.is(prim::kDetach)) return steps_[node.inputs[0]];
    SavedOp step = described(node);
    for (const Value input : inputs_of(node)) step.inputs.push_back(steps_[input]);
    return append(std::move(step));
  }

  SavedOp described(const Node& node) const {
    const Attributes& a = node.attributes;
    const std::string dtype(to_string(node.type.dtype)), reducer = op_name(prim::kReduce, a);
    const int64_t counted = node.op->counts_its_rows ? a.length.domain()->number : -1;
    const Size room = counted < 0 ? 0 : flow_.domains[counted].bound.value_or(0);
    const std::vector<int64_t> transposes{flag(a.transpose_a), flag(a.transpose_b)};
    const std::vector<std::pair<const Primitive*, SavedOp>> forms{
        {&prim::kFull, {"full", {}, saved_sizes(a.shape), {}, dtype, fmt::to_string(a.value)}},
        {&prim::kIota, {"iota", {}, saved_sizes(a.shape)}},
        {&prim::kCount, {"count", {}, saved_sizes({a.length})}},
        {&prim::pointwise(ScalarFn::Cast), {"cast", {}, {}, {}, dtype}},
        {&prim::kReshape, {"reshape", {}, saved_sizes(a.shape)}},
        {&prim::kExpand, {"expand", {}, saved_sizes(a.shape)}},
        {&prim::kTranspose, {"transpose", {}, {}, {a.dim, a.other_dim}}},
        {&prim::kSlice, {"slice", {}, saved_sizes({a.begin, a.length}), {a.dim}}},
        {&prim::kConcat, {"cat", {}, {}, {a.dim}}},
        {&prim::kReduce, {"reduce", {}, {}, {a.dim}, "", reducer}},
        {&prim::kGather, {"gather"}},
        {&prim::kSegment, {"segment", {}, saved_sizes({a.segments}), {}, "", reducer}},
        {&prim::kSegmentSoftmax, {"segment_softmax", {}, saved_sizes({a.segments})}},
        {&prim::kScan, {"cumsum", {}, {}, {a.dim, flag(a.reverses)}}},
        {&prim::kSort, {"argsort", {}, {}, {a.dim, flag(a.reverses)}}},
        {&prim::kSearch, {"searchsorted", {}, {}, {flag(a.right)}}},
        {&prim::kNonzero, {"nonzero", {}, {}, {counted}}},
        {&prim::kEditLoops,
         {"edit_loops",
          {},
          saved_sizes({a.segments}),
          {flag(a.drops_loops), flag(a.adds_loops), counted}}},
        {&prim::kNeighbors,
         {"neighbors",
          {},
          saved_sizes({a.segments, room}),
          {a.most_neighbors, flag(a.adds_loops), counted},
          "",
          fmt::format("{} {}", a.radius, a.message)}},
        {&prim::kCsr, {"csr", {}, saved_sizes({a.segments})}},
        {&prim::kOtherResult, {"result", {}, {}, {a.result}}},
        {&prim::kMatmul, {"matmul", {}, {}, transposes}},
        {&prim::kBatchedMatmul, {"batched_matmul", {}, {}, transposes}},
        {&prim::kGroupedMatmul, {"grouped_matmul", {}, {}, transposes}},
        {&prim::kCheck, {"require", {}, {}, {}, "", a.message}}};
    for (const auto& [op, form] : forms) {
      if (op == node.op) return form;
    }
    if (node.kind() == Kind::Pointwise && node.op->function != ScalarFn::Custom)
      return {std::string(node.op->name)};
    fail("a file cannot hold the op {}{}", in_quotes(node.op->name),
         node.origin.module.empty() ? "" : ", in " + node.origin.module);
  }

  const Trace& trace_;
  const ExportJob& job_;
  TensorDict& weights_;
  Dataflow flow_;
  std::vector<int64_t> steps_;  ///< For each node.
  std::map<size_t, int64_t> inputs_;
  int64_t graph_ = -1;
  SavedProgram program_;
};

}  // namespace

SavedProgram save_program(const Trace& trace, const ExportJob& job, TensorDict& weights) {
  refuse_effects(trace);
  return Writer(trace, job, weights).run();
}

}  // namespace edgefuse::detail
