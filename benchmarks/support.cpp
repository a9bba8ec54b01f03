#include "support.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>

namespace edgefuse::benchmarks {

int run_check(int argc, char** argv, const std::function<bool(Device, const Words&)>& check) try {
  return check(Device::best(), Words(argv + 1, argv + argc)) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}: {}\n", argv[0], error.what());
  return 2;
}

void print_header(Device device, const std::string& caption, const Words& columns) {
  fmt::print("{}. {}\n\n", device.description(), caption);
  print_row(columns);
  Words rules(columns.size(), "---:");
  rules.front() = "---";
  print_row(rules);
}

void print_row(const Words& cells) {
  fmt::print("| {} |\n", fmt::join(cells, " | "));
  std::fflush(stdout);
}

std::string yes_or_no(bool value) { return value ? "yes" : "no"; }

std::string mebibytes(double bytes) { return fmt::format("{:.0f}", bytes / (1 << 20)); }

double scale_named(const std::string& word) {
  char* end = nullptr;
  const double scale = std::strtod(word.c_str(), &end);
  if (*end != '\0' || !std::isfinite(scale) || scale <= 0) {
    fail("'{}' is no scale: give a positive multiple of the mid graph's size", word);
  }
  return scale;
}

Dataset scaled_mid_graph(double scale) {
  PowerLawOptions shape;
  shape.nodes = std::llround(scale * static_cast<double>(shape.nodes));
  shape.pairs = std::llround(scale * static_cast<double>(shape.pairs));
  return power_law_graph(shape);
}

BenchOptions short_timing() {
  set_precision(Precision::Tf32);
  return {.compile = {.prune = false}, .seconds = 0.3};
}

}  // namespace edgefuse::benchmarks
