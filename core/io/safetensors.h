#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <edgefuse/core/module/settings.h>
#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// What a .safetensors file holds.
struct TensorFile {
  std::map<std::string, Tensor> tensors;
  Settings metadata;
};

/// Onto the CPU. float16 and bfloat16 become float32, and short integers int32.
TensorFile read_safetensors(const std::filesystem::path& path);

/// The file appears whole or not at all.
void write_safetensors(const std::filesystem::path& path, const TensorFile& contents);

}  // namespace edgefuse
