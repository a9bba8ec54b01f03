#include <algorithm>

#include <edgefuse/compile/analysis/on_edges.h>
#include <edgefuse/compile/codegen/assemble.h>
#include <edgefuse/compile/codegen/buffers.h>
#include <edgefuse/compile/codegen/generate_kernels.h>
#include <edgefuse/compile/inspect/explain.h>
#include <edgefuse/core/primitives/primitives.h>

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

// Takes out of a buffer's loads the offset that they share, and gives it in elements.
int64_t take_offset(loop::Body& body, Value buffer) {
  constexpr int64_t kWidestLoad = 8;
  int64_t offset = INT64_MAX, step = 1;
  const std::vector<bool> live = body.live();
  for (loop::Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id] || body[id].buffer != buffer) continue;
    offset = std::min(offset, body[id].index.constant);
    if ((body.axes[id] & loop::kChannel) != 0) step = kWidestLoad;
  }
  offset = offset == INT64_MAX ? 0 : offset / step * step;
  for (loop::Instruction& load : body.instructions) {
    if (load.buffer == buffer) load.index.constant -= offset;
  }
  return offset;
}

// Each random op's number becomes an argument.
void take_random_keys(loop::Body& body, std::vector<Size>& numbers) {
  const std::vector<bool> live = body.live();
  for (loop::Id id = 0; id < std::ssize(live); ++id) {
    loop::Instruction& key = body.instructions[id];
    if (live[id] && key.code == loop::Code::RandomKey)
      numbers.emplace_back(std::exchange(key.size, std::ssize(numbers)));
  }
}

void add_once(std::vector<Size>& sizes, const Size& size) {
  if (std::ranges::find(sizes, size) == sizes.end()) sizes.push_back(size);
}

class Assembler {
 public:
  Assembler(const Dataflow& flow, const Launches& launches, Device device, const Target& target)
      : flow_(flow), launches_(launches), program_{.device = device, .target = target} {}

  Program run(Dump& dump) {
    program_.domains = flow_.domains;
    program_.serves_requests = flow_.serves_requests;
    program_.ops = std::ranges::count_if(flow_.nodes, &Node::computes);
    program_.sources = flow_.sources;
    note_extents();
    for (const Value result : flow_.results) {
      const int buffer = buffers_.of_value(result);
      program_.buffers[buffer] = {flow_[result].type, Buffer::Place::Result,
                                  std::ssize(program_.results)};
      program_.results.push_back(flow_[result].type);
    }
    for (const TracedFeed& fed : flow_.feeds) add_feed(fed);
    const std::vector<bool> edges = on_edges(flow_);
    for (const Launch& launch : launches_.in_order) {
      const Value first = launch.members[0];
      if (flow_[first].is(prim::kOtherResult)) continue;
      launch.body || launch.tile ? add_kernel(launch) : add_call(first);
      annotate(program_.steps.back(), flow_, edges, launch);
    }
    for (const Update& update : flow_.updates) {
      program_.written_sources.push_back(update.source);
      if (launches_.in_place.contains(strip_reshapes(flow_, update.value))) continue;
      const LibraryCall::Operand contents = operand(update.value);
      buffers_.add_call({&prim::pointwise(ScalarFn::Cast),
                         {.dtype = contents.type.dtype},
                         {contents},
                         {{buffers_.of_source(update.source, contents.type), contents.type}}},
                        Stage::Call);
    }
    generate_kernels(program_, std::move(specs_), launches_.fuses_horizontally, dump);
    return std::move(program_);
  }

 private:
  LibraryCall::Operand operand(Value value) {
    return {buffers_.of_value(value), flow_[value].type};
  }
  LibraryCall::Operand count(const Size& size, Stage stage) {
    return {buffers_.of_count(size, stage), buffers_.count_type()};
  }

  void note_extents() {
    if (flow_.domains.empty()) return;
    for (const Node& node : flow_.nodes) {
      add_once(program_.extents, node.numel());
      if (node.is(prim::kGather) || node.is(prim::kSegment))
        add_once(program_.indexed_rows, flow_[node.inputs[0]].rows());
    }
  }

  void add_feed(const TracedFeed& fed) {
    Step step{.name = fed.feed->name, .feed = static_cast<int>(program_.feeds.size())};
    for (const auto& [source, type] : fed.inputs) {
      step.buffers.push_back(buffers_.of_source(source, type));
      if (type.shape.varies())
        step.buffers.push_back(buffers_.of_count(type.shape.rows(), Stage::Call));
    }
    if (fed.counter >= 0)
      step.buffers.push_back(buffers_.of_source(fed.counter, buffers_.count_type()));
    for (int i = 0; i < std::ssize(fed.counts); ++i)
      step.writes.push_back(
          step.counted.emplace_back(buffers_.counted(fed.counts[i], fed.first_count + i)).buffer);
    for (Value value = 0; value < flow_.size(); ++value) {
      if (flow_[value].is(ir::kInput) && fed.output(flow_[value].attributes.source) != nullptr)
        step.writes.push_back(buffers_.of_value(value));
    }
    step.buffers.insert(step.buffers.end(), step.writes.begin(), step.writes.end());
    program_.steps.push_back(std::move(step));
    program_.feeds.push_back(fed);
  }

