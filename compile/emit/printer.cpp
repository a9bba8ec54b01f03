#include <algorithm>
#include <bit>
#include <limits>
#include <sstream>

#include <edgefuse/compile/emit/printer.h>
#include <edgefuse/compile/loop/body_builder.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

using loop::Axes;
using loop::Id;
using loop::kChannel;
using loop::kGroup;
using loop::Statement;

Printer::Printer(const KernelSpec& kernel, Axes tile_axes)
    : spec(kernel), body(kernel.body), expressions(kernel), tile_axes_(tile_axes) {
  if (body.space.groups == 1) tile_axes_ &= ~kGroup;
}

void Printer::add_line(const std::string& content) {
  if (content.starts_with('}')) --depth_;
  if (!content.empty()) text.append(2 * static_cast<size_t>(depth_), ' ');
  text += content + '\n';
  if (content.ends_with('{')) ++depth_;
}

void Printer::add_lines(const std::string& lines) {
  std::istringstream stream(lines);
  for (std::string content; std::getline(stream >> std::ws, content);) add_line(content);
}

Axes Printer::tile_axes_of(Id id) const {
  return body[id].code == loop::Code::Peak ? 0 : body.axes[id] & tile_axes_;
}

Axes Printer::tile_axes_of(const loop::Store& store) const {
  return (kGroup | (store.wide ? kChannel : 0) | (store.along ? loop::kEdge : 0)) & tile_axes_;
}

bool Printer::reduces_channels(const Statement& statement) const {
  return statement.kind == Statement::Kind::Accumulate &&
         body.reduced_axis(statement.id) == kChannel;
}

Axes Printer::run_axes(const Statement& statement) const {
  if (statement.kind == Statement::Kind::Store) return tile_axes_of(body.stores[statement.id]);
  const bool reduces = statement.kind == Statement::Kind::Accumulate;
  return tile_axes_of(statement.id) | (reduces ? body.reduced_axis(statement.id) & tile_axes_ : 0);
}

