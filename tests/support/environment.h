#pragma once

#include <cstdlib>
#include <map>
#include <optional>
#include <string>

#include <edgefuse/core/environment.h>

namespace edgefuse::testing {

/// Sets environment variables, and puts them back as they were at the end of its scope.
class ScopedEnvironment {
 public:
  ScopedEnvironment() = default;
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment() {
    for (const auto& [name, value] : saved_) restore(name);
  }

  void set(const std::string& name, const std::string& value) {
    saved_.try_emplace(name, detail::environment(name.c_str()));
    setenv(name.c_str(), value.c_str(), 1);
  }

  /// What a variable held before it was first set.
  const std::optional<std::string>& original(const std::string& name) const {
    return saved_.at(name);
  }

  void restore(const std::string& name) const {
    const std::optional<std::string>& value = original(name);
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

}  // namespace edgefuse::testing
