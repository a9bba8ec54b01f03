#include <algorithm>

#include <fmt/ranges.h>

#include <edgefuse/compile/inspect/explain.h>
#include <edgefuse/compile/inspect/print.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

void add_once(std::vector<std::string>& words, const std::string& word) {
  if (std::ranges::find(words, word) == words.end()) words.push_back(word);
}

std::string why_stored(const Dataflow& flow, Value value) {
  if (flow[value].origin.unfused) return "fusion is switched off here";
  if (flow[value].kind() == Kind::Library) return fmt::format("{} writes it", flow[value].op->name);
  if (flow[value].stored) return "it is small, and has many uses";
  for (const Node& user : flow.nodes) {
    const auto is_it = [&](Value input) { return strip_views(flow, input) == value; };
    if ((user.kind() == Kind::Library || user.is(prim::kGather)) &&
        std::ranges::any_of(user.inputs, is_it)) {
      return fmt::format("{} reads it", user.op->name);
    }
  }
  for (const Value root : flow.roots()) {
    if (strip_reshapes(flow, root) == value)
      return "the function returns it, writes it or saves it";
  }
  return "computing it again would cost more";
}

std::string bytes_text(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const double kib = static_cast<double>(bytes) / 1024;
  return kib < 1024 ? fmt::format("{:.1f} KiB", kib) : fmt::format("{:.1f} MiB", kib / 1024);
}

// As in "mul x3, exp", in order of first use.
std::string counted(const std::vector<std::string>& ops) {
  std::vector<std::string> names;
  for (const std::string& op : ops) add_once(names, op);
  for (std::string& name : names) {
    if (const auto uses = std::ranges::count(ops, name); uses > 1)
      name += fmt::format(" x{}", uses);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string step_text(const Program& program, const Step& step, const Counts& counts) {
  std::string text = step.name + (step.kernel ? "\n" : " (library call)\n");
  const auto field = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) text += fmt::format("     {:<7} {}\n", name, value);
  };
  int64_t read = 0;
  for (const int buffer : std::set(step.buffers.begin(), step.buffers.end())) {
    if (std::ranges::find(step.writes, buffer) == step.writes.end())
      read += program.buffers[buffer].bytes(counts);
  }
  std::vector<std::string> written;
  written.reserve(step.writes.size());
  for (const int buffer : step.writes) {
    const Buffer& result = program.buffers[buffer];
    written.push_back(to_string(TensorType{result.type.shape.at(counts), result.type.dtype}));
  }
  field("from", fmt::format("{}", fmt::join(step.modules, ", ")));
  if (step.kernel) field("ops", counted(step.ops));
  field("memory", fmt::format("reads {}; writes {}", bytes_text(read), counted(written)));
  if (step.stage != Stage::Call)
    field("runs", step.stage == Stage::Graph
                      ? "once for each graph"
                      : "only when a graph or a tensor of integers has changed");
  field("apart", step.why_apart);
  for (const std::string& note : step.notes) field("note", note);
  return text;
}

std::string edge_tensors_text(const Program& program, const Counts& counts) {
  std::string lines;
  int64_t total = 0;
  for (size_t number = 0; number < program.steps.size(); ++number) {
    for (const auto& [buffer, cause] : program.steps[number].edge_tensors) {
      total += buffer.bytes(counts);
      lines +=
          fmt::format("  {:>10}  {:<22} launch {}, from {}\n", bytes_text(buffer.bytes(counts)),
                      to_string(TensorType{buffer.type.shape.at(counts), buffer.type.dtype}),
                      number + 1, cause);
    }
  }
  return fmt::format("Edge-sized tensors: {}\n{}", lines.empty() ? "none" : bytes_text(total),
                     lines);
}

}  // namespace

void annotate(Step& step, const Dataflow& flow, const std::vector<bool>& on_edges,
              const Launch& launch) {
  for (const Value op : launch.ops) {
    step.ops.push_back(op_name(flow[op]));
    add_once(step.modules, origin_text(flow[op].origin));
  }
  step.why_apart = launch.why_apart;
  if (launch.tile && launch.tile->phases.size() > 1)
    step.notes.push_back(fmt::format("a tile kernel of {} phases", launch.tile->phases.size()));
  if (launch.body && launch.body->sweep && launch.body->sweep->neighbourhoods)
    step.notes.emplace_back("it visits the nodes one neighbourhood at a time");

  for (const Value value : launch.writes) {
    const Node& node = flow[value];
    if (!on_edges[value] || node.is(ir::kPartial)) continue;
    if (node.width() > 1 || is_floating(node.type.dtype))
      step.edge_tensors.push_back(
          {{node.type}, fmt::format("{}: {}", origin_text(node.origin), why_stored(flow, value))});
    if (node.width() > 1) {
      step.notes.push_back(fmt::format("{} is kept for each edge or gathered row, because {}",
                                       type_text(node.type), why_stored(flow, value)));
    }
  }
}

std::string explain(const Program& program, const MemoryPlan& plan) {
  const Counts& counts = plan.capacities;
  const auto fused =
      std::ranges::count_if(program.steps, [](const Step& step) { return step.kernel != nullptr; });
  std::string text =
      fmt::format("{} launch{}: {} ops in {} fused kernels and {} library calls, on {}\n{}\n",
                  program.steps.size(), program.steps.size() == 1 ? "" : "es", program.ops, fused,
                  std::ssize(program.steps) - fused, to_string(program.device),
                  edge_tensors_text(program, counts));
  for (size_t number = 0; number < program.steps.size(); ++number) {
    text += fmt::format("{:>3}. {}", number + 1, step_text(program, program.steps[number], counts));
  }
  int64_t temporaries = 0;
  int64_t results = 0;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.place == Buffer::Place::Arena) temporaries += buffer.bytes(counts);
    if (buffer.place == Buffer::Place::Result) results += buffer.bytes(counts);
  }
  return text +
         fmt::format("\nMemory: {} of temporaries in an arena of {}; {} of results and gradients\n",
                     bytes_text(temporaries), bytes_text(plan.arena_bytes), bytes_text(results));
}

}  // namespace edgefuse::detail
