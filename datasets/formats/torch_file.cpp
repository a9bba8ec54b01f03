// The file is a zip archive of NAME/data.pkl, a pickle, and NAME/data/KEY for each tensor's
// storage.

#include <algorithm>
#include <array>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/array.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/pickle.h>
#include <edgefuse/datasets/formats/pickled_arrays.h>
#include <edgefuse/datasets/formats/torch_file.h>
#include <edgefuse/datasets/formats/zip_archive.h>

namespace edgefuse::detail {
namespace {

constexpr std::string_view kTorchTensor = "PyTorch tensor";
constexpr std::string_view kTorchPickle = "/data.pkl";

/// Storages go by the NumPy name of their type.
constexpr auto kTorchClasses =
    std::to_array<PickleClass>({{"torch._utils._rebuild_tensor_v2", kTorchTensor},
                                {"torch.LongStorage", "<i8"},
                                {"torch.IntStorage", "<i4"},
                                {kPersistentId, kPersistentId}});

Tensor stored_vector(const PickleValue& tensor, const ZipArchive& archive,
                     const std::string& folder) {
  const PickleValue& call = *tensor.arguments;  // (storage, offset, shape, strides, ...)
  if (!call.at(0).is_instance(kPersistentId)) call.at(0).is_not("a tensor's storage");
  const PickleValue& storage = *call.at(0).arguments;  // ('storage', type, key, device, size)
  if (call.at(2).as_sequence().size() != 1) fail("a tensor of indices must have one dimension");
  const int64_t size = storage.at(4).as_integer();
  const int64_t first = call.at(1).as_integer();
  const int64_t count = call.at(2).at(0).as_integer();
  if (count > 1 && call.at(3).at(0).as_integer() != 1) fail("a tensor is not contiguous");
  if (first < 0 || count < 0 || first > size || count > size - first)
    fail("a tensor lies outside its storage");
  ZipMember member = archive.open(fmt::format("{}/data/{}", folder, storage.at(2).text));
  return decode_array({storage.at(1).text, {size}}, member.size(),
                      [&](std::span<char> buffer) { member.read(buffer); })
      .slice(0, first, first + count);
}

}  // namespace

Tensor read_torch_indices(const std::filesystem::path& path, const char* key) {
  const ZipArchive archive(path);
  const std::vector<std::string> names = archive.names();
  const auto name = std::ranges::find_if(
      names, [](const std::string& member) { return member.ends_with(kTorchPickle); });
  if (name == names.end()) fail("torch.save did not write it");
  std::vector<PickleClass> classes(kTorchClasses.begin(), kTorchClasses.end());
  std::ranges::copy(numpy_pickle_classes(), std::back_inserter(classes));

  const std::string bytes = archive.read(*name);
  const Pickle pickle(bytes, classes);
  const PickleValue& value = key != nullptr ? pickle.root().at(key) : pickle.root();
  const Tensor indices =
      value.is_instance(kTorchTensor)
          ? stored_vector(value, archive, name->substr(0, name->size() - kTorchPickle.size()))
          : pickled_array(value);
  if (!is_integer(indices.dtype()) || indices.dim() != 1) {
    fail("expected a vector of indices, but found {} of shape {}", to_string(indices.dtype()),
         to_string(indices.shape()));
  }
  return indices.to(DType::Int64);
}

}  // namespace edgefuse::detail
