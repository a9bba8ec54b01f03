#include <algorithm>

#include <edgefuse/compile/emit/cuda_functions.h>
#include <edgefuse/compile/emit/cuda_printer.h>
#include <edgefuse/compile/loop/body_builder.h>

namespace edgefuse::detail {
namespace {

// Names go by the order of first use, so that equal kernels are equal text.
class HeldNames {
 public:
  std::string operator()(Value value) {
    return fmt::format("held{}", numbers_.try_emplace(value, numbers_.size()).first->second);
  }

 private:
  std::map<Value, size_t> numbers_;
};

bool multiplies(const loop::Phase& phase) {
  return std::holds_alternative<loop::Dot>(phase) ||
         std::holds_alternative<loop::PartialDot>(phase);
}

std::string totals_name(size_t phase, size_t store) {
  return fmt::format("totals{}_{}", phase, store);
}

/// Prints a body for the row `r` of a thread's two.
class CudaPhasePrinter final : public CudaPrinter {
 public:
  CudaPhasePrinter(const KernelSpec& kernel, const loop::Tile& tile, size_t phase, HeldNames& names)
      : CudaPrinter(kernel, layout_for(tile.columns(kernel.body.space.channels))),
        tile_(tile),
        phase_(phase) {
    const auto hold = [&](const loop::Access& access) {
      if (tile.held.contains(access.buffer))
        expressions.hold(access.buffer,
                         names(access.buffer) + (access.width > 1 ? "[r][i]" : "[r]"));
    };
    std::ranges::for_each(reads_of(tile.phases[phase]), hold);
    std::ranges::for_each(writes_of(tile.phases[phase]), hold);
  }

  std::string emit() {
    print(nest(body));
    return std::move(text);
  }

 private:
  static loop::ThreadLayout layout_for(const TileColumns& columns) {
    return {.vector = columns.vector, .steps = columns.padded / 4 / columns.vector, .lanes = 4};
  }

  void store(size_t number, const std::string& value) override {
    const loop::Store& target = body.stores[number];
    if (target.partial) {
      line("{}.add({}, {}, stores);", totals_name(phase_, number), target.wide ? "i" : "0", value);
      return;
    }
    line("{} = {};", expressions.element(target.buffer, target.index),
         rounded(value, tile_.held.at(target.buffer).dtype));
    if (spec.is_in_memory(target.buffer)) CudaPrinter::store(number, value);
  }

  const loop::Tile& tile_;
  size_t phase_;
};

class CudaTilePrinter final : public CudaPrinter {
 public:
  CudaTilePrinter(const KernelSpec& kernel, const loop::Tile& tile)
      : CudaPrinter(kernel, {}), tile_(tile) {}

  std::string emit() {
    open_device_function();
    constexpr const char* kFormats[] = {"SplitTf32", "Tf32", "Bf16"};
    line("constexpr ef::Format kFormat = ef::Format::{};",
         kFormats[static_cast<size_t>(tile_.precision)]);
    line("ef::Unit* const shared = ef::dynamic_shared();");
    load_weights();
    for_each_phase([&](const auto& phase) { declare_sums(phase); });
    // A warpgroup with no rows left must still reach each barrier, and so repeats the last row.
    line("for (ef::Tile<Int> tile(rows, block, row_blocks); {}; tile.advance()) {{",
         waits_for_other_warps() ? "tile.block_has_rows()" : "tile.exists()");
    for_each_phase([&](const auto& phase) { print_phase(phase); });
    line("}}");
    line("ef::let_the_next_kernel_start();");
    for_each_phase([&](const auto& phase) { store_sums(phase); });
    zero_tails("row_blocks");
    line("}}");
    return std::move(text);
  }

 private:
  template <class Visitor>
  void for_each_phase(const Visitor& visitor) {
    for (phase_ = 0; phase_ < tile_.phases.size(); ++phase_)
      std::visit(visitor, tile_.phases[phase_]);
  }

  bool waits_for_other_warps() const { return tile_.staging_bytes() > 0; }

  std::string columns(int64_t width) const {
    return fmt::format("ef::Columns<Int, {}, {}>", width, tile_.columns(width).vector);
  }

  bool is_a_source(Value value) const {
    return std::ranges::any_of(spec.parameters, [&](const Parameter& parameter) {
      return parameter.is_a_source && parameter.holds.front() == value;
    });
  }

  void load_weights() {
    constexpr int64_t kUnitBytes = 16;
    int64_t place = tile_.staging_bytes();
    for (size_t number = 0; number < tile_.phases.size(); ++number) {
      const auto* dot = std::get_if<loop::Dot>(&tile_.phases[number]);
      if (dot == nullptr) continue;
      if (!is_a_source(dot->weight)) wait();
      line("const ef::Weight<kFormat, {}, {}> weight{}{{shared + {}}};", columns(dot->inputs),
           columns(dot->outputs), number, place / kUnitBytes);
      line("weight{}.load<{}>({});", number, dot->transposed, expressions.buffer(dot->weight));
      place +=
          weight_bytes(tile_.columns(dot->inputs), tile_.columns(dot->outputs), tile_.precision);
    }
    wait();
    line("ef::publish_operands();");
  }

