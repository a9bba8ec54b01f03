#include <cstring>

#include <nlohmann/json.hpp>

#include <edgefuse/core/export/program_file.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {

// The names of these fields are part of the format.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedOp, op, inputs, sizes, numbers, dtype, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedProgram, ops, outputs, not_zero)

namespace {

using Json = nlohmann::json;

constexpr const char* kProgram = "edgefuse.program";
constexpr const char* kVersionKey = "edgefuse.program_version";
constexpr const char* kChecksum = "edgefuse.checksum";
constexpr const char* kVersion = "1";
constexpr size_t kMostOps = 100'000;
constexpr int kDeepestNesting = 6;

// FNV-1a. It finds damage, and is no signature.
class Checksum {
 public:
  void add(std::string_view bytes) {
    for (const char byte : bytes) sum_ = (sum_ ^ static_cast<uint8_t>(byte)) * 0x100000001b3U;
  }
  std::string text() const { return fmt::format("{:016x}", sum_); }

 private:
  uint64_t sum_ = 0xcbf29ce484222325U;
};

std::string checksum_of(const TensorFile& file) {
  Checksum sum;
  sum.add(file.metadata.at(kProgram));
  for (const auto& [name, tensor] : file.tensors) {
    const Tensor dense = tensor.contiguous();
    sum.add(name + to_string(type_of(dense)));
    sum.add({address_as<char>(dense), static_cast<size_t>(dense.numel() * size_of(dense.dtype()))});
  }
  return sum.text();
}

SavedProgram parsed(const std::string& text) try {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepestNesting) fail("its program is nested too deeply");
    return true;
  };
  const Json json = Json::parse(text, limit_depth);
  for (const Json& value : json.flatten()) {
    if (value.is_number_float()) fail("its program has a number that is not whole");
  }
  return json.get<SavedProgram>();
} catch (const Json::exception& error) {
  fail("its program is malformed: {}", on_one_line(std::string_view(error.what()).substr(0, 200)));
}

}  // namespace

std::string to_json_text(const SavedProgram& program) {
  return Json(program).dump(-1, ' ', false, Json::error_handler_t::replace);
}

TensorFile with_program(TensorFile file, const std::string& program) {
  file.metadata[kProgram] = program;
  file.metadata[kVersionKey] = kVersion;
  file.metadata[kChecksum] = checksum_of(file);
  return file;
}

bool has_a_program(const TensorFile& file) {
  return file.metadata.contains(kVersionKey) || file.metadata.contains(kProgram);
}

SavedProgram program_of(const TensorFile& file) {
  const Settings& saved = file.metadata;
  if (!has_a_program(file))
    fail("it holds no program, but only tensors: edgefuse.export or export_model() writes one");
  if (saved.contains(kVersionKey) && saved.at(kVersionKey) != kVersion)
    fail("its program has the version {}, and this edgefuse reads {}: it needs a newer one",
         in_quotes(saved.at(kVersionKey)), kVersion);
  if (!saved.contains(kVersionKey) || !saved.contains(kProgram) || !saved.contains(kChecksum) ||
      saved.at(kChecksum) != checksum_of(file))
    fail("it is damaged, or was changed after it was exported: its checksum does not match");

  SavedProgram program = parsed(saved.at(kProgram));
  if (program.ops.size() > kMostOps)
    fail("its program has {} steps; the limit is {}", program.ops.size(), kMostOps);
  const auto check = [](int64_t step, int64_t end) {
    if (step < 0 || step >= end)
      fail("its program reads the step {}, which does not come before", step);
  };
  for (int64_t number = 0; number < std::ssize(program.ops); ++number) {
    for (const int64_t input : program.ops[number].inputs) check(input, number);
  }
  for (const auto& [name, step] : program.outputs) check(step, std::ssize(program.ops));
  if (program.outputs.empty()) fail("its program has no output");
  return program;
}

}  // namespace edgefuse::detail
