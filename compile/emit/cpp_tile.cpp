// C++ tile kernels: a block takes its rows a tile at a time, through all phases.

#include <algorithm>

#include <embedded/cpp_support.h>
#include <embedded/cpp_tile_support.h>

#include <edgefuse/compile/emit/cpp_printer.h>
#include <edgefuse/compile/loop/body_builder.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

// A few tiles of this many bytes, and a weight, stay in a core's L2 cache.
constexpr int64_t kTileBytes = 48 << 10;
constexpr int64_t kLeastTileRows = 24, kMostTileRows = 192;

/// Prints a body for all rows of the present tile.
class CppPhasePrinter final : public CppPrinter {
 public:
  CppPhasePrinter(const KernelSpec& kernel, const loop::Tile& tile,
                  const std::map<Value, std::string>& arrays)
      : CppPrinter(kernel) {
    for (const auto& [value, name] : arrays) {
      const int64_t width = tile.held.at(value).width;
      expressions.hold(value, fmt::format("{}[(row - first_row) * {}{}]", name, width,
                                          width > 1 ? " + channel" : ""));
    }
  }

  std::string emit() {
    line("{{");
    line("const Int first_channel = 0;");
    line("const int channels = {};", tile_channels);
    declare_partial_results();
    line("for (Int row = first_row; row < last_row; ++row) {{");
    print(nest(body));
    line("}}");
    for (size_t i = 0; i < body.stores.size(); ++i) {
      const loop::Store& result = body.stores[i];
      if (!result.partial) continue;
      const std::string total =
          fmt::format("{}[block * {}]", expressions.buffer(result.buffer),
                      result.wide ? fmt::format("{} + i", tile_channels) : "1");
      const loop::Axes axes = tile_axes_of(result);
      for_tile(axes, [&] {
        line("{} = {};", total,
             combined(*result.partial, total, partial_variable(i) + subscripts(axes)));
      });
    }
    line("}}");
    return std::move(text);
  }

 private:
  void store(size_t number, const std::string& value) override {
    const loop::Store& target = body.stores[number];
    const std::string so_far = partial_variable(number) + subscripts(tile_axes_of(target));
    if (target.partial) return line("{} = {};", so_far, combined(*target.partial, so_far, value));
    line("{} = {};", expressions.element(target.buffer, target.index),
         expressions.holds(target.buffer) ? value : expressions.stored(target.buffer, value));
  }
};

class CppTilePrinter final : public CppPrinter {
 public:
  CppTilePrinter(const KernelSpec& kernel, const loop::Tile& tile)
      : CppPrinter(kernel), tile_(tile) {}

  Emitted emit() {
    text = preamble({&spec, 1}) + kCppSupport + kCppTileSupport + expressions.declarations();
    open_run_block();
    line("constexpr Long kRows = {};", tile_rows());
    for (const auto& [value, held] : tile_.held) {
      if (spec.is_in_memory(value)) continue;
      const std::string& name = arrays_[value] = fmt::format("held{}", arrays_.size());
      line("alignas(64) {} {}[kRows * {}];", type_name(compute_type(held.dtype)), name, held.width);
    }
    for (const loop::Phase& phase : tile_.phases)
      std::visit([&](const auto& each) { start_sums(each); }, phase);
    line("const Long share = (rows + row_blocks - 1) / row_blocks;");
    line("const Int end = ef::minimum(rows, (block + 1) * share);");
    line("for (Int first_row = block * share; first_row < end; first_row += kRows) {{");
    line("const Int last_row = ef::minimum<Int>(end, first_row + kRows);");
    for (const loop::Phase& phase : tile_.phases)
      std::visit([&](const auto& each) { print_phase(each); }, phase);
    line("}}");
    line("}}");
    print_entry_point();
    const Grid grid{
        .rows = tile_.rows.expected(), .parts = tile_.blocks, .most_rows_alone = kLeastTileRows};
    Emitted emitted{{spec.name, std::move(text)}, grid};
    if (tile_.rows.varies()) emitted.varying.emplace_back(tile_.rows, grid);
    return emitted;
  }

 private:
  int64_t tile_rows() const {
    return std::clamp(kTileBytes / (4 * body.space.channels) / kLeastTileRows * kLeastTileRows,
                      kLeastTileRows, kMostTileRows);
  }

  std::string rows_of(Value value, int64_t width) const {
    return arrays_.contains(value)
               ? arrays_.at(value)
               : fmt::format("{} + first_row * {}", expressions.buffer(value), width);
  }

  void start_parts(Value result, int64_t width, const std::string& value, int64_t parts) {
    line("ef::start_parts({}, {}, {}, block, row_blocks, {});", expressions.buffer(result), width,
         value, parts);
  }
  void start_sums(const auto& /*phase*/) {}
  void start_sums(const loop::PartialDot& sum) {
    start_parts(sum.result, sum.left_width * sum.right_width, "0.f", sum.parts);
  }
  void start_sums(const loop::Body& phase) {
    for (const loop::Store& result : phase.stores) {
      if (result.partial)
        start_parts(result.buffer, result.wide ? phase.space.channels : 1,
                    number_text(loop::identity_of(*result.partial), phase[result.value].dtype),
                    phase.parts);
    }
  }

  void print_phase(const loop::Dot& dot) {
    line("ef::Product<{0}, {1}, 1>{{{2}, {3}, {4}, {5}, {1}}}.run(last_row - first_row);",
         dot.outputs, dot.inputs, rows_of(dot.result, dot.outputs), rows_of(dot.rows, dot.inputs),
         expressions.buffer(dot.weight), dot.bias < 0 ? "nullptr" : expressions.buffer(dot.bias));
  }
  void print_phase(const loop::PartialDot& sum) {
    line("ef::Product<{0}, 1, {1}>{{{2}, {3}, {4}, {2}, last_row - first_row}}.run({1});",
         sum.right_width, sum.left_width,
         fmt::format("{} + block * {}", expressions.buffer(sum.result),
                     sum.left_width * sum.right_width),
         rows_of(sum.left, sum.left_width), rows_of(sum.right, sum.right_width));
  }
  void print_phase(const loop::RunSums& /*runs*/) {
    fail("internal error: {} sums runs of rows, which only a GPU does", spec.name);
  }
  void print_phase(const loop::Body& phase) {
    KernelSpec own = spec;
    own.body = phase;
    add_lines(CppPhasePrinter(own, tile_, arrays_).emit());
  }

  void store(size_t /*number*/, const std::string& /*value*/) override {}  // Its phases do that.

  const loop::Tile& tile_;
  std::map<Value, std::string> arrays_;  ///< For the held values that are not in memory anyway.
};

}  // namespace

Emitted emit_cpp_tile(const KernelSpec& spec) {
  return CppTilePrinter(spec, spec.tile.value()).emit();
}

}  // namespace edgefuse::detail
