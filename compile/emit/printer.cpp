#include <algorithm>

#include <edgefuse/compile/emit/printer.h>
#include <edgefuse/compile/loop/body_builder.h>

namespace edgefuse::detail {

using loop::Axes;
using loop::Id;
using loop::kChannel;
using loop::kGroup;
using loop::Statement;

Printer::Printer(const KernelSpec& kernel, Axes tile_axes)
    : spec(kernel), body(kernel.body), expressions(kernel), tile_axes_(tile_axes) {
  if (body.frame.groups == 1) tile_axes_ &= ~kGroup;
}

void Printer::add_line(const std::string& content) {
  if (content.starts_with('}')) --depth_;
  if (!content.empty()) text.append(2 * static_cast<size_t>(depth_), ' ');
  text += content + '\n';
  if (content.ends_with('{')) ++depth_;
}

Axes Printer::tile_axes_of(const loop::Store& store) const {
  return (store.wide ? kGroup | kChannel : kGroup) & tile_axes_;
}

bool Printer::reduces_channels(const Statement& statement) const {
  return statement.kind == Statement::Kind::Accumulate &&
         body.reduced_axis(statement.id) == kChannel;
}

Axes Printer::run_axes(const Statement& statement) const {
  if (statement.kind == Statement::Kind::Store) return tile_axes_of(body.stores[statement.id]);
  return tile_axes_of(statement.id) | (reduces_channels(statement) ? kChannel : 0);
}

// Stages cycle through the four sets of axes. Each statement takes the first stage of its set in
// which its operands are ready, so the runs are few and long.
std::vector<Printer::Run> Printer::runs_of(std::span<const Statement> statements) const {
  constexpr int kSets = 4;
  std::map<int, Run> stages;
  std::map<Id, int> ready;
  for (const Statement& statement : statements) {
    int stage = 0;
    for (const Id operand : operands_of(body, statement)) {
      if (ready.contains(operand)) stage = std::max(stage, ready[operand]);
    }
    const Axes axes = run_axes(statement);
    while (stage % kSets != static_cast<int>(axes / kGroup)) ++stage;
    stages[stage].axes = axes;
    stages[stage].statements.push_back(&statement);
    if (statement.kind == Statement::Kind::Compute) ready[statement.id] = stage;
    if (reduces_channels(statement)) {
      ready[statement.id] = stage + 1;
      stages[stage].channel_reductions.push_back(statement.id);
    }
  }
  std::vector<Run> runs;
  runs.reserve(stages.size());
  for (auto& [stage, run] : stages) runs.push_back(std::move(run));
  return runs;
}

void Printer::print(const loop::Block& block) {
  for (auto first = block.begin(); first != block.end();) {
    const auto next_loop =
        std::ranges::find(first, block.end(), Statement::Kind::Loop, &Statement::kind);
    for (const Run& run : runs_of({first, next_loop})) print_run(run, block);
    if (next_loop == block.end()) break;
    print_loop(*next_loop);
    first = next_loop + 1;
  }
}

void Printer::print_run(const Run& run, const loop::Block& block) {
  std::set<Id> read_elsewhere;
  for (const Statement& statement : block) {
    if (std::ranges::find(run.statements, &statement) != run.statements.end()) continue;
    for (const Id operand : operands_of(body, statement)) read_elsewhere.insert(operand);
  }
  const auto keeps_array = [&](const Statement& statement) {
    return run.axes != 0 && statement.kind == Statement::Kind::Compute &&
           (read_elsewhere.contains(statement.id) || is_preloaded(statement.id));
  };
  for (const Statement* statement : run.statements) {
    if (!keeps_array(*statement)) continue;
    line("{} {}{};", expressions.type_of(statement->id), variable(statement->id),
         extents(run.axes));
  }
  for (const Id reduction : run.channel_reductions) {
    declare_accumulator(reduction, variable(reduction));
  }
  open_run(run);
  for (const Statement* statement : run.statements)
    print_statement(*statement, keeps_array(*statement));
  close_run(run);
  for (const Id reduction : run.channel_reductions) {
    expressions.bind(reduction, variable(reduction) + subscripts(tile_axes_of(reduction)));
  }
}

void Printer::print_statement(const Statement& statement, bool keeps_array) {
  const Id id = statement.id;
  if (statement.kind == Statement::Kind::Store) {
    store(id, expressions.read(body.stores[id].value));
  } else if (reduces_channels(statement)) {
    accumulate_channel(id, expressions.read(body[id].arguments[0]));
  } else if (statement.kind == Statement::Kind::Accumulate) {
    const std::string total = expressions.read(id);
    const std::string updated =
        combined(body[id].reducer, total, expressions.read(body[id].arguments[0]));
    line("{} = {};", total,
         guarded_ ? fmt::format("ef::where(counts, {}, {})", updated, total) : updated);
  } else if (keeps_array) {
    expressions.bind(id, variable(id) + subscripts(tile_axes_of(id)));
    if (!is_preloaded(id)) line("{} = {};", expressions.read(id), expressions.definition(id));
  } else {
    expressions.bind(id, variable(id));
    line("const {} {} = {};", expressions.type_of(id), variable(id), expressions.definition(id));
  }
}

void Printer::print_loop(const Statement& statement) {
  const loop::Instruction& axis = body[statement.id];
  const bool sweep = axis.axis == loop::kEdge;
  std::vector<Id> reductions;
  std::vector<Id> chunked;
  for (const Statement& inner : statement.body) {
    if (inner.kind != Statement::Kind::Accumulate || reduces_channels(inner)) continue;
    reductions.push_back(inner.id);
    declare_accumulator(inner.id, variable(inner.id));
    const bool rounds =
        body[inner.id].reducer == Reducer::Sum && body[inner.id].dtype == DType::Float32;
    if (rounds && (sweep || axis.size > kSumChunk)) chunked.push_back(inner.id);
  }
  const auto element = [&](Id id, const char* suffix = "") {
    return variable(id) + suffix + subscripts(tile_axes_of(id));
  };
  for (const Id id : reductions) expressions.bind(id, element(id));

  Range range = sweep ? edge_range() : Range{"0", std::to_string(axis.size), "1"};
  if (!chunked.empty()) {
    line("for (Int chunk{0} = {1}; chunk{0} < {2}; chunk{0} += {3} * {4}) {{", statement.id,
         range.begin, range.end, kSumChunk, range.step);
    line("const Int stop{0} = ef::minimum<Int>({1}, chunk{0} + {2} * {3});", statement.id,
         range.end, kSumChunk, range.step);
    range = {fmt::format("chunk{}", statement.id), fmt::format("stop{}", statement.id), range.step};
    for (const Id id : chunked) {
      declare_accumulator(id, variable(id) + "_chunk");
      expressions.bind(id, element(id, "_chunk"));
    }
  }
  print_steps(statement, range);
  for (const Id id : chunked) {
    for_tile(tile_axes_of(id), [&] { line("{} += {};", element(id), element(id, "_chunk")); });
    expressions.bind(id, element(id));
  }
  if (!chunked.empty()) line("}}");
  for (const Id id : reductions) {
    if (sweep) finish_sweep(id);
  }
}

// A step past the end repeats an earlier one and adds nothing. Most rows are short, and a loop for
// the remainder would wait for each of their loads in turn.
void Printer::print_steps(const Statement& statement, const Range& range) {
  const std::string axis = expressions.read(statement.id);
  const int64_t together = steps_at_once(statement);
  if (together == 1) {
    line("for (Int {0} = {1}; {0} < {2}; {0} += {3}) {{", axis, range.begin, range.end, range.step);
    print(statement.body);
    line("}}");
    return;
  }
  line("for (Int next = {}; next < {}; next += {} * {}) {{", range.begin, range.end, together,
       range.step);
  line("#pragma unroll");
  line("for (int ahead = 0; ahead < {}; ++ahead) {{", together);
  line("const bool counts = next + ahead * {} < {};", range.step, range.end);
  line("const Int {} = counts ? next + ahead * {} : next;", axis, range.step);
  guarded_ = true;
  print(statement.body);
  guarded_ = false;
  line("}}");
  line("}}");
}

void Printer::for_tile(Axes axes, const std::function<void()>& inside) {
  const Run run{.axes = axes};
  open_run(run);
  inside();
  close_run(run);
}

void Printer::declare_total(DType dtype, const std::string& name, Axes axes, Reducer reducer) {
  const std::string start = number_text(loop::identity_of(reducer), dtype);
  if (axes == 0 || reducer == Reducer::Sum) {
    line("{} {}{} = {};", type_name(dtype), name, extents(axes), axes == 0 ? start : "{}");
    return;
  }
  line("{} {}{};", type_name(dtype), name, extents(axes));
  for_tile(axes, [&] { line("{}{} = {};", name, subscripts(axes), start); });
}

void Printer::declare_accumulator(Id reduction, const std::string& name) {
  declare_total(body[reduction].dtype, name, tile_axes_of(reduction), body[reduction].reducer);
}

void Printer::declare_partial_results() {
  for (size_t i = 0; i < body.stores.size(); ++i) {
    const loop::Store& result = body.stores[i];
    if (!result.partial) continue;
    declare_total(body[result.value].dtype, partial_variable(i), tile_axes_of(result),
                  *result.partial);
  }
}

}  // namespace edgefuse::detail
