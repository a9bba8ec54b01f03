// A CPU thread takes a block of rows, and a tile of groups x channels that stays in registers or
// the L1 cache. The loops over a tile have constant bounds, and the compiler vectorises them.

#include <algorithm>

#include <edgefuse/compile/emit/printer.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

using loop::Axes;
using loop::Id;
using loop::kChannel;
using loop::kGroup;

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kElementsABlock = 16384;

class CppPrinter final : public Printer {
 public:
  explicit CppPrinter(const KernelSpec& kernel) : Printer(kernel, kGroup | kChannel) {
    const int64_t tile = body.knobs.slice;
    channels_ = body.reduces_across_channels() ? frame_.channels : std::min(frame_.channels, tile);
    groups_ = std::clamp<int64_t>(tile / channels_, 1, frame_.groups);
  }

  Emitted emit() {
    text = preamble({&spec, 1}) + expressions.declarations();
    line("");
    line("static inline void run_block(");
    for (const std::string& declaration : expressions.pointer_declarations())
      line("    {}", declaration);
    line("    Long rows, Long row_blocks, Long block) {{");
    add_line(expressions.read_row_count());
    print_block_bounds();
    declare_partial_results();
    line("for (Int row = first_row; row < last_row; ++row) {{");
    if (body.sweep) {
      line("const Int begin = {0}[row], end = {0}[row + 1];",
           expressions.buffer(body.sweep->offsets));
      line("const bool has_edges = begin < end;");
    }
    print(nest(body));
    line("}}");
    store_partial_results();
    line("}}");
    print_entry_point();
    return {{spec.name, std::move(text)}, grid()};
  }

 private:
  int64_t channel_tiles() const { return ceil_div(frame_.channels, channels_); }

  Grid grid() const {
    const int64_t visits_a_row = 1 + (body.sweep ? body.sweep->edges / frame_.rows : 0);
    return {.rows = frame_.rows,
            .rows_a_block = ceil_div(kElementsABlock, visits_a_row * groups_ * channels_),
            .parts = body.parts,
            .column_blocks = ceil_div(frame_.groups, groups_) * channel_tiles(),
            .most_rows_alone = kElementsABlock / (visits_a_row * frame_.groups * frame_.channels)};
  }

  void print_block_bounds() {
    line("const Long row_block = block % row_blocks, tile = block / row_blocks;");
    line("const Long share = (rows + row_blocks - 1) / row_blocks;");
    line("const Int first_row = row_block * share;");
    line("const Int last_row = ef::minimum(rows, first_row + share);");
    print_tile_bounds("group", frame_.groups, groups_, fmt::format("tile / {}", channel_tiles()));
    print_tile_bounds("channel", frame_.channels, channels_,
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

  void print_entry_point() {
    line("");
    line("extern \"C\" void {}(void* const* buffers, Long rows, Long row_blocks, Long block) {{",
         spec.name);
    line("run_block(");
    for (size_t i = 0; i < spec.parameters.size(); ++i) {
      line("    static_cast<{}>(buffers[{}]),", pointer_type(spec.parameters[i]), i);
    }
    line("    rows, row_blocks, block);");
    line("}}");
  }

  std::string extents(Axes axes) const override {
    return ((axes & kGroup) != 0 ? fmt::format("[{}]", groups_) : "") +
           ((axes & kChannel) != 0 ? fmt::format("[{}]", channels_) : "");
  }

  std::string subscripts(Axes axes) const override {
    return std::string((axes & kGroup) != 0 ? "[j]" : "") + ((axes & kChannel) != 0 ? "[i]" : "");
  }

  // OpenMP's reduction clause takes a plain variable, so each group's total passes through one.
  static std::string running_total(Id reduction) { return variable(reduction) + "_lanes"; }

  std::string total(Id reduction) const {
    return variable(reduction) + subscripts(tile_axes_of(reduction));
  }

  void open_run(const Run& run) override {
    if ((run.axes & kGroup) != 0) {
      if ((run.axes & kChannel) == 0) line("#pragma omp simd");
      line("for (int j = 0; j < groups; ++j) {{");
      if (!run.statements.empty()) line("const Int group = first_group + j;");
    }
    if ((run.axes & kChannel) == 0) return;
    std::string pragma = "#pragma omp simd";
    bool only_sums = true;
    for (const Id reduction : run.channel_reductions) {
      line("{} {} = {};", expressions.type_of(reduction), running_total(reduction),
           total(reduction));
      pragma += fmt::format(" reduction(+ : {})", running_total(reduction));
      only_sums = only_sums && body[reduction].reducer == Reducer::Sum;
    }
    if (only_sums) add_line(pragma);
    line("for (int i = 0; i < channels; ++i) {{");
    if (!run.statements.empty()) line("const Int channel = first_channel + i;");
  }

  void close_run(const Run& run) override {
    if ((run.axes & kChannel) != 0) line("}}");
    for (const Id reduction : run.channel_reductions) {
      line("{} = {};", total(reduction), running_total(reduction));
    }
    if ((run.axes & kGroup) != 0) line("}}");
  }

  void accumulate_channel(Id reduction) override {
    add_line(accumulation(reduction, running_total(reduction)));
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
         expressions.index(target.index), value);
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
             frame_.groups * (result.wide ? frame_.channels : 1), expressions.index(result.index),
             partial_variable(i), subscripts(axes));
      });
    }
  }

  Range edge_range() const override { return {"begin", "end", "1"}; }

  void open_sweep(const loop::Statement& sweep, const Range& range) override {
    line("for (Int edge = {}; edge < {}; ++edge) {{", range.begin, range.end);
    for (const loop::Statement& inner : sweep.body) {
      if (body.knobs.edges_at_once > 1 && body.is_wide_gather(inner.id)) prefetch(body[inner.id]);
    }
  }

  // Only where the row's number is one load away, as it is once a constant graph is presorted.
  void prefetch(const loop::Instruction& gather) {
    const int64_t width = frame_.groups * frame_.channels;
    for (const auto& [id, factor] : gather.index.terms) {
      const loop::Instruction& row = body[id];
      if (row.code != loop::Code::Load || factor != width || spec.counts_rows ||
          row.index.terms.size() != 1 || body[row.index.terms.begin()->first].axis != loop::kEdge) {
        continue;
      }
      line("for (int i = 0; i < groups * channels; i += {}) {{",
           kCacheLineBytes / size_of(gather.dtype));
      line("const Long ahead = {}[ef::minimum<Int>(edge + {}, {})];",
           expressions.buffer(row.buffer), body.knobs.edges_at_once, body.sweep->edges - 1);
      line("__builtin_prefetch({} + ahead * {} + first_group * {} + first_channel + i);",
           expressions.buffer(gather.buffer), width, frame_.channels);
      line("}}");
    }
  }

  const loop::Frame& frame_ = body.frame;
  int64_t groups_ = 1;
  int64_t channels_ = 1;
};

}  // namespace

Emitted emit_cpp(const KernelSpec& spec) { return CppPrinter(spec).emit(); }

}  // namespace edgefuse::detail
