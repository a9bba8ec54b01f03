#include <algorithm>
#include <utility>

#include <edgefuse/compile/emit/cuda_printer.h>
#include <edgefuse/compile/loop/body_builder.h>

namespace edgefuse::detail {
namespace {

using loop::Axes;
using loop::Id;
using loop::kChannel;
using loop::kEdge;
using loop::Statement;

constexpr Axes kBoth = kEdge | kChannel;

std::string stored_variable(size_t store) { return fmt::format("stored{}", store); }

// The array of which `element` is one, as in "v3" for "v3[u]".
std::string array_of(const std::string& element) { return element.substr(0, element.find('[')); }

}  // namespace

CudaPrinter::CudaPrinter(const KernelSpec& kernel, const loop::ThreadLayout& threads)
    : Printer(kernel, kBoth), layout(threads) {}

void CudaPrinter::open_function(std::string_view name, std::string_view last_parameters) {
  line("__device__ __forceinline__ void {}(", name);
  for (const std::string& declaration : expressions.parameter_declarations())
    line("    {}", declaration);
  line("    {}) {{", last_parameters);
}

void CudaPrinter::open_device_function() {
  text = expressions.declarations();
  line("");
  open_function("run", "Long rows, Long row_blocks, Int block");
  if (spec.count && !spec.parameters[*spec.count].constant) wait();
  if (spec.count) line("rows = *{};", expressions.parameter_name(*spec.count));
}

const char* CudaPrinter::functor(Reducer reducer) {
  if (reducer == Reducer::Sum) return "ef::Sum";
  return reducer == Reducer::Max ? "ef::Max" : "ef::Min";
}

void CudaPrinter::wait() {
  if (spec.starts_early) line("ef::wait_for_earlier_kernels();");
}

void CudaPrinter::zero_tails(const std::string& blocks) {
  for (const Tail& tail : spec.tails) {
    line("ef::zero({0}, *{1} * {2}, number{3} * {2}, block, {4});", expressions.buffer(tail.buffer),
         expressions.parameter_name(tail.count), tail.width, tail.capacity, blocks);
  }
}

std::string CudaPrinter::extents(Axes axes) const {
  if (axes == 0) return "";
  if (axes == kEdge) return "[Batch::kOwn]";
  const std::string edges = axes == kBoth ? fmt::format("[{}]", body.schedule.edges_at_once) : "";
  return fmt::format("{}[{}]", edges, layout.channels_a_thread());
}

std::string CudaPrinter::subscripts(Axes axes) const {
  constexpr const char* kSubscripts[] = {"", "[i]", "[u]", "[e][i]"};
  return kSubscripts[axes / kChannel];
}

// What remains of an index that runs along the channels one by one, and starts on a whole vector.
std::optional<loop::Index> CudaPrinter::vector_base(loop::Index index) const {
  const auto channel = std::ranges::find_if(
      index.terms, [&](const auto& term) { return body[term.first].axis == kChannel; });
  if (channel == index.terms.end() || channel->second != 1) return std::nullopt;
  index.terms.erase(channel);
  const auto is_aligned = [&](const auto& term) { return term.second % layout.vector == 0; };
  if ((body.axes_of(index) & kChannel) != 0 || index.constant % layout.vector != 0 ||
      !std::ranges::all_of(index.terms, is_aligned)) {
    return std::nullopt;
  }
  return index;
}

bool CudaPrinter::is_preloaded(Id id) const {
  return body[id].code == loop::Code::Load && !expressions.holds(body[id].buffer) &&
         (is_read_ahead(id) || vector_base(body[id].index));
}

// An edge's other loads wait for these, so they start one batch early.
bool CudaPrinter::is_read_ahead(Id id) const {
  const loop::Index& index = body[id].index;
  if (body[id].code != loop::Code::Load || body[id].loads_halves() || index.terms.size() != 1 ||
      index.constant != 0)
    return false;
  const auto [axis, factor] = *index.terms.begin();
  return factor == 1 && body[axis].axis == kEdge;
}

std::string CudaPrinter::waiting_variable(Id id) const {
  return fmt::format("{}_next{}", variable(id), sweeps_);
}

std::string CudaPrinter::vector_address(Value buffer, const loop::Index& index) const {
  return fmt::format("{} + ({})", expressions.buffer(buffer),
                     expressions.index(*vector_base(index)));
}

bool CudaPrinter::stores_a_vector(const Statement& statement) const {
  return statement.kind == Statement::Kind::Store && body.stores[statement.id].wide &&
         !body.stores[statement.id].partial && !body.stores[statement.id].scattered &&
         spec.is_in_memory(body.stores[statement.id].buffer);
}

void CudaPrinter::open_loop(std::string_view counter, const std::string& count) {
  line("#pragma unroll");
  line("for (int {0} = 0; {0} < {1}; ++{0}) {{", counter, count);
}

void CudaPrinter::spread_operands(const Run& run) {
  for (const Statement* statement : run.statements) {
    const bool loads =
        statement->kind == Statement::Kind::Compute && body[statement->id].code == loop::Code::Load;
    for (const Id operand : operands_of(body, *statement)) {
      if (loads && !body[statement->id].index.terms.contains(operand)) continue;  // See preload().
      if (tile_axes_of(operand) != kEdge || spread_.contains(operand)) continue;
      const std::string all = fmt::format("{}_all{}", variable(operand), spreads_++);
      spread_[operand] = expressions.read(operand);
      line("{} {}[{}];", expressions.type_of(operand), all, body.schedule.edges_at_once);
      line("batch.spread({}, {});", all, array_of(spread_[operand]));
      expressions.bind(operand, all + "[e]");
    }
  }
}

std::string_view CudaPrinter::streaming(const loop::Instruction& load) const {
  if (!spec.exceeds_cache || (body.axes_of(load.index) & loop::kRow) == 0) return "";
  for (Id id = 0; id < std::ssize(body.instructions); ++id) {
    if (body.is_wide_gather(id) && body[id].buffer == load.buffer) return "";
  }
  return "<true>";
}

void CudaPrinter::preload(const Run& run) {
  for (const Statement* statement : run.statements) {
    if (statement->kind != Statement::Kind::Compute || !is_preloaded(statement->id)) continue;
    const loop::Instruction& load = body[statement->id];
    if (run.axes == kEdge) {
      line("ahead.refill({}, {}, {});", variable(statement->id), waiting_variable(statement->id),
           expressions.buffer(load.buffer));
      continue;
    }
    const std::string address = vector_address(load.buffer, load.index);
    if (run.axes == kChannel) {
      line("lanes.load{}({}, {});", streaming(load), variable(statement->id), address);
      continue;
    }
    // Past its end a batch repeats a valid edge. In long rows that is rare, and cheaper than a
    // test.
    std::string wanted =
        body.sweep->edges >= 32 * body.space.likely_rows() ? "true" : "batch.has(e)";
    if (!load.arguments.empty()) {
      const Id factor = load.arguments[0];
      line("const auto {}_kept = batch.kept({});", variable(statement->id), variable(factor));
      wanted = fmt::format("({}_kept >> e & 1) != 0", variable(statement->id));
    }
    open_loop("e", std::to_string(body.schedule.edges_at_once));
    line("lanes.load({}[e], {}, {});", variable(statement->id), address, wanted);
    line("}}");
  }
}

void CudaPrinter::open_run(const Run& run) {
  if (run.axes == kBoth) spread_operands(run);
  preload(run);
  if (run.axes == kEdge) open_loop("u", "Batch::kOwn");
  if ((run.axes & kChannel) == 0) return;
  for (const Statement* statement : run.statements) {
    if (!stores_a_vector(*statement)) continue;
    line("{} {}{};", type_name(body[body.stores[statement->id].value].dtype),
         stored_variable(statement->id), extents(run.axes));
  }
  if (run.axes == kBoth) {
    for (const Id id : run.channel_reductions) {
      line("{} {}_parts[{}];", expressions.type_of(id), variable(id), body.schedule.edges_at_once);
    }
    open_loop("e", std::to_string(body.schedule.edges_at_once));
    for (const Id id : run.channel_reductions) {
      line("{}_parts[e] = {};", variable(id),
           number_text(loop::identity_of(body[id].reducer), body[id].dtype));
    }
  }
  open_loop("i", std::to_string(layout.channels_a_thread()));
  if (!run.statements.empty()) line("const Int channel = lanes.channel(i);");
}

void CudaPrinter::close_run(const Run& run) {
  if (run.axes == 0) return;
  line("}}");
  if (run.axes == kBoth) line("}}");
  for (const auto& [id, name] : std::exchange(spread_, {})) expressions.bind(id, name);
  for (const Id id : run.channel_reductions) {
    line(fmt::runtime(run.axes == kBoth ? "batch.reduce_each<{1}>({0}, {0}_parts);"
                                        : "{0} = lanes.reduce<{1}>({0});"),
         variable(id), functor(body[id].reducer));
  }
  for (const Statement* statement : run.statements) {
    if (!stores_a_vector(*statement)) continue;
    const loop::Store& target = body.stores[statement->id];
    line("if (stores) lanes.store{}({}, {});", spec.exceeds_cache ? "<true>" : "",
         vector_address(target.buffer, target.index), stored_variable(statement->id));
  }
}

void CudaPrinter::accumulate_channel(Id reduction) {
  const char* part = tile_axes_of(reduction) == kEdge ? "_parts[e]" : "";
  line("if (lanes.has(i)) {}", accumulation(reduction, variable(reduction) + part));
}

void CudaPrinter::store(size_t number, const std::string& value) {
  const loop::Store& target = body.stores[number];
  if (target.partial) {
    const std::string so_far = partial_variable(number) + subscripts(tile_axes_of(target));
    line("if (stores) {} = {};", so_far, combined(*target.partial, so_far, value));
  } else if (target.wide && !target.scattered) {
    line("{}[i] = {};", stored_variable(number), value);
  } else {
    std::string writes = target.wide ? "stores && lanes.has(i)" : "stores && lanes.first == 0";
    if (target.along)
      writes = fmt::format("has_group && batch.owns(u) && lanes.first < Batch::kOwners * {}",
                           layout.vector);
    line("if ({}) {}[{}] = {};", writes, expressions.buffer(target.buffer),
         expressions.index(target.index), expressions.stored(target.buffer, value));
  }
}

// The sets that share a row take batches in turn.
Printer::Range CudaPrinter::edge_range() const {
  return {fmt::format("walk.begin + share * {}", body.schedule.edges_at_once), "walk.end",
          "walk.sets"};
}

std::string CudaPrinter::sweeps_on(const std::string& next, const std::string& end) const {
  return fmt::format("__any_sync(~0U, {} < {})", next, end);
}

void CudaPrinter::load_first_batch(const Statement& sweep, const Range& range,
                                   bool only_constants) {
  for (const Statement& inner : sweep.body) {
    if (inner.kind != Statement::Kind::Compute || !is_read_ahead(inner.id) ||
        (only_constants && !expressions.is_constant(body[inner.id].buffer)) ||
        !loaded_first_.insert(inner.id).second)
      continue;
    line("{} {}[Batch::kOwn];", expressions.type_of(inner.id), waiting_variable(inner.id));
    line("Batch({}, {}).load({}, {});", range.begin, range.end, waiting_variable(inner.id),
         expressions.buffer(body[inner.id].buffer));
  }
}

void CudaPrinter::load_constants_early(const loop::Block& block) {
  const auto first = std::ranges::find_if(block, [&](const Statement& statement) {
    return statement.kind == Statement::Kind::Loop && body[statement.id].axis == kEdge;
  });
  if (first != block.end() && !sums_in_chunks(*first)) load_first_batch(*first, edge_range(), true);
}

void CudaPrinter::open_sweep(const Statement& sweep, const Range& range) {
  load_first_batch(sweep, range, false);
  line("for (Int next = {}; {}; next += {} * {}) {{", range.begin, sweeps_on("next", range.end),
       body.schedule.edges_at_once, range.step);
  line("const Batch batch(next, {0}), ahead(next + {1} * {2}, {0});", range.end,
       body.schedule.edges_at_once, range.step);
  expressions.bind(sweep.id, "batch.edge[u]");
}

void CudaPrinter::before_serial_loop(int64_t steps) {
  line("#pragma unroll {}", steps <= 32 ? steps : 8);
}

std::string CudaPrinter::if_edge_counts(Axes axes) const {
  return axes == kBoth ? "if (batch.has(e)) " : "if (batch.owns(u)) ";
}

std::string CudaPrinter::raise(Id peak) {
  line("const auto {}_factor = batch.raise({}, {});", variable(peak), expressions.read(peak),
       array_of(expressions.read(body[peak].arguments[0])));
  return variable(peak) + "_factor";
}

void CudaPrinter::finish_sweep(const Statement& sweep) {
  ++sweeps_;
  loaded_first_.clear();
  for (const Id peak : peaks_of(sweep)) {
    line("if (walk.sets > 1) {{");
    line("auto highest = {};", expressions.read(peak));
    merge(Reducer::Max, "highest", 0, "walk.sets");
    line("const auto factor = ef::exp({} - highest);", expressions.read(peak));
    rescale(peak, "factor");
    line("}}");
  }
  for (const Id id : reductions_of(sweep)) {
    if (tile_axes_of(id) != 0) continue;
    line("{0} = Batch::among_owners<{1}>({0});", variable(id), functor(body[id].reducer));
  }
  line("if (walk.sets > 1) {{");
  for (const Id id : reductions_of(sweep))
    merge(body[id].reducer, variable(id), tile_axes_of(id), "walk.sets");
  line("}}");
}

void CudaPrinter::merge(Reducer reducer, const std::string& name, Axes axes,
                        const std::string& sets) {
  line("ef::merge<{}, {}, {}>({}{}, {});", functor(reducer), layout.width(),
       axes == 0 ? 1 : layout.channels_a_thread(), axes == 0 ? "&" : "", name, sets);
}

}  // namespace edgefuse::detail
