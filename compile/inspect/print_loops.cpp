#include <array>

#include <fmt/ranges.h>

#include <edgefuse/compile/inspect/print_loops.h>

namespace edgefuse::detail {
namespace {

std::string index_text(const loop::Index& index) {
  std::vector<std::string> terms;
  terms.reserve(index.terms.size() + 1);
  for (const auto& [id, factor] : index.terms)
    terms.push_back(factor == 1 ? fmt::format("v{}", id) : fmt::format("v{} * {}", id, factor));
  if (index.constant != 0 || terms.empty()) terms.push_back(std::to_string(index.constant));
  return fmt::to_string(fmt::join(terms, " + "));
}

std::string axes_text(loop::Axes axes) {
  constexpr std::array kNames{"row", "group", "channel", "edge"};
  std::vector<std::string> names;
  for (size_t bit = 0; (axes >> bit) != 0; ++bit) {
    if ((axes >> bit & 1) != 0) names.emplace_back(bit < kNames.size() ? kNames[bit] : "loop");
  }
  return fmt::to_string(fmt::join(names, ", "));
}

std::string instruction_text(const loop::Instruction& i) {
  using enum loop::Code;
  constexpr std::array kNames{"axis",    "constant", "position",  "quotient",   "remainder",
                              "clamp",   "load",     "call",      "random_key", "draw",
                              "uniform", "dropout",  "has_edges", "peak",       "reduce"};
  static_assert(kNames.size() == static_cast<size_t>(Reduce) + 1);
  if (i.code == Load) return fmt::format("load %{}[{}]", i.buffer, index_text(i.index));
  if (i.code == Constant) return fmt::to_string(i.number);
  std::vector<std::string> operands;
  operands.reserve(i.arguments.size() + 2);
  for (const loop::Id argument : i.arguments) operands.push_back(fmt::format("v{}", argument));
  if (!i.index.terms.empty()) operands.push_back(index_text(i.index));
  if (i.size != 0) operands.push_back(std::to_string(i.size));
  std::string name = kNames[static_cast<size_t>(i.code)];
  if (i.code == Call) name = (i.custom != nullptr ? *i.custom : prim::pointwise(i.function)).name;
  if (i.code == Reduce) name = op_name(prim::kReduce, {.reducer = i.reducer});
  return fmt::format("{}({})", name, fmt::join(operands, ", "));
}

}  // namespace

std::string to_text(const loop::Body& body) {
  std::string text = fmt::format("{} rows x {} groups x {} channels\n", body.space.rows.name(),
                                 body.space.groups, body.space.channels);
  const std::vector<bool> live = body.live();
  for (loop::Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id]) continue;
    const std::string line = fmt::format("v{} = {}", id, instruction_text(body[id]));
    text += body.axes[id] == 0 ? line + '\n'
                               : fmt::format("{:<48} # {}\n", line, axes_text(body.axes[id]));
  }
  for (const loop::Store& store : body.stores)
    text +=
        fmt::format("store %{}[{}] = v{}\n", store.buffer, index_text(store.index), store.value);
  return text;
}

std::string to_text(const loop::Tile& tile) {
  std::string text = fmt::format("tiles of {} rows, in {} blocks\n", tile.rows.name(), tile.blocks);
  for (const loop::Phase& phase : tile.phases) {
    if (const auto* dot = std::get_if<loop::Dot>(&phase)) {
      text += fmt::format("\n%{} = dot(%{}, %{}){}\n", dot->result, dot->rows, dot->weight,
                          dot->bias < 0 ? "" : fmt::format(" + %{}", dot->bias));
    } else if (const auto* sum = std::get_if<loop::PartialDot>(&phase)) {
      text += fmt::format("\n%{} = partial_dot(%{}, %{})\n", sum->result, sum->left, sum->right);
    } else if (const auto* runs = std::get_if<loop::RunSums>(&phase)) {
      text += fmt::format("\n%{} = run_sums(%{}, %{})\n", runs->result, runs->rows, runs->starts);
    } else {
      text += '\n' + to_text(std::get<loop::Body>(phase));
    }
  }
  return text;
}

}  // namespace edgefuse::detail
