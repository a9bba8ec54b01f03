#include <algorithm>

#include <fmt/format.h>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/codegen/assemble.h>
#include <edgefuse/compile/codegen/generate_kernels.h>
#include <edgefuse/compile/emit/emit.h>
#include <edgefuse/compile/inspect/explain.h>
#include <edgefuse/compile/program/padding.h>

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
    for (const TracedFeed& fed : flow_.feeds) add_feed(fed);
    const std::set<int64_t> edges = edge_counts(flow_);
    for (const Launch& launch : launches_.in_order) {
      launch.body ? add_kernel(launch)
                  : add_call(flow_[launch.members[0]], buffer_of(launch.members[0]));
      annotate(program_.steps.back(), flow_, edges, launch);
    }
    for (const Update& update : flow_.updates) {
      program_.written_sources.push_back(update.source);
      if (launches_.in_place.contains(strip_reshapes(flow_, update.value))) continue;
      const TensorType& type = flow_[update.value].type;
      add_call({&prim::pointwise(ScalarFn::Cast), {update.value}, {.dtype = type.dtype}, type},
               source_buffer(update.source, type));
    }
    generate_kernels(program_, std::move(specs_), launches_.fuses_horizontally, target_, dump_);
    return std::move(program_);
  }

 private:
  int buffer_of(Value value) {
    value = strip_reshapes(flow_, value);
    const Node& node = flow_[value];
    if (node.is(ir::kInput)) return source_buffer(node.attributes.source, node.type);
    if (const auto update = launches_.in_place.find(value); update != launches_.in_place.end()) {
      return source_buffer(update->second, node.type);
    }
    const auto [entry, is_new] = value_buffers_.try_emplace(value, program_.buffers.size());
    if (is_new) program_.buffers.push_back({.type = node.type, .bf16 = node.bf16});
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

  void add_feed(const TracedFeed& fed) {
    Step step{.name = fed.feed->name,
              .op = &ir::kFeed,
              .attributes = {.feed = static_cast<int>(program_.feeds.size())}};
    for (const auto& [source, type] : fed.inputs)
      step.buffers.push_back(source_buffer(source, type));
    if (fed.counter >= 0)
      step.buffers.push_back(source_buffer(fed.counter, {{}, DType::Int64, program_.device}));
    for (int i = 0; i < fed.symbols; ++i)
      step.writes.push_back(count_buffer(flow_.symbols[fed.first_symbol + i].rows));
    for (Value value = 0; value < flow_.size(); ++value) {
      if (flow_[value].is(ir::kInput) && fed.output(flow_[value].attributes.source) != nullptr)
        step.writes.push_back(buffer_of(value));
    }
    step.buffers.insert(step.buffers.end(), step.writes.begin(), step.writes.end());
    program_.steps.push_back(std::move(step));
    program_.feeds.push_back(fed);
  }

  void pad(Value operand, int64_t segments) {
    if (!target_.gpu || !flow_.varies(flow_[operand].rows())) return;
    TensorType type = flow_[operand].type;
    if (flow_[strip_reshapes(flow_, operand)].bf16)
      type.shape.back() /= 2;  // Two bfloat16 fill a float32.
    const int count = count_buffer(flow_[operand].rows());
    const int padded = buffer_of(operand);
    program_.steps.push_back({.name = std::string(kPadRows.name),
                              .buffers = {count, padded},
                              .writes = {padded},
                              .op = &kPadRows,
                              .attributes = {.segments = segments},
                              .types = {program_.buffers[count].type, type}});
  }

  void add_call(const Node& node, int result) {
    // A matmul that sums over rows must find zeros there, and a sort must leave the padding last.
    if (node.is(prim::kMatmul) && node.attributes.transpose_a) {
      for (const Value operand : node.inputs) pad(operand, 0);
    }
    if (node.is(prim::kCsrPermutation)) pad(node.inputs[0], node.attributes.segments);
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
    KernelSpec spec{kernel_name(flow_, launch), with_expected_counts(*launch.body, flow_), {}};
    Step step{.name = spec.name};
    const auto add_parameter = [&](Value value, bool written) {
      const int buffer = buffer_of(value);
      const auto position = std::ranges::find(step.buffers, buffer) - step.buffers.begin();
      if (position == std::ssize(step.buffers)) {
        step.buffers.push_back(buffer);
        spec.parameters.push_back({.dtype = flow_[value].type.dtype,
                                   .bf16 = flow_[value].bf16,
                                   .constant = flow_.is_constant(value)});
      }
      spec.parameters[position].holds.push_back(value);
      spec.parameters[position].written = written;
      if (written) step.writes.push_back(buffer);
    };
    for (const Value value : launch.reads) add_parameter(value, false);
    for (const Value value : launch.writes) add_parameter(value, true);

    const int64_t rows = launch.body->space.rows;
    spec.counts_rows = flow_.varies(rows);
    spec.may_be_large = flow_.may_be_large(rows);
    if (spec.counts_rows) {
      step.buffers.push_back(count_buffer(rows));
      spec.parameters.push_back({.dtype = DType::Int64});
    }
    step.grid.rows = rows;
    spec.fused = !flow_[launch.members[0]].origin.unfused;
    specs_[program_.steps.size()] = std::move(spec);
    program_.steps.push_back(std::move(step));
  }

  const Dataflow& flow_;
  const Launches& launches_;
  const Target& target_;
  Dump& dump_;
  Program program_;
  std::map<Value, int> value_buffers_;
  std::map<int, int> source_buffers_;
  std::map<size_t, KernelSpec> specs_;
};

}  // namespace

Program assemble(const Dataflow& flow, const Launches& launches, Device device,
                 const Target& target, Dump& dump) {
  return Assembler(flow, launches, target, dump).run(device);
}

}  // namespace edgefuse::detail
