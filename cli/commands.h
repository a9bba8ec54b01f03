#pragma once

#include "arguments.h"

// Each command prints its results on standard output, and its progress on standard error.

namespace edgefuse::cli {

void info(const Arguments& arguments);
void download(const Arguments& arguments);
void train(const Arguments& arguments);
void bench(const Arguments& arguments);
void profile(const Arguments& arguments);
void explain(const Arguments& arguments);
void demo(const Arguments& arguments);

/// What `train` does once it has its data, which is on the device to train on.
void train_on(const Dataset& data, const Arguments& arguments);

/// Runs the command that the flags name, or prints the help that they ask for.
/// Throws an Error if they are wrong.
void run_command_line(int argc, const char* const* argv);

}  // namespace edgefuse::cli
