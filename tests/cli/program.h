#pragma once

#include <map>
#include <string>
#include <vector>

namespace edgefuse::testing {

/// A JSON object's fields, each as its JSON text.
using JsonLine = std::map<std::string, std::string>;

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  /// Each line of `out`. Throws if one is not a JSON object.
  std::vector<JsonLine> json() const;
};

/// Runs the edgefuse program, offline and with no data sets. The shell splits `arguments`, and any
/// `wrapper`: a command such as timeout, to run it under.
Outcome run_edgefuse(const std::string& arguments, const std::string& wrapper = "");

/// A wrapper that signals the program so many seconds after `checkpoint` is next written, if the
/// shell's `condition` holds in that process.
std::string signal_after_a_save(const std::string& checkpoint, const std::string& signal,
                                const std::string& seconds, const std::string& condition = "true");

/// The lines that a command prints with --json. It must succeed.
std::vector<JsonLine> json_of(const std::string& arguments);

inline double number(const JsonLine& line, const std::string& key) {
  return std::stod(line.at(key));
}

}  // namespace edgefuse::testing
