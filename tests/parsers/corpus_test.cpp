// The files that fuzzing starts from, and those with which it found a fault.

#include <edgefuse/core/device.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/io/files.h>

#include "parsers/targets.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

::testing::AssertionResult refuses(const ParserTarget& target, const std::string& bytes) {
  try {
    target(bytes);
  } catch (const OutOfMemory& error) {
    return ::testing::AssertionFailure() << "it tried to allocate: " << error.what();
  } catch (const Error&) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "it was read";
}

TEST(Corpus, GoodFilesAreReadAndTheOthersRefusedInLittleMemory) {
  for (const auto& [name, target] : parser_targets()) {
    for (const auto& entry : std::filesystem::directory_iterator(CORPUS "/" + name)) {
      SCOPED_TRACE(entry.path());
      const std::string bytes = detail::read_file(entry);
      reset_peak_bytes(Device::cpu());
      if (entry.path().filename().string().starts_with("good")) {
        EXPECT_NO_THROW(target(bytes));
      } else {
        EXPECT_TRUE(refuses(target, bytes));
      }
      EXPECT_LT(device_stats(Device::cpu()).peak_bytes, 1 << 20);
    }
  }
}

}  // namespace
}  // namespace edgefuse::testing
