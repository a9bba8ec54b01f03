#include <algorithm>
#include <exception>

#include <fmt/format.h>

#include <edgefuse/compile/assemble.h>
#include <edgefuse/compile/emit/emit.h>
#include <edgefuse/compile/inspect/explain.h>
#include <edgefuse/compile/run/padding.h>

namespace edgefuse::detail {
namespace {

// From the names of primitives alone, so that equal kernels are equal text and share a cache entry.
std::string kernel_name(const Dataflow& flow, const Launch& launch) {
  constexpr size_t kMostWords = 4;
  std::vector<std::string> words;
  for (const Value member : launch.members) {
    const std::string word = op_name(flow[member]);
    if (words.size() < kMostWords && std::ranges::find(words, word) == words.end())
      words.push_back(word);
  }
  std::string name = "fused";
  for (const std::string& word : words) name += '_' + word;
  return name;
}

class Assembler {
 public:
  Assembler(const Dataflow& flow, const Launches& launches, const Target& target, Dump& dump)
      : flow_(flow), launches_(launches), target_(target), dump_(dump) {}

  Program run(Device device) {
    program_.device = device;
    program_.for_gpu = target_.gpu;
    program_.symbols = flow_.symbols;
    program_.ops = std::ranges::count_if(flow_.nodes, &Node::computes);
    program_.sources = flow_.sources;
    for (const Value result : flow_.results) {
      const int buffer = buffer_of(result);
      program_.buffers[buffer] = {flow_[result].type, Buffer::Place::Result,
                                  std::ssize(program_.results)};
      program_.results.push_back(flow_[result].type);
    }
    for (const Launch& launch : launches_.in_order) {
      launch.body ? add_kernel(launch)
                  : add_call(flow_[launch.members[0]], buffer_of(launch.members[0]));
      annotate(program_.steps.back(), flow_, launch);
    }
    for (const Update& update : flow_.updates) {
      program_.written_sources.push_back(update.source);
      if (launches_.in_place.contains(strip_reshapes(flow_, update.value))) continue;
      const TensorType& type = flow_[update.value].type;
      add_call({&prim::pointwise(ScalarFn::Cast), {update.value}, {.dtype = type.dtype}, type},
               source_buffer(update.source, type));
    }
    build_kernels();
    return std::move(program_);
  }

 private:
  int buffer_of(Value value) {
    value = strip_reshapes(flow_, value);
    const Node& node = flow_[value];
    if (node.is(ir::kInput))
      return source_buffer(static_cast<int>(node.attributes.begin), node.type);
    if (const auto update = launches_.in_place.find(value); update != launches_.in_place.end()) {
      return source_buffer(update->second, node.type);
    }
    const auto [entry, is_new] = value_buffers_.try_emplace(value, program_.buffers.size());
    if (is_new) program_.buffers.push_back({node.type});
    return entry->second;
  }

  int source_buffer(int source, const TensorType& type) {
    const auto [entry, is_new] = source_buffers_.try_emplace(source, program_.buffers.size());
    if (is_new) program_.buffers.push_back({type, Buffer::Place::Source, source});
    return entry->second;
  }

  int count_buffer(int64_t rows) {
    return source_buffer(find_symbol(flow_.symbols, rows)->source,
                         {{}, DType::Int64, program_.device});
  }

  void pad(Value operand, int64_t number) {
    const TensorType& type = flow_[operand].type;
    if (!target_.gpu || !flow_.varies(flow_[operand].rows())) return;
    const int count = count_buffer(flow_[operand].rows());
    const int padded = buffer_of(operand);
    program_.steps.push_back({.name = std::string(kPadRows.name),
                              .buffers = {count, padded},
                              .writes = {padded},
                              .op = &kPadRows,
                              .attributes = {.size = number},
                              .types = {program_.buffers[count].type, type}});
  }

  void add_call(const Node& node, int result) {
    // A product that sums over rows must find zeros there, and a sort must leave the padding last.
    if (node.is(prim::kMatmul) && node.attributes.transpose_a) {
      for (const Value operand : node.inputs) pad(operand, 0);
    }
    if (node.is(prim::kSortOrder)) pad(node.inputs[0], node.attributes.size);
    Step step{.name = std::string(node.op->name),
              .writes = {result},
              .op = node.op,
              .attributes = node.attributes};
    for (const Value input : node.inputs) {
      step.buffers.push_back(buffer_of(input));
      step.types.push_back(flow_[input].type);
    }
    step.buffers.push_back(result);
    step.types.push_back(node.type);
    program_.steps.push_back(std::move(step));
  }

  void add_kernel(const Launch& launch) {
    KernelSpec spec{kernel_name(flow_, launch), *launch.body, {}};
    Step step{.name = spec.name};
    const auto add_parameter = [&](Value value, bool written) {
      const int buffer = buffer_of(value);
      const auto position = std::ranges::find(step.buffers, buffer) - step.buffers.begin();
      if (position == std::ssize(step.buffers)) {
        step.buffers.push_back(buffer);
        spec.parameters.push_back({.dtype = flow_[value].type.dtype});
      }
      spec.parameters[position].holds.push_back(value);
      spec.parameters[position].written = written;
      if (written) step.writes.push_back(buffer);
    };
    for (const Value value : launch.reads) add_parameter(value, false);
    for (const Value value : launch.writes) add_parameter(value, true);

    const int64_t rows = spec.body.frame.rows;
    spec.counts_rows = flow_.varies(rows);
    if (spec.counts_rows) {
      step.buffers.push_back(count_buffer(rows));
      spec.parameters.push_back({.dtype = DType::Int64});
    }
    spec.body.frame.rows = flow_.expected(rows);
    if (spec.body.sweep) spec.body.sweep->edges = flow_.expected(spec.body.sweep->edges);

    Emitted emitted = target_.gpu ? emit_cuda(spec, target_) : emit_cpp(spec);
    step.grid = emitted.grid;
    if (spec.counts_rows) step.grid.rows = rows;
    if (dump_.wanted()) {
      dump_.write(fmt::format("kernel-{}-{}.{}", program_.steps.size() + 1, spec.name,
                              target_.gpu ? "cu" : "cpp"),
                  emitted.source.text);
    }
    auto same = std::ranges::find(pending_, emitted.source.text,
                                  [](const Pending& pending) { return pending.source.text; });
    if (same == pending_.end()) same = pending_.insert(same, {std::move(emitted.source), {}});
    same->steps.push_back(program_.steps.size());
    program_.steps.push_back(std::move(step));
  }

  void build_kernels() {
    std::vector<std::exception_ptr> errors(pending_.size());
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < pending_.size(); ++i) {
      try {
        const auto kernel = target_.build(pending_[i].source);
        for (const size_t step : pending_[i].steps) program_.steps[step].kernel = kernel;
      } catch (...) {
        errors[i] = std::current_exception();
      }
    }
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  struct Pending {
    KernelSource source;
    std::vector<size_t> steps;
  };

  const Dataflow& flow_;
  const Launches& launches_;
  const Target& target_;
  Dump& dump_;
  Program program_;
  std::map<Value, int> value_buffers_;
  std::map<int, int> source_buffers_;
  std::vector<Pending> pending_;
};

}  // namespace

Program assemble(const Dataflow& flow, const Launches& launches, Device device,
                 const Target& target, Dump& dump) {
  return Assembler(flow, launches, target, dump).run(device);
}

}  // namespace edgefuse::detail
