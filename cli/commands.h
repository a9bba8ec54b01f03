#pragma once

#include <stdexcept>
#include <string_view>

#include "flags/arguments.h"

// Each command prints its results on standard output, and its progress on standard error.

namespace edgefuse::cli {

void info(const Arguments& arguments);
void download(const Arguments& arguments);
void train(const Arguments& given);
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

/// A file that a command is to write, or "" if none is named.
struct Output {
  std::string file;
  /// Those of its format, such as ".csv". If there are none, any name will do.
  std::vector<std::string_view> extensions;
  /// Added to the refusal of another format.
  std::string_view advice;
  /// Only a checkpoint may take the place of one.
  bool is_checkpoint = false;
};

/// Throws unless each can be written, is neither another of them nor an input, and has a name that
/// promises no other well-known format.
void check_outputs(const std::vector<Output>& outputs, const Arguments& arguments,
                   const std::vector<std::filesystem::path>& other_inputs = {});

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