  void declare_sums(const auto& /*phase*/) {}
  void declare_sums(const loop::PartialDot& sum) {
    line("ef::PartialDot<kFormat, {}, {}> sum{}(shared);", columns(sum.left_width),
         columns(sum.right_width), phase_);
  }
  void declare_sums(const loop::Body& phase) {
    for (size_t i = 0; i < phase.stores.size(); ++i) {
      const loop::Store& result = phase.stores[i];
      if (!result.partial) continue;
      const DType dtype = phase[result.value].dtype;
      line("ef::ColumnTotals<{}, {}, {}> {}({});", functor(*result.partial), type_name(dtype),
           columns(result.wide ? phase.space.channels : 1), totals_name(phase_, i),
           number_text(loop::identity_of(*result.partial), dtype));
    }
  }

  void store_sums(const auto& /*phase*/) {}
  void store_sums(const loop::PartialDot& sum) {
    line("sum{}.store({}, block, row_blocks, {});", phase_, expressions.buffer(sum.result),
         sum.parts);
  }
  void store_sums(const loop::Body& phase) {
    for (size_t i = 0; i < phase.stores.size(); ++i) {
      if (phase.stores[i].partial)
        line("{}.store({}, block, row_blocks, {});", totals_name(phase_, i),
             expressions.buffer(phase.stores[i].buffer), phase.parts);
    }
  }

  void declare_results() {
    for (const auto& [buffer, width] : writes_of(tile_.phases[phase_])) {
      if (width == 0) continue;
      line("{} {}[2]{};", type_name(compute_type(tile_.held.at(buffer).dtype)), names_(buffer),
           width > 1 ? fmt::format("[{}]", tile_.columns(width).padded / 4) : "");
    }
  }

  // The array with a dot's operand. One from memory lasts until the next body needs its registers.
  std::string operand(Value value, int64_t width) {
    if (tile_.held.contains(value)) return names_(value);
    if (!loaded_.contains(value)) {
      loaded_[value] = fmt::format("loaded{}", loads_++);
      line("float {}[2][{}];", loaded_[value], tile_.columns(width).padded / 4);
      line("tile.load<{}>({}, {});", columns(width), loaded_[value], expressions.buffer(value));
    }
    return loaded_[value];
  }

  // Few warps fit on a multiprocessor, so while one multiplies, what it streams next must be on its
  // way. Further ahead, all warps' rows would crowd one another out of the L2 cache.
  void prefetch() {
    const size_t count = tile_.phases.size();
    std::set<Value> seen;
    for (size_t reader = 0; reader < count; ++reader) {
      size_t issuer = reader + count - 1;  // The last dot before it, perhaps on the tile before.
      while (!multiplies(tile_.phases[issuer % count])) --issuer;
      for (const auto& [buffer, width] : reads_of(tile_.phases[reader])) {
        if (width == 0 || tile_.held.contains(buffer) || !seen.insert(buffer).second ||
            issuer % count != phase_)
          continue;
        line("tile.prefetch<{}>({}, {});", width, expressions.buffer(buffer),
             issuer < count ? 1 : 0);
      }
    }
  }

  void print_phase(const loop::Dot& dot) {
    const std::string rows = operand(dot.rows, dot.inputs);
    declare_results();
    const std::string result = names_(dot.result);
    prefetch();
    line("weight{}.multiply({}, {});", phase_, result, rows);
    if (dot.bias >= 0)
      line("ef::add_bias<{}>({}, {});", columns(dot.outputs), result, expressions.buffer(dot.bias));
    if (spec.is_in_memory(dot.result))
      line("tile.store<{}>({}, {});", columns(dot.outputs), expressions.buffer(dot.result), result);
    if (tile_.held.at(dot.result).dtype == DType::BFloat16) line("ef::round_to_bf16({});", result);
  }

  void print_phase(const loop::PartialDot& sum) {
    const std::string left = operand(sum.left, sum.left_width),
                      right = operand(sum.right, sum.right_width);
    prefetch();
    line("sum{}.add(tile, {}, {});", phase_, left, right);
  }

  void print_phase(const loop::RunSums& runs) {
    const std::string rows = operand(runs.rows, runs.width);
    const std::string starts = tile_.held.contains(runs.starts)
                                   ? names_(runs.starts)
                                   : fmt::format("{{{0}[tile.row(0)], {0}[tile.row(1)]}}",
                                                 expressions.buffer(runs.starts));
    line("ef::store_run_sums<{}>({}, {}, {}, tile);", columns(runs.width),
         expressions.buffer(runs.result), rows, starts);
  }

  void print_phase(const loop::Body& phase) {
    loaded_.clear();
    declare_results();
    KernelSpec own = spec;
    own.body = phase;
    line("#pragma unroll");
    line("for (int r = 0; r < 2; ++r) {{");
    line("const {} lanes;", columns(phase.space.channels));
    line("const Int row = tile.row(r);");
    line("const bool stores = tile.has(r);");
    add_lines(CudaPhasePrinter(own, tile_, phase_, names_).emit());
    line("}}");
  }

  const loop::Tile& tile_;
  size_t phase_ = 0;
  HeldNames names_;
  std::map<Value, std::string> loaded_;
  int loads_ = 0;
};

}  // namespace

DeviceFunction print_cuda_tile(const KernelSpec& spec) {
  const loop::Tile& tile = spec.tile.value();
  return {CudaTilePrinter(spec, tile).emit(),
          {.rows = tile.rows.expected(), .parts = tile.blocks, .starts_early = spec.starts_early}};
}

}  // namespace edgefuse::detail
