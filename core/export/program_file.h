#pragma once

#include <edgefuse/core/io/safetensors.h>

namespace edgefuse::detail {

// An exported model is a safetensors file of its weights and a sample, with the program in its
// metadata. docs/formats.md describes it.

/// As Size::as_numbers() gives it.
using SavedSize = std::vector<std::vector<int64_t>>;

/// One step of a program. What its fields mean depends on `op`: see replay.cpp.
struct SavedOp {
  std::string op;
  std::vector<int64_t> inputs;  ///< Earlier steps.
  std::vector<SavedSize> sizes;
  std::vector<int64_t> numbers;
  std::string dtype, text;
};

struct SavedProgram {
  std::vector<SavedOp> ops;
  std::map<std::string, int64_t> outputs;
  /// The trace took these to differ from 0, and is wrong where one does not.
  std::vector<SavedSize> not_zero;
};

inline constexpr std::string_view kSampleInput = "sample.input.", kSampleOutput = "sample.output.";

std::string to_json_text(const SavedProgram& program);
/// Adds the text of a program, with the format's version and a checksum of it and the tensors.
TensorFile with_program(TensorFile file, const std::string& program);

bool has_a_program(const TensorFile& file);
/// Throws if the file is newer or damaged, or if a step names one that does not come before it.
SavedProgram program_of(const TensorFile& file);

}  // namespace edgefuse::detail