  // A kernel zeroes the padding of what it writes, and a matmul passes zeros on. Only an argument,
  // or the result of another call, needs a launch for that.
  void zero_padding(Value value, Stage stage) {
    value = strip_reshapes(flow_, value);
    const Node& node = flow_[value];
    if (!program_.target.gpu || !node.rows().varies() || !zeroed_.insert(value).second) return;
    if (node.is(prim::kMatmul) && node.inputs.size() == 2)
      return zero_padding(node.inputs[0], stage);
    const size_t steps = program_.steps.size();
    const LibraryCall::Operand rows = count(node.rows(), stage);
    if (const auto writer = writers_.find(value);
        writer != writers_.end() && steps == program_.steps.size()) {
      Step& step = program_.steps[writer->second];
      KernelSpec& spec = specs_.at(writer->second);
      spec.tails.push_back(
          {value, add_count(step, spec, rows.buffer), step.numbers.size(), node.width()});
      step.numbers.push_back(node.rows());
      return;
    }
    buffers_.add_call({&kZeroPadding, {}, {rows}, {operand(value)}}, stage);
  }

  void add_call(Value value) {
    const Node& node = flow_[value];
    const Stage stage = launches_.stages[value];
    LibraryCall call{node.op, node.attributes, {}, {operand(value)}};
    for (const Value input : node.inputs) {
      if (node.is(prim::kMatmul) && node.attributes.transpose_a) zero_padding(input, stage);
      call.inputs.push_back(operand(input));
    }
    const Size elements = node.op->takes_counts ? flow_[node.inputs[0]].rows() : 0;
    if (node.op->takes_counts && program_.target.gpu &&
        (elements.varies() || node.attributes.segments.varies()))
      call.inputs.insert(call.inputs.end(),
                         {count(elements, stage), count(node.attributes.segments, stage)});
    for (Value other = value; node.op->other_results != nullptr && other < flow_.size(); ++other) {
      if (!flow_[other].is(prim::kOtherResult) || flow_[other].inputs[0] != value) continue;
      const auto number = static_cast<size_t>(flow_[other].attributes.result);
      call.results.resize(std::max(call.results.size(), number + 1));
      call.results[number] = operand(other);
    }
    std::vector<Step::Counted> counted;
    // Only a third result may be left out.
    if (node.op->other_results != nullptr) {
      call.results.resize(std::max<size_t>(call.results.size(), 2));
      if (call.results[1].buffer < 0)
        call.results[1] = buffers_.unread(node.op->other_results(
            {*node.op, {placeholder(call.inputs[0].type)}, node.attributes})[0]);
    }
    if (node.op->counts_its_rows) {
      counted.push_back(buffers_.counted(node.attributes.length));
      call.results.push_back({counted[0].buffer, buffers_.count_type()});
    }
    buffers_.add_call(std::move(call), stage).counted = counted;
  }

  static size_t parameter_for(Step& step, KernelSpec& spec, int buffer,
                              const Parameter& parameter) {
    const size_t position = std::ranges::find(step.buffers, buffer) - step.buffers.begin();
    if (position == step.buffers.size()) {
      step.buffers.push_back(buffer);
      step.offsets.push_back(0);
      spec.parameters.push_back(parameter);
    }
    return position;
  }

  // A kernel that starts early may read a count at once, unless a predictor's upload brings it.
  size_t add_count(Step& step, KernelSpec& spec, int buffer) const {
    return parameter_for(step, spec, buffer,
                         {.dtype = DType::Int64, .constant = !flow_.serves_requests});
  }

  void add_kernel(const Launch& launch) {
    KernelSpec spec{kernel_name(flow_, launch), launch.body.value_or(loop::Body()), launch.tile};
    if (launch.tile) spec.body = launch.tile->outline();
    Step step{.name = spec.name,
              .stage = launches_.stages[launch.members[0]],
              .is_a_tile_kernel = launch.tile.has_value()};
    const auto add_parameter = [&](Value value, bool written) {
      const Node& node = flow_[value];
      const bool is_settled = flow_.is_constant(value) ||
                              (node.is(prim::kCount) && !flow_.serves_requests) ||
                              node.is(prim::kPlanWalks) || launches_.stages[value] < step.stage;
      const size_t position =
          parameter_for(step, spec, buffers_.of_value(value),
                        {.dtype = node.type.dtype,
                         .constant = is_settled,
                         .is_a_source = node.is(ir::kInput) && flow_.feeds.empty()});
      spec.parameters[position].holds.push_back(value);
      spec.parameters[position].written = written;
      if (written) step.writes.push_back(step.buffers[position]);
    };
    for (const Value value : launch.reads) add_parameter(value, false);
    for (const Value value : launch.writes) add_parameter(value, true);
    for (size_t i = 0; i < spec.parameters.size(); ++i) {
      const Parameter& read = spec.parameters[i];
      if (!spec.tile && !read.written && read.holds.size() == 1)
        step.offsets[i] = take_offset(spec.body, read.holds[0]) * size_of(read.dtype);
    }
    for (loop::Body* body : KernelSpec::bodies_of(spec)) take_random_keys(*body, step.numbers);
    if (const Size rows = spec.body.launched_rows(); rows.varies() && program_.target.gpu)
      spec.count = add_count(step, spec, buffers_.of_count(rows, step.stage));
    spec.fused = !flow_[launch.members[0]].origin.unfused;
    spec.may_widen = !flow_.domains.empty() && !flow_.serves_requests;

    for (const Value value : launch.writes) writers_[value] = program_.steps.size();
    specs_[program_.steps.size()] = std::move(spec);
    program_.steps.push_back(std::move(step));
  }

  const Dataflow& flow_;
  const Launches& launches_;
  Program program_;
  Buffers buffers_{flow_, launches_, program_};
  std::map<size_t, KernelSpec> specs_;
  std::map<Value, size_t> writers_;  ///< The kernel's step, for each value that one writes.
  std::set<Value> zeroed_;
};

}  // namespace

Program assemble(const Dataflow& flow, const Launches& launches, Device device,
                 const Target& target, Dump& dump) {
  return Assembler(flow, launches, device, target).run(dump);
}

}  // namespace edgefuse::detail
