// Whole C++ kernels: the block of rows that a thread takes, its sweeps, and the entry point.

#include <algorithm>

#include <embedded/cpp_support.h>

#include <edgefuse/compile/emit/cpp_printer.h>
#include <edgefuse/compile/loop/skip_dropped.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

using loop::Axes;
using loop::Id;
using loop::kChannel;
using loop::kGroup;

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kElementsABlock = 16384;
// So few rows soon all stand in this core's cache. Others may lie in another core's, however small.
constexpr int64_t kFewRows = 1024;

class CppKernelPrinter final : public CppPrinter {
 public:
  using CppPrinter::CppPrinter;

  Emitted emit() {
    text = preamble({&spec, 1}) + kCppSupport + expressions.declarations();
    open_run_block();

    print_block_bounds();
    declare_partial_results();
    if (body.sweep)
      line("const Int last_edge = {}[rows] - 1;", expressions.buffer(body.sweep->row_pointers));
    line("for (Int row = first_row; row < last_row; ++row) {{");
    if (body.sweep) {
      line("const Int begin = {0}[row], end = {0}[row + 1];",
           expressions.buffer(body.sweep->row_pointers));
      line("const bool has_edges = begin < end;");
    }
    print(nest(body));
    line("}}");
    store_partial_results();
    line("}}");
    print_entry_point();
    Emitted emitted{{spec.name, std::move(text)}, grid()};
    if (space_.rows.varies()) emitted.varying.emplace_back(space_.rows, grid());
    return emitted;
  }

 private:
  int64_t channel_tiles() const { return ceil_div(space_.channels, tile_channels); }

  Grid grid() const {
    const int64_t visits_a_row = 1 + (body.sweep ? body.sweep->edges / space_.likely_rows() : 0);
    return {.rows = space_.likely_rows(),
            .rows_a_block = ceil_div(kElementsABlock, visits_a_row * tile_groups * tile_channels),
            .parts = body.parts,
            .column_blocks = ceil_div(space_.groups, tile_groups) * channel_tiles(),
            .most_rows_alone = kElementsABlock / (visits_a_row * space_.groups * space_.channels)};
  }

  void print_block_bounds() {
    line("const Long row_block = block % row_blocks, tile = block / row_blocks;");
    line("const Long share = (rows + row_blocks - 1) / row_blocks;");
    line("const Int first_row = row_block * share;");
    line("const Int last_row = ef::minimum(rows, first_row + share);");
    print_tile_bounds("group", space_.groups, tile_groups,
                      fmt::format("tile / {}", channel_tiles()));
    print_tile_bounds("channel", space_.channels, tile_channels,
                      fmt::format("tile % {}", channel_tiles()));
  }

  void print_tile_bounds(std::string_view axis, int64_t size, int64_t tile,
                         const std::string& which) {
    line("const Int first_{} = {};", axis,
         size == tile ? "0" : fmt::format("{} * {}", which, tile));
    if (size % tile == 0) {
      line("const int {}s = {};", axis, tile);
    } else {
      line("const int {0}s = ef::minimum<Int>({1}, {2} - first_{0});", axis, tile, size);
    }
  }

  // Every tile of channels computes a group's own values, and the first stores them.
  std::string guard(const loop::Store& store) const {
    return store.wide || channel_tiles() == 1 ? "" : "if (first_channel == 0) ";
  }

  void store(size_t number, const std::string& value) override {
    const loop::Store& target = body.stores[number];
    if (target.partial) {
      const std::string so_far = partial_variable(number) + subscripts(tile_axes_of(target));
      line("{} = {};", so_far, combined(*target.partial, so_far, value));
      return;
    }
    line("{}{}[{}] = {};", guard(target), expressions.buffer(target.buffer),
         expressions.index(target.index), expressions.stored(target.buffer, value));
  }

  void store_partial_results() {
    for (size_t i = 0; i < body.stores.size(); ++i) {
      const loop::Store& result = body.stores[i];
      if (!result.partial) continue;
      const Axes axes = tile_axes_of(result);
      for_tile(axes, [&] {
        if ((axes & kGroup) != 0) line("const Int group = first_group + j;");
        if ((axes & kChannel) != 0) line("const Int channel = first_channel + i;");
        line("{}{}[row_block * {} + {}] = {}{};", guard(result), expressions.buffer(result.buffer),
             space_.groups * (result.wide ? space_.channels : 1), expressions.index(result.index),
             partial_variable(i), subscripts(axes));
      });
    }
  }

