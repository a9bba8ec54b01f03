// A GPU thread takes one group of one row, and a few of its channels in registers.

#include <algorithm>

#include <embedded/cuda_support.h>

#include <edgefuse/compile/emit/printer.h>
#include <edgefuse/compile/loop/cuda_schedule.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

using loop::Axes;
using loop::CudaSchedule;
using loop::Id;
using loop::kChannel;
using loop::Statement;

const char* functor(Reducer reducer) {
  if (reducer == Reducer::Sum) return "ef::Sum";
  return reducer == Reducer::Max ? "ef::Max" : "ef::Min";
}

class CudaPrinter final : public Printer {
 public:
  CudaPrinter(const KernelSpec& kernel, const Target& target)
      : Printer(kernel, kChannel), schedule_(choose_schedule(kernel.body, target)) {}

  Emitted emit() {
    text = expressions.preamble() + '\n' + kCudaSupport;
    line("");
    line("extern \"C\" __global__ void __launch_bounds__({}) {}(", kBlockThreads, spec.name);
    for (const std::string& declaration : expressions.pointer_declarations())
      line("    {}", declaration);
    line("    Long rows, Long row_blocks) {{");
    add_line(expressions.read_row_count());
    print_thread_position();
    declare_partial_results();
    open_row_loop();
    print(nest(body));
    line("}}");
    store_partial_results();
    line("}}");
    return {{spec.name, std::move(text)}, grid()};
  }

 private:
  int64_t channels_a_thread() const { return schedule_.vector * schedule_.steps; }

  bool is_planned() const { return body.sweep && body.sweep->plan >= 0; }

  // Without a plan, the mean degree decides for every row.
  int64_t sets_a_row() const {
    if (!body.sweep) return 1;
    const int64_t mean_degree = ceil_div(body.sweep->edges, body.frame.rows);
    return schedule_.sets_for(2 * mean_degree, kWarpThreads / schedule_.width());
  }

  Grid grid() const {
    return {.rows = is_planned() ? body.sweep->planned_sets : body.frame.rows,
            .rows_a_block = schedule_.sets_a_block() / (is_planned() ? 1 : sets_a_row()),
            .parts = body.parts,
            .column_blocks = schedule_.tiles()};
  }

  void print_thread_position() {
    const CudaSchedule& s = schedule_;
    if (s.tiles() == 1) {
      line("const Int tile = 0, row_block = blockIdx.x;");
    } else {
      line(
          "const Int tile = blockIdx.x / Int(row_blocks), row_block = blockIdx.x % "
          "Int(row_blocks);");
    }
    line("const ef::Lanes<Int, {}, {}, {}, {}> lanes(tile % {});", s.lanes, s.vector, s.steps,
         body.frame.channels, s.channel_tiles);
    line("const Int place = tile / {} * {} + threadIdx.x / {} % {};", s.channel_tiles, s.groups,
         s.lanes, s.groups);
    if (body.frame.groups % s.groups == 0) {
      line("const bool has_group = true;");
      line("const Int group = place;");
    } else {
      line("const bool has_group = place < {};", body.frame.groups);
      line("const Int group = has_group ? place : {};", body.frame.groups - 1);
    }
  }

  void open_row_loop() {
    const CudaSchedule& s = schedule_;
    if (!body.sweep) {
      line(
          "for (Int row = row_block * {0} + threadIdx.x / {1}; row < rows; row += row_blocks * "
          "{0}) {{",
          s.sets_a_block(), s.width());
      line("const bool stores = has_group;");
      return;
    }
    // Every thread of the block makes as many trips, so that all of them reach each merge.
    line("for (Long first = row_block * {0}; first < rows * {1}; first += row_blocks * {0}) {{",
         s.sets_a_block(), is_planned() ? 1 : sets_a_row());
    line("const Long set = first + threadIdx.x / {};", s.width());
    if (is_planned()) {
      line("const ef::Walk walk = reinterpret_cast<const ef::Walk*>({})[set];",
           expressions.buffer(body.sweep->plan));
    } else {
      line("const ef::Walk walk = ef::even_walk<{}>({}, rows, set);", sets_a_row(),
           expressions.buffer(body.sweep->offsets));
    }
    line("const Int row = walk.row < 0 ? 0 : walk.row;");
    line("const bool has_edges = walk.begin < walk.end;");
    line("const bool stores = has_group && walk.row >= 0 && (set & (walk.sets - 1)) == 0;");
  }

  std::string extents(Axes axes) const override {
    return axes == 0 ? "" : fmt::format("[{}]", channels_a_thread());
  }

  std::string subscripts(Axes axes) const override { return axes == 0 ? "" : "[i]"; }

  // What remains of an index that runs along the channels one by one, and starts on a whole vector.
  std::optional<loop::Index> vector_base(loop::Index index) const {
    const auto channel = std::ranges::find_if(
        index.terms, [&](const auto& term) { return body[term.first].axis == kChannel; });
    if (channel == index.terms.end() || channel->second != 1) return std::nullopt;
    index.terms.erase(channel);
    const auto is_aligned = [&](const auto& term) { return term.second % schedule_.vector == 0; };
    if ((body.axes_of(index) & kChannel) != 0 || index.constant % schedule_.vector != 0 ||
        !std::ranges::all_of(index.terms, is_aligned)) {
      return std::nullopt;
    }
    return index;
  }

