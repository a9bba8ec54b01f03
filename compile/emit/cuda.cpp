// A CUDA kernel over rows: which of them each thread takes.

#include <algorithm>

#include <edgefuse/compile/emit/cuda_functions.h>
#include <edgefuse/compile/emit/cuda_printer.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

/// Prints the device function run(buffers..., rows, row_blocks, block).
class CudaKernelPrinter final : public CudaPrinter {
 public:
  explicit CudaKernelPrinter(const KernelSpec& kernel)
      : CudaPrinter(kernel, thread_layout_of(kernel.body, kernel.body.schedule)) {}

  std::string emit() {
    const loop::Block block = nest(body);
    open_device_function();
    print_tile();
    print_thread_position();
    declare_partial_results();
    if (!spec.epilogues.empty()) line("int own_row = -1;");
    open_rows(block);
    if (body.schedule.prefetches != 0) prefetch_next_tile();
    print(block);
    if (!spec.epilogues.empty()) line("if (stores) own_row = row;");
    line("}}");
    line("ef::let_the_next_kernel_start();");
    store_partial_results();
    // With no rows it has not waited yet, and the next kernel relies on that.
    if (spec.count || !spec.tails.empty()) wait();
    zero_tails(fmt::format("row_blocks * {}", layout.tiles()));
    if (!spec.epilogues.empty()) line("ef::note_row<{}>(own_row);", layout.width());
    line("}}");
    return std::move(text);
  }

  /// Prints the device function name(buffers...), for the rows that so many sets have noted.
  std::string emit_epilogue(const std::string& name, int64_t sets) {
    open_function(name, "const int* noted_rows");
    line("__syncthreads();");
    line("if (noted_rows[0] < 0) return;");
    line("const int set = threadIdx.x / {};", layout.width());
    line("const bool has_row = set < {} && noted_rows[set] >= 0;", sets);
    // Another block may still be writing any other row than this block's own.
    line("const Int row = noted_rows[has_row ? set : 0];");
    line("#pragma unroll");
    line("for (Int tile = 0; tile < {}; ++tile) {{", layout.tiles());
    print_thread_position();
    line("const bool stores = has_group && has_row;");
    print(nest(body));
    line("}}");
    line("}}");
    return std::move(text);
  }

  int64_t sets_a_block() const { return layout.sets_a_block(); }

  Grid grid() const {
    return {.rows = body.launched_rows().expected(),
            .rows_a_block = layout.sets_a_block() / sets_a_row(),
            .parts = body.parts,
            .column_blocks = layout.tiles(),
            .starts_early = spec.starts_early};
  }

 private:
  bool is_planned() const { return body.sweep && body.sweep->plan >= 0; }

  // Without a plan, the mean degree decides for every row.
  int64_t sets_a_row() const {
    if (!body.sweep || is_planned()) return 1;
    const int64_t mean_degree = ceil_div(body.sweep->edges, body.space.likely_rows());
    return layout.sets_for(2 * mean_degree, kWarpThreads / layout.width());
  }

  void print_tile() {
    if (layout.tiles() == 1 || body.schedule.interleaves != 0) {
      line("const Int tile = unsigned(block) % {0}, row_block = unsigned(block) / {0};",
           layout.tiles());
    } else {
      line("const Int tile = unsigned(block) / unsigned(row_blocks);");
      line("const Int row_block = block - tile * Int(row_blocks);");
    }
  }

  void print_thread_position() {
    const loop::ThreadLayout& s = layout;
    line("const ef::Lanes<Int, {}, {}, {}, {}> lanes(tile % {});", s.lanes, s.vector, s.steps,
         body.space.channels, s.channel_tiles);
    if (body.sweep)
      line("using Batch = ef::Batch<Int, {}, {}>;", body.groups_share_edges() ? s.width() : s.lanes,
           body.schedule.edges_at_once);
    line("const Int place = tile / {} * {} + threadIdx.x / {} % {};", s.channel_tiles, s.groups,
         s.lanes, s.groups);
    if (body.space.groups % s.groups == 0) {
      line("const bool has_group = true;");
      line("const Int group = place;");
    } else {
      line("const bool has_group = place < {};", body.space.groups);
      line("const Int group = has_group ? place : {};", body.space.groups - 1);
    }
  }