// Stages cycle through the four sets of axes. Each statement takes the first stage of its set in
// which its operands are ready, so the runs are few and long.
std::vector<Printer::Run> Printer::runs_of(const std::vector<const Statement*>& statements) const {
  constexpr int kSets = 4;
  std::map<int, Run> stages;
  std::map<Id, int> ready;
  for (const Statement* next : statements) {
    const Statement& statement = *next;
    int stage = 0;
    for (const Id operand : operands_of(body, statement)) {
      if (ready.contains(operand)) stage = std::max(stage, ready[operand]);
    }
    const Axes axes = run_axes(statement);
    while (stage % kSets != static_cast<int>(axes >> std::countr_zero(tile_axes_))) ++stage;
    stages[stage].axes = axes;
    stages[stage].statements.push_back(next);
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

std::set<Id> Printer::early_loads_and_their_operands(std::span<const Statement> statements) const {
  std::set<Id> loads;
  for (const Statement& statement : statements) {
    const Id id = statement.id;
    if (statement.kind == Statement::Kind::Compute && body[id].code == loop::Code::Load &&
        loads_early(id))
      loads.insert(id);
  }
  return with_operands(body, statements, std::move(loads));
}

void Printer::print(const loop::Block& block) {
  for (auto first = block.begin(); first != block.end();) {
    const auto next_loop =
        std::ranges::find(first, block.end(), Statement::Kind::Loop, &Statement::kind);
    const std::set<Id> early = early_loads_and_their_operands({first, next_loop});
    std::vector<const Statement*> phases[2];
    for (const Statement& statement : std::span(first, next_loop)) {
      phases[statement.computes_one_of(early) ? 0 : 1].push_back(&statement);
    }
    for (const auto& phase : phases) {
      for (const Run& run : runs_of(phase)) print_run(run, block);
    }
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
    accumulate_channel(id);
  } else if (statement.kind == Statement::Kind::Accumulate) {
    const bool on_edges = body.reduced_axis(id) == loop::kEdge;
    add_line((on_edges ? if_edge_counts(run_axes(statement)) : "") +
             accumulation(id, expressions.read(id)));
  } else if (body[id].code == loop::Code::Peak) {
    rescale(id, raise(id));
  } else if (keeps_array) {
    expressions.bind(id, variable(id) + subscripts(tile_axes_of(id)));
    if (!is_preloaded(id)) line("{} = {};", expressions.read(id), expressions.definition(id));
  } else {
    expressions.bind(id, variable(id));
    line("const {} {} = {};", expressions.type_of(id), variable(id), expressions.definition(id));
  }
}

std::string Printer::accumulation(Id reduction, const std::string& total) const {
  const std::vector<Id> inputs = body.inputs_of_step(reduction);
  const std::string first = expressions.read(inputs.front());
  if (inputs.size() == 1)
    return fmt::format("{} = {};", total, combined(body[reduction].reducer, total, first));
  return fmt::format("{0} = ef::multiply_add({1}, {2}, {0});", total, first,
                     expressions.read(inputs.back()));
}

std::string Printer::raise(Id /*peak*/) {
  fail("internal error: {} has an online softmax, which its target lacks", spec.name);
}

void Printer::rescale(Id peak, const std::string& factor) {
  for (const auto& sum : edge_sums_) {
    if (body[sum.first].arguments.back() != peak) continue;
    const Axes axes = tile_axes_of(sum.first);
    for_tile(axes, [&] { line("{}{} *= {};", sum.second, subscripts(axes), factor); });
  }
}

std::vector<Id> Printer::reductions_of(const Statement& loop) const {
  std::vector<Id> reductions;
  for (const Statement& inner : loop.body) {
    if (inner.kind == Statement::Kind::Accumulate && !reduces_channels(inner))
      reductions.push_back(inner.id);
  }
  return reductions;
}

std::vector<Id> Printer::peaks_of(const Statement& loop) const {
  std::vector<Id> peaks;
  for (const Statement& inner : loop.body) {
    if (inner.kind == Statement::Kind::Compute && body[inner.id].code == loop::Code::Peak)
      peaks.push_back(inner.id);
  }
  return peaks;
}

bool Printer::needs_chunks(Id reduction) const {
  const loop::Instruction& sum = body[reduction];
  const int64_t terms = body.reduced_axis(reduction) == loop::kEdge ? body.sweep->longest_walk
                                                                    : body[sum.arguments[1]].size;
  return sum.reducer == Reducer::Sum && sum.dtype == DType::Float32 && terms > 2 * kSumChunk;
}

bool Printer::sums_in_chunks(const Statement& loop) const {
  return std::ranges::any_of(reductions_of(loop), [&](Id id) { return needs_chunks(id); });
}

Printer::Range Printer::open_chunk(const Statement& statement, const Range& range) {
  Range chunk{fmt::format("chunk{}", statement.id), fmt::format("stop{}", statement.id),
              range.step};
  const bool sweep = body[statement.id].axis == loop::kEdge;
  line("for (Int {0} = {1}; {2}; {0} += {3} * {4}) {{", chunk.begin, range.begin,
       sweep ? sweeps_on(chunk.begin, range.end) : chunk.begin + " < " + range.end, kSumChunk,
       range.step);
  line("const Int {} = ef::minimum<Int>({}, {} + {} * {});", chunk.end, range.end, chunk.begin,
       kSumChunk, range.step);
  return chunk;
}

void Printer::print_loop(const Statement& statement) {
  const loop::Instruction& axis = body[statement.id];
  const bool sweep = axis.axis == loop::kEdge;
  const auto start_total = [&](Id id, const std::string& name) {
    declare_accumulator(id, name);
    expressions.bind(id, name + subscripts(tile_axes_of(id)));
    if (sweep) edge_sums_.emplace_back(id, name);
  };
  std::vector<Id> chunked = reductions_of(statement);
  for (const Id id : chunked) start_total(id, variable(id));
  std::erase_if(chunked, [&](Id id) { return !needs_chunks(id); });
  for (const Id peak : peaks_of(statement)) {
    const bool doubles = body[peak].dtype == DType::Float64;
    const double lowest =
        doubles ? std::numeric_limits<double>::lowest() : std::numeric_limits<float>::lowest();
    expressions.bind(peak,
                     fmt::format("peak{}_{}", peak, body.sweeps[reductions_of(statement).front()]));
    line("auto {} = {};", expressions.read(peak), number_text(lowest, body[peak].dtype));
  }

  Range range = sweep ? edge_range() : Range{"0", std::to_string(axis.size), "1"};
  if (!chunked.empty()) range = open_chunk(statement, range);
  for (const Id id : chunked) start_total(id, variable(id) + "_chunk");
  if (sweep) {
    open_sweep(statement, range);
  } else {
    before_serial_loop(axis.size);
    line("for (Int {0} = {1}; {0} < {2}; ++{0}) {{", expressions.read(statement.id), range.begin,
         range.end);
  }
  print(statement.body);
  sweep ? close_sweep() : line("}}");

  for (const Id id : chunked) {
    const std::string total = variable(id) + subscripts(tile_axes_of(id));
    for_tile(tile_axes_of(id), [&] { line("{} += {};", total, expressions.read(id)); });
    expressions.bind(id, total);
  }
  if (!chunked.empty()) line("}}");
  if (!sweep) return;
  std::erase_if(edge_sums_, [](const auto& sum) { return sum.second != variable(sum.first); });
  finish_sweep(statement);
  edge_sums_.clear();
}

void Printer::for_tile(Axes axes, const std::function<void()>& inside) {
  const Run run{.axes = axes};
  open_run(run);
  inside();
  close_run(run);
}

void Printer::declare_total(DType dtype, const std::string& name, Axes axes, Reducer reducer) {
  const std::string start = number_text(loop::identity_of(reducer), dtype);
  if (axes == 0) {
    line("{} {} = {};", type_name(dtype), name, start);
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
