// The only file that includes nlohmann-json, which is slow to compile.

#include "json.h"

#include <cstdio>

#include <nlohmann/json.hpp>

namespace edgefuse::cli {

void print_json(const JsonFields& fields) {
  nlohmann::ordered_json object;
  for (const auto& field : fields) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  // A file's name need not be UTF-8.
  constexpr auto kReplaceBadBytes = nlohmann::ordered_json::error_handler_t::replace;
  std::puts(object.dump(-1, ' ', false, kReplaceBadBytes).c_str());
  std::fflush(stdout);
}

}  // namespace edgefuse::cli