  void open_sweep(const loop::Statement& sweep, const Range& range) override {
    const bool stores = std::ranges::any_of(
        body.stores, [](const loop::Store& store) { return store.along.has_value(); });
    const std::optional<Id> factor =
        stores ? std::nullopt : common_dropout_factor(body, reductions_of(sweep));
    sifts_ = factor.has_value();
    if (factor) {
      open_kept_edges(sweep, range, *factor);
      return;
    }
    CppPrinter::open_sweep(sweep, range);
    prefetch(sweep,
             fmt::format("ef::minimum<Int>(edge + {}, last_edge)", body.schedule.edges_at_once));
  }

  // Lists the edges that dropout keeps without a branch, which could not be predicted.
  void open_kept_edges(const loop::Statement& sweep, const Range& range, Id factor) {
    constexpr int kBatch = 64;
    line("for (Int batch = {}; batch < {}; batch += {}) {{", range.begin, range.end, kBatch);
    line("const int size = ef::minimum<Int>({} - batch, {});", range.end, kBatch);
    line("int keeps[{}];", kBatch);
    line("#pragma omp simd");
    line("for (int place = 0; place < size; ++place) {{");
    line("const Int edge = batch + place;");
    const std::set<Id> needed = with_operands(body, sweep.body, {factor});
    loop::Block draws = sweep.body;
    std::erase_if(draws, [&](const loop::Statement& statement) {
      return !statement.computes_one_of(needed);
    });
    print(draws);
    line("keeps[place] = {} != 0;", expressions.read(factor));
    line("}}");
    line("Int kept[{}];", kBatch);
    line("int count = 0;");
    line("for (int place = 0; place < size; count += keeps[place++]) kept[count] = batch + place;");
    expressions.take_as_kept(factor);
    line("for (int place = 0; place < count; ++place) {{");
    prefetch(sweep, "kept[place]");
    line("}}");
    line("for (int place = 0; place < count; ++place) {{");
    line("const Int edge = kept[place];");
  }

  void close_sweep() override {
    line("}}");
    if (sifts_) line("}}");
    expressions.take_as_kept(std::nullopt);
  }

  void prefetch(const loop::Statement& sweep, const std::string& edge) {
    for (const loop::Statement& inner : sweep.body) {
      const bool loads =
          inner.kind == loop::Statement::Kind::Compute && body[inner.id].code == loop::Code::Load;
      if (loads && body.schedule.edges_at_once > 1) prefetch(inner.id, edge);
    }
  }

  // Only where the row's number is one load away, as it is once a constant graph is presorted.
  void prefetch(Id load, const std::string& edge) {
    const loop::Instruction& gather = body[load];
    const bool wide = (body.axes[load] & kChannel) != 0;
    const int64_t size = size_of(gather.dtype);
    for (const auto& [id, stride] : gather.index.terms) {
      const loop::Instruction& row = body[id];
      if (row.code != loop::Code::Load || (stride == 1 && row.likely() == body.sweep->edges) ||
          row.index.terms.size() != 1 || body[row.index.terms.begin()->first].axis != loop::kEdge ||
          row.likely() < kFewRows) {
        continue;
      }
      const int64_t count = std::min(stride, wide ? tile_groups * tile_channels : tile_groups);
      line("for (int i = 0; i < {}; i += {}) {{", count, kCacheLineBytes / size);
      line("const Long ahead = {}[{}];", expressions.buffer(row.buffer), edge);
      line("__builtin_prefetch({} + ahead * {} + {} + {} + i);", expressions.buffer(gather.buffer),
           stride, gather.index.constant,
           wide ? fmt::format("first_group * {} + first_channel", space_.channels) : "first_group");
      line("}}");
    }
  }

  const loop::IterationSpace& space_ = body.space;
  bool sifts_ = false;  ///< Whether the present sweep visits only the edges that dropout keeps.
};

}  // namespace

Emitted emit_cpp(const KernelSpec& spec) { return CppKernelPrinter(spec).emit(); }

}  // namespace edgefuse::detail
