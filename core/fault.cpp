#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/fault.h>

namespace edgefuse::detail {
namespace {

std::atomic<uint64_t> thrown = 0;

struct Messages {
  std::mutex mutex;
  std::vector<std::string> texts;
};

Messages& messages() {
  static Messages instance;
  return instance;
}

void fill_in(std::string& text, std::string_view field, const std::string& value) {
  for (size_t at = text.find(field); at != std::string::npos; at = text.find(field, at)) {
    text.replace(at, field.size(), value);
  }
}

}  // namespace

int intern_fault_message(const std::string& message) {
  const std::scoped_lock lock(messages().mutex);
  auto& texts = messages().texts;
  const auto number = static_cast<int>(std::ranges::find(texts, message) - texts.begin()) + 1;
  if (number > std::ssize(texts)) texts.push_back(message);
  return number;
}

uint64_t faults_thrown() { return thrown; }

void throw_if_faulted(Fault& fault) {
  if (fault.message == 0) return;
  ++thrown;
  const Fault raised = std::exchange(fault, {});
  const std::scoped_lock lock(messages().mutex);
  std::string text = messages().texts[raised.message - 1];
  const bool whole = raised.value > -1e18 && raised.value < 1e18 &&
                     raised.value == static_cast<double>(static_cast<int64_t>(raised.value));
  fill_in(text, "{position}", std::to_string(raised.position));
  fill_in(text, "{value}",
          whole ? fmt::format("{:.0f}", raised.value) : fmt::format("{:g}", raised.value));
  throw Error(text);
}

}  // namespace edgefuse::detail
