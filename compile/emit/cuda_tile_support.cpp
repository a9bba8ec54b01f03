#include <embedded/cuda_mma_support.h>
#include <embedded/cuda_tile_support.h>
#include <fmt/ranges.h>

#include <edgefuse/compile/emit/cuda_functions.h>

namespace edgefuse::detail {
namespace {

// For so many sums in each thread, with the left operand in registers or in shared memory.
std::string wgmma_function(int64_t count, bool bf16, bool left_is_shared) {
  std::vector<std::string> names, sums;
  for (int64_t i = 0; i < count; ++i) {
    names.push_back(fmt::format("%{}", i));
    sums.push_back(fmt::format("\"+f\"(sums[{}])", i));
  }
  const std::string left = left_is_shared ? fmt::format("%{}", count + 2)
                                          : fmt::format("{{%{}, %{}, %{}, %{}}}", count + 2,
                                                        count + 3, count + 4, count + 5);
  // Both operands are scaled by 1. Those of bfloat16 could also be transposed.
  const char* flags = !bf16 ? "1, 1" : left_is_shared ? "1, 1, 0, 0" : "1, 1, 0";
  return fmt::format(
      R"(  __device__ __forceinline__ static void run(float (&sums)[{0}], {1}, U64 right, int adds) {{
    asm volatile("{{ .reg .pred adds; setp.ne.b32 adds, %{2}, 0; "
                 "wgmma.mma_async.sync.aligned.m64n{3}{4} {{{5}}}, {6}, %{0}, adds, {7}; }}"
                 : {8}
                 : "l"(right), "r"(adds), {9});
  }}
)",
      count, left_is_shared ? "U64 left" : "const U32 (&left)[4]", count + 1, 2 * count,
      bf16 ? "k16.f32.bf16.bf16" : "k8.f32.tf32.tf32", fmt::join(names, ", "), left, flags,
      fmt::join(sums, ", "),
      left_is_shared ? R"("l"(left))"
                     : R"("r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]))");
}

}  // namespace

std::string cuda_tile_support(std::span<const KernelSpec> parts) {
  std::set<int64_t> counts;
  bool bf16 = false;
  for (const KernelSpec& part : parts) {
    if (!part.tile) return "";
    const loop::Tile& tile = *part.tile;
    bf16 = tile.precision == Precision::Bf16;
    for (const loop::Phase& phase : tile.phases) {
      if (const auto* dot = std::get_if<loop::Dot>(&phase))
        counts.insert(tile.columns(dot->outputs).registers());
      if (const auto* sum = std::get_if<loop::PartialDot>(&phase))
        counts.insert(
            PartialDotShare(tile.columns(sum->left_width), tile.columns(sum->right_width)).count);
    }
  }
  std::string text = std::string(kCudaMmaSupport) +
                     "\n#if defined(__CUDA_ARCH_FEAT_SM90_ALL)\nnamespace edgefuse::math {\n";
  for (const int64_t count : counts) {
    text += fmt::format("template <>\nstruct Wgmma<{}> {{\n{}{}}};\n", count,
                        wgmma_function(count, bf16, false), wgmma_function(count, bf16, true));
  }
  return text + "}\n#endif\n\n" + kCudaTileSupport;
}

}  // namespace edgefuse::detail