  bool is_preloaded(Id id) const override {
    return body[id].code == loop::Code::Load && vector_base(body[id].index);
  }

  std::string vector_address(Value buffer, const loop::Index& index) const {
    return fmt::format("{} + ({})", expressions.buffer(buffer),
                       expressions.index(*vector_base(index)));
  }

  static std::string stored_variable(size_t store) { return fmt::format("stored{}", store); }

  bool is_plain_store(const Statement& statement) const {
    return statement.kind == Statement::Kind::Store && !body.stores[statement.id].partial;
  }

  void open_run(const Run& run) override {
    if (run.axes == 0) return;
    for (const Statement* statement : run.statements) {
      const Id id = statement->id;
      if (statement->kind == Statement::Kind::Compute && is_preloaded(id)) {
        line("lanes.load({}, {});", variable(id), vector_address(body[id].buffer, body[id].index));
      } else if (is_plain_store(*statement)) {
        line("{} {}{};", type_name(body[body.stores[id].value].dtype), stored_variable(id),
             extents(run.axes));
      }
    }
    line("#pragma unroll");
    line("for (int i = 0; i < {}; ++i) {{", channels_a_thread());
    if (!run.statements.empty()) line("const Int channel = lanes.channel(i);");
  }

  void close_run(const Run& run) override {
    if (run.axes == 0) return;
    line("}}");
    for (const Id id : run.channel_reductions) {
      line("{0} = lanes.reduce<{1}>({0});", variable(id), functor(body[id].reducer));
    }
    for (const Statement* statement : run.statements) {
      if (!is_plain_store(*statement)) continue;
      const loop::Store& target = body.stores[statement->id];
      line("if (stores) lanes.store({}, {});", vector_address(target.buffer, target.index),
           stored_variable(statement->id));
    }
  }

  void accumulate_channel(Id reduction, const std::string& term) override {
    const std::string so_far = variable(reduction);
    line("if (lanes.has(i)) {} = {};", so_far, combined(body[reduction].reducer, so_far, term));
  }

  void store(size_t number, const std::string& value) override {
    const loop::Store& target = body.stores[number];
    if (target.partial) {
      const std::string so_far = partial_variable(number) + subscripts(tile_axes_of(target));
      line("if (stores) {} = {};", so_far, combined(*target.partial, so_far, value));
    } else if (target.wide) {
      line("{}[i] = {};", stored_variable(number), value);
    } else {
      line("if (stores && lanes.first == 0) {}[{}] = {};", expressions.buffer(target.buffer),
           expressions.index(target.index), value);
    }
  }

  void merge(Reducer reducer, const std::string& name, Axes axes, const std::string& sets) {
    line("ef::merge<{}, {}, {}>({}{}, {});", functor(reducer), schedule_.width(),
         axes == 0 ? 1 : channels_a_thread(), axes == 0 ? "&" : "", name, sets);
  }

  void store_partial_results() {
    for (size_t i = 0; i < body.stores.size(); ++i) {
      const loop::Store& result = body.stores[i];
      if (!result.partial) continue;
      const std::string name = partial_variable(i);
      merge(*result.partial, name, tile_axes_of(result), std::to_string(schedule_.sets_a_block()));
      line("if (has_group && threadIdx.x < {}) {{", schedule_.width());
      if (result.wide) {
        line("lanes.store({} + row_block * {}, {});", vector_address(result.buffer, result.index),
             body.frame.groups * body.frame.channels, name);
      } else {
        line("if (lanes.first == 0) {}[row_block * {} + group] = {};",
             expressions.buffer(result.buffer), body.frame.groups, name);
      }
      line("}}");
    }
  }

  Range edge_range() const override { return {"walk.begin", "walk.end", "walk.sets"}; }

  // As far as registers allow.
  int64_t steps_at_once(const Statement& loop) const override {
    const auto is_wide_load = [&](const Statement& inner) {
      return inner.kind == Statement::Kind::Compute && is_preloaded(inner.id);
    };
    if (std::ranges::find(loop.body, Statement::Kind::Loop, &Statement::kind) != loop.body.end())
      return 1;
    const int64_t registers = std::ranges::count_if(loop.body, is_wide_load) * channels_a_thread();
    return std::clamp<int64_t>(32 / std::max<int64_t>(registers, 1), 1, 4);
  }

  void finish_sweep(Id reduction) override {
    merge(body[reduction].reducer, variable(reduction), tile_axes_of(reduction), "walk.sets");
  }

  CudaSchedule schedule_;
};

}  // namespace

Emitted emit_cuda(const KernelSpec& spec, const Target& target) {
  return CudaPrinter(spec, target).emit();
}

}  // namespace edgefuse::detail
