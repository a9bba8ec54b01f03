#include <edgefuse/compile/jit/cpu_target.h>
#include <edgefuse/compile/jit/host_compiler.h>
#include <edgefuse/compile/jit/sealed_files.h>
#include <edgefuse/compile/jit/shipped_kernels.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

#ifdef __x86_64__
constexpr const char* kLevels[] = {"x86-64", "x86-64-v3", "x86-64-v4"};

const char* own_level() {
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return kLevels[v4 ? 2 : v3 ? 1 : 0];
}
#else
constexpr const char* kLevels[] = {"generic"};

const char* own_level() { return kLevels[0]; }
#endif

std::string file_name(const KernelSource& source, const char* level) {
  return fmt::format("{}.{}.so", digest(source.text), level);
}

}  // namespace

void ship_kernels(const std::vector<KernelSource>& sources, const std::filesystem::path& folder) {
  for (const KernelSource& source : sources) {
    for (const char* level : kLevels) {
      write_file_atomically(folder / file_name(source, level),
                            sealed(host_library(source.text, cpu_kernel_flags(level)).bytes));
    }
  }
}

decltype(Target::build) shipped_kernels(const std::filesystem::path& folder) {
  return [folder](const KernelSource& source) {
    const std::filesystem::path file = folder / file_name(source, own_level());
    if (!read_sealed(file)) {
      fail(
          "the kernel {} is missing or damaged. Kernels suit one version of edgefuse, and one "
          "model's sizes, either with edge weights or without: save them again",
          file.string());
    }
    return cpu_kernel(load_function(file, source.name));
  };
}

}  // namespace edgefuse::detail
