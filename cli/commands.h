#pragma once

#include <stdexcept>
#include <string_view>

#include "arguments.h"

// Each command prints its results on standard output, and its progress on standard error.

namespace edgefuse::cli {

void info(const Arguments& arguments);
void download(const Arguments& arguments);
void train(const Arguments& arguments);
void predict_nodes(const Arguments& arguments);
void convert(const Arguments& arguments);
void export_model(const Arguments& arguments);
void verify(const Arguments& arguments);
void bench(const Arguments& arguments);
void profile(const Arguments& arguments);
void explain(const Arguments& arguments);
void demo(const Arguments& arguments);

/// What `train` does once it has its data, which is on the device to train on.
void train_on(const Dataset& data, const Arguments& arguments);

/// Throws unless each of these files that is named can be written, and is neither another of them
/// nor an input.
void check_outputs(const std::vector<std::string>& files, const Arguments& arguments);
/// Throws if the file's name promises a well-known format other than these, such as ".csv".
void check_format(const std::string& file, const std::vector<std::string_view>& extensions);

/// A data set in a few lines: its counts, direction, features, labels and split.
std::string describe(const Dataset& data);

/// Ends the program as the signal would have, once the work is saved.
struct Interrupted : std::runtime_error {
  Interrupted(const std::string& message, int number)
      : std::runtime_error(message), signal(number) {}
  int signal;
};

/// Runs the command that the flags name, or prints the help that they ask for.
/// Throws an Error if they are wrong.
void run_command_line(int argc, const char* const* argv);

}  // namespace edgefuse::cli
