// A GPU thread takes one group of one row, and a few of its channels in registers.

#include <algorithm>

#include <embedded/cuda_support.h>

#include <edgefuse/compile/emit/cuda_schedule.h>
#include <edgefuse/compile/emit/printer.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

using loop::Axes;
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
    print_thread_position();
    declare_partial_results();
    open_row_loop();
    print(nest(body));
    line("}}");
    store_partial_results();
    line("}}");
    const int64_t batches = ceil_div(body.frame.rows, schedule_.rows_a_batch());
    return {{spec.name, std::move(text)},
            {.rows = body.frame.rows,
             .row_blocks = body.parts > 0 ? body.parts : batches,
             .column_blocks = schedule_.channel_tiles * schedule_.group_tiles}};
  }

 private:
  int64_t channels_a_thread() const { return schedule_.vector * schedule_.steps; }

  void print_thread_position() {
    const CudaSchedule& s = schedule_;
    if (s.channel_tiles * s.group_tiles == 1) {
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
          s.rows_a_batch(), s.width());
      line("const bool stores = has_group;");
      return;
    }
    line("for (ef::Walk<Int, {}, {}, {}> walk({}, rows, row_block, row_blocks); walk.next();) {{",
         s.width(), s.share, s.hub, expressions.buffer(body.sweep->offsets));
    line("const Int row = walk.row;");
    line("const bool has_edges = walk.has_edges, stores = has_group && walk.leads;");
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

  // A merge's last template argument, and its function argument.
  std::string count_and_address(const std::string& name, Axes axes) const {
    return axes == 0 ? fmt::format("1>(&{})", name)
                     : fmt::format("{}>({})", channels_a_thread(), name);
  }

  void store_partial_results() {
    for (size_t i = 0; i < body.stores.size(); ++i) {
      const loop::Store& result = body.stores[i];
      if (!result.partial) continue;
      const std::string name = partial_variable(i);
      line("ef::merge_in_block<{}, {}, {};", functor(*result.partial), schedule_.width(),
           count_and_address(name, tile_axes_of(result)));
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

  Range edge_range() const override { return {"walk.begin", "walk.end", "walk.step"}; }

  // Unrolling puts the loads of several edges in flight at once, as far as registers allow.
  void hint_unrolling(const Statement& loop) override {
    const auto is_wide_load = [&](const Statement& inner) {
      return inner.kind == Statement::Kind::Compute && is_preloaded(inner.id);
    };
    const int64_t registers = std::ranges::count_if(loop.body, is_wide_load) * channels_a_thread();
    line("#pragma unroll {}", registers <= 8 ? 4 : (registers <= 16 ? 2 : 1));
  }

  void finish_sweep(Id reduction) override {
    line("walk.merge<{}, {};", functor(body[reduction].reducer),
         count_and_address(variable(reduction), tile_axes_of(reduction)));
  }

  CudaSchedule schedule_;
};

}  // namespace

Emitted emit_cuda(const KernelSpec& spec, const Target& target) {
  return CudaPrinter(spec, target).emit();
}

}  // namespace edgefuse::detail
