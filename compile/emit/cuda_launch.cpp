// The entry point of a CUDA kernel, which hands each block to one of the launch's parts.

#include <algorithm>

#include <embedded/cuda_support.h>
#include <fmt/ranges.h>

#include <edgefuse/compile/emit/cuda_functions.h>
#include <edgefuse/compile/emit/cuda_printer.h>

namespace edgefuse::detail {
namespace {

/// One device function, and the parts that call it.
struct Callee {
  std::string name, text;
  std::vector<std::vector<std::string>> arguments;  ///< Of each part, all but the block.
  std::vector<std::string> blocks;
  std::vector<std::vector<std::string>> epilogues;  ///< Their arguments, if it has only one part.
};

std::string picked(const std::vector<std::string>& choices) {
  std::string text;
  for (size_t i = 0; i + 1 < choices.size(); ++i)
    text += fmt::format("which == {} ? {} : ", i, choices[i]);
  return text + choices.back();
}

std::string call_of(const Callee& callee, size_t number, bool is_last) {
  const std::string blocks = fmt::to_string(fmt::join(callee.blocks, " + "));
  std::string which = "0", first_block = "0";
  std::vector<std::string> firsts{first_block}, arguments;
  for (size_t part = 0; part + 1 < callee.blocks.size(); ++part) {
    firsts.push_back(first_block += " + " + callee.blocks[part]);
    which += fmt::format(" + (block >= {})", first_block);
  }
  for (size_t i = 0; i < callee.arguments.front().size(); ++i) {
    std::vector<std::string> choices;
    choices.reserve(callee.arguments.size());
    for (const std::vector<std::string>& of_part : callee.arguments) choices.push_back(of_part[i]);
    arguments.push_back(picked(choices));
  }
  if (firsts.size() > 1) {
    return fmt::format(
        "  if (block < {0}) {{\n    const int which = {1};\n    return part{2}::run(\n        "
        "{3},\n"
        "        block - ({4}));\n  }}\n  block -= {0};\n",
        blocks, which, number, fmt::join(arguments, ",\n        "), picked(firsts));
  }
  const char* indent = is_last ? "  " : "    ";
  std::string calls =
      fmt::format("{}part{}::run({}, block);\n", indent, number, fmt::join(arguments, ", "));
  for (size_t i = 0; i < callee.epilogues.size(); ++i)
    calls += fmt::format("{}part{}::epilogue{}({}, ef::noted_rows());\n", indent, number, i,
                         fmt::join(callee.epilogues[i], ", "));
  return is_last ? calls
                 : fmt::format("  if (block < {0}) {{\n{1}    return;\n  }}\n  block -= {0};\n",
                               blocks, calls);
}

class LaunchSource {
 public:
  explicit LaunchSource(std::span<const KernelSpec> parts) : parts_(parts) {
    emitted_.grid.starts_early = parts.front().starts_early;
    for (const KernelSpec& part : parts) add(part);
  }

  Emitted finish(const std::string& name) {
    std::string functions, statements = "  unsigned block = blockIdx.x;\n";
    for (size_t number = 0; number < callees_.size(); ++number) {
      const Callee& callee = callees_[number];
      functions +=
          fmt::format("\n// {}\nnamespace part{} {{\n{}}}\n", callee.name, number, callee.text);
      statements += call_of(callee, number, number + 1 == callees_.size());
    }
    std::vector<std::string> parameters = pointers_;
    for (size_t i = 0; i < numbers_; ++i) parameters.push_back(fmt::format("Long n{}", i));
    for (size_t i = 0; i < emitted_.varying.size(); ++i)
      parameters.push_back(fmt::format("Long row_blocks{}", i));
    emitted_.source.name = name;
    emitted_.source.text = fmt::format(
        "{}\n{}{}{}\nextern \"C\" __global__ void __launch_bounds__({}{}) {}(\n    "
        "{},\n    Long rows, Long row_blocks) {{\n{}}}\n",
        preamble(parts_), kCudaSupport, cuda_tile_support(parts_), functions, kBlockThreads,
        resident_blocks_ > 0 ? fmt::format(", {}", resident_blocks_) : "", name,
        fmt::join(parameters, ",\n    "), statements);
    return std::move(emitted_);
  }

 private:
  // Gives the entry point a parameter for each of its buffers and numbers.
  std::vector<std::string> parameters_for(const KernelSpec& part) {
    std::vector<std::string> names;
    for (const Parameter& parameter : part.parameters) {
      names.push_back(fmt::format("p{}", pointers_.size()));
      pointers_.push_back(fmt::format("{}{} {}", pointer_type(parameter),
                                      part.may_reorder(parameter) ? " __restrict__" : "",
                                      names.back()));
    }
    for (size_t i = 0; i < part.numbers; ++i) names.push_back(fmt::format("n{}", numbers_++));
    return names;
  }

  void add(const KernelSpec& part) {
    const auto [function, grid] = part.tile ? print_cuda_tile(part) : print_cuda_rows(part);
    // Tile kernels take long to compile, so equal ones share their code.
    auto callee = part.tile ? std::ranges::find(callees_, function, &Callee::text) : callees_.end();
    if (callee == callees_.end()) callee = callees_.insert(callee, {part.name, function});

    std::vector<std::string>& arguments = callee->arguments.emplace_back(parameters_for(part));
    for (const KernelSpec& epilogue : part.epilogues)
      callee->epilogues.push_back(parameters_for(epilogue));
    arguments.push_back(std::to_string(part.count ? 0 : grid.rows));
    arguments.push_back(part.count ? fmt::format("row_blocks{}", emitted_.varying.size())
                                   : std::to_string(grid.row_blocks()));
    callee->blocks.push_back(fmt::format("{} * {}", arguments.back(), grid.column_blocks));
    if (part.count) emitted_.varying.emplace_back(part.body.launched_rows(), grid);
    if (!part.count) emitted_.grid.rows += grid.blocks();

    int64_t& shared_bytes = emitted_.source.shared_bytes;
    if (part.tile) shared_bytes = std::max(shared_bytes, part.tile->shared_bytes());
    const int64_t wanted =
        part.tile ? part.tile->resident_blocks : part.body.schedule.resident_blocks;
    if (wanted > 0 && (resident_blocks_ == 0 || wanted < resident_blocks_))
      resident_blocks_ = wanted;
  }

  std::span<const KernelSpec> parts_;
  Emitted emitted_;
  std::vector<Callee> callees_;
  std::vector<std::string> pointers_;
  size_t numbers_ = 0;
  int64_t resident_blocks_ = 0;
};

}  // namespace

Emitted emit_cuda(const std::string& name, std::span<const KernelSpec> parts) {
  return LaunchSource(parts).finish(name);
}

}  // namespace edgefuse::detail
