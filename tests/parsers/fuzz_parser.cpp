// The libFuzzer program, for the parser that EDGEFUSE_PARSER names. .ci/sanitize runs it.

#include <cstdint>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/error.h>

#include "parsers/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = edgefuse::testing::parser_targets().at(
      edgefuse::detail::environment("EDGEFUSE_PARSER").value_or(""));
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const edgefuse::OutOfMemory&) {
    throw;                            // A small file must be refused before that.
  } catch (const edgefuse::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
