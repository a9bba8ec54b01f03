#include <edgefuse/compile/options.h>
#include <edgefuse/core/fail.h>

namespace edgefuse {

Mode mode_named(std::string_view name) {
  if (name == "eager") return Mode::Eager;
  if (name == "fused" || name == "default") return Mode::Fused;
  if (name == "captured" || name == "reduce-overhead") return Mode::Captured;
  if (name == "autotuned" || name == "max-autotune") return Mode::Autotuned;
  if (name == "max-autotune-no-cudagraphs") return Mode::AutotunedFused;
  fail(
      "there is no mode '{}': choose eager, fused (or default), captured (or reduce-overhead), "
      "autotuned (or max-autotune) or max-autotune-no-cudagraphs",
      name);
}

std::string to_string(Mode mode) {
  constexpr const char* kNames[] = {"eager", "fused", "captured", "autotuned",
                                    "max-autotune-no-cudagraphs"};
  return kNames[static_cast<size_t>(mode)];
}

}  // namespace edgefuse
