#pragma once

#include <functional>
#include <string>
#include <vector>

#include <edgefuse/edgefuse.h>

namespace edgefuse::benchmarks {

using Words = std::vector<std::string>;

/// Runs a check on the best device, and returns the program's exit status: 0 if the check says that
/// its criterion is met, 1 if not, and 2 if it throws.
int run_check(int argc, char** argv, const std::function<bool(Device, const Words&)>& check);

/// Starts a Markdown table under a caption that names the device.
void print_header(Device device, const std::string& caption, const Words& columns);
void print_row(const Words& cells);

std::string yes_or_no(bool value);
std::string mebibytes(double bytes);

/// Throws unless `word` is a positive number.
double scale_named(const std::string& word);

/// The graph "mid" with `scale` times its nodes and edges, on the CPU.
Dataset scaled_mid_graph(double scale);

/// Selects tf32, and returns the options for a short timing with all rows computed.
BenchOptions short_timing();

}  // namespace edgefuse::benchmarks
