#include <edgefuse/compile/options.h>
#include <edgefuse/core/fail.h>

namespace edgefuse {

Mode mode_named(std::string_view name) {
  if (name == "eager") return Mode::Eager;
  if (name == "fused" || name == "default") return Mode::Fused;
  if (name == "captured" || name == "reduce-overhead") return Mode::Captured;
  if (name == "autotuned" || name == "max-autotune" || name == "max-autotune-no-cudagraphs") {
    fail("the mode '{}' is not implemented yet: use captured or fused", name);
  }
  fail("there is no mode '{}': choose eager, fused (or default), or captured (or reduce-overhead)",
       name);
}

}  // namespace edgefuse