  // Every thread of the block makes as many trips, so that all of them reach each shuffle and
  // merge.
  void open_rows(const loop::Block& block) {
    if (body.parts > 0) {
      line("for (Long first = row_block * {0}; first < rows * {1}; first += row_blocks * {0}) {{",
           layout.sets_a_block(), sets_a_row());
    } else {
      line("if (const Long first = Long(row_block) * {}; first < rows * {}) {{",
           layout.sets_a_block(), sets_a_row());
    }
    line("const Long set = first + threadIdx.x / {};", layout.width());
    if (!body.sweep) {
      line("const Int row = set < rows ? set : rows - 1;");
      line("const bool stores = has_group && set < rows;");
      wait();
      return;
    }
    if (is_planned()) {
      line("const ef::Walk walk = reinterpret_cast<const ef::Walk*>({})[set];",
           expressions.buffer(body.sweep->plan));
    } else {
      wait();
      line("const ef::Walk walk = ef::even_walk<{}>({}, rows, set);", sets_a_row(),
           expressions.buffer(body.sweep->row_pointers));
    }
    line("const Int row = walk.row < 0 ? 0 : walk.row;");
    line("const int share = int(set) & (walk.sets - 1);");
    line("const bool has_edges = walk.begin < walk.end;");
    line("const bool stores = has_group && walk.row >= 0 && share == 0;");
    if (!is_planned() || !spec.starts_early) return;
    load_constants_early(block);
    wait();
  }

  // Each row fetches its own part of what the next tile will gather, which then never waits for
  // DRAM.
  void prefetch_next_tile() {
    const loop::IterationSpace& space = body.space;
    const int64_t columns = layout.width() * layout.channels_a_thread();
    if (layout.tiles() == 1 || columns * layout.tiles() != space.groups * space.channels) return;
    const std::vector<bool> live = body.live();
    for (loop::Id id = 0; id < std::ssize(live); ++id) {
      if (!live[id] || !body.is_wide_gather(id) || body.gathered_rows(id) != space.likely_rows())
        continue;
      for (const auto& [term, stride] : body[id].index.terms) {
        if ((body.axes[term] & loop::kEdge) == 0) continue;
        line("if (stores && tile < {}) lanes.prefetch({} + (row * {} + group * {} + {}));",
             layout.tiles() - 1, expressions.buffer(body[id].buffer), stride, space.channels,
             body[id].index.constant + columns);
      }
    }
  }

  void store_partial_results() {
    if (body.parts > 0) wait();  // This block may have had no rows.
    for (size_t i = 0; i < body.stores.size(); ++i) {
      const loop::Store& result = body.stores[i];
      if (!result.partial) continue;
      const std::string name = partial_variable(i);
      merge(*result.partial, name, tile_axes_of(result), std::to_string(layout.sets_a_block()));
      line("if (has_group && threadIdx.x < {}) {{", layout.width());
      if (result.wide) {
        line("lanes.store({} + row_block * {}, {});", vector_address(result.buffer, result.index),
             body.space.groups * body.space.channels, name);
      } else {
        line("if (lanes.first == 0) {}[row_block * {} + group] = {};",
             expressions.buffer(result.buffer), body.space.groups, name);
      }
      line("}}");
    }
  }
};

}  // namespace

DeviceFunction print_cuda_rows(const KernelSpec& spec) {
  CudaKernelPrinter printer(spec);
  std::string text = printer.emit();
  for (size_t i = 0; i < spec.epilogues.size(); ++i)
    text += '\n' + CudaKernelPrinter(spec.epilogues[i])
                       .emit_epilogue(fmt::format("epilogue{}", i), printer.sets_a_block());
  return {std::move(text), printer.grid()};
}

}  // namespace edgefuse::detail
