// The file is 8 bytes that give the length of a JSON header, that header, and the tensors' bytes.

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/array.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse {
namespace {

using Json = nlohmann::json;

constexpr uint64_t kLengthBytes = 8;
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr int kDeepestNesting = 4;
constexpr const char* kMetadata = "__metadata__";

struct TypeName {
  std::string_view name;
  std::string_view numpy;
};

// The first seven are in the order of DType.
constexpr std::array<TypeName, 13> kTypes{{{"BOOL", "b1"},
                                           {"I32", "i4"},
                                           {"I64", "i8"},
                                           {"F16", "f2"},
                                           {"BF16", "bf2"},
                                           {"F32", "f4"},
                                           {"F64", "f8"},
                                           {"I8", "i1"},
                                           {"I16", "i2"},
                                           {"U8", "u1"},
                                           {"U16", "u2"},
                                           {"U32", "u4"},
                                           {"U64", "u8"}}};

Json read_header(detail::InputFile& file) {
  const std::string start = file.read(kLengthBytes + 1);
  if (start.back() != '{') {
    if (start.starts_with("PK") || start.starts_with('\x80')) {
      fail(
          "it is a pickle from torch.save, which could run code: save the state_dict with "
          "safetensors.torch.save_file");
    }
    fail("it is not in the safetensors format{}",
         start.starts_with("\x89HDF") ? ", but HDF5, as a checkpoint is" : "");
  }
  const uint64_t length = detail::little_endian(start.substr(0, kLengthBytes));
  if (length > kLongestHeader)
    fail("its header has {} bytes; the limit is {}", length, kLongestHeader);
  file.seek(kLengthBytes);
  return Json::parse(file.read(length), [](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestNesting) fail("its header is nested too deeply");
    return true;
  });
}

std::vector<int64_t> whole_numbers(const Json& entry, const char* key) {
  const Json& list = entry.at(key);
  const auto is_whole = [](const Json& item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX;
  };
  if (!list.is_array() || !std::ranges::all_of(list, is_whole))
    fail("its {} is not a list of whole numbers", key);
  return list.get<std::vector<int64_t>>();
}

TensorFile read_contents(detail::InputFile& file) {
  const Json header = read_header(file);
  file.seek(0);
  const uint64_t data_start = kLengthBytes + detail::little_endian(file.read(kLengthBytes));
  uint64_t unclaimed = file.size() - data_start;
  TensorFile contents;
  for (const auto& item : header.items()) {
    const Json& entry = item.value();
    if (item.key() == kMetadata) {
      if (!entry.is_null()) contents.metadata = entry.get<Settings>();
      continue;
    }
    contents.tensors[item.key()] =
        detail::concerning("tensor " + detail::in_quotes(item.key()), [&] {
          const auto name = entry.at("dtype").get<std::string>();
          const auto* type = std::ranges::find(kTypes, name, &TypeName::name);
          if (type == kTypes.end()) fail("its dtype {} is not read", detail::in_quotes(name));
          const std::vector<int64_t> span = whole_numbers(entry, "data_offsets");
          if (span.size() != 2 || span[0] > span[1])
            fail("its data_offsets are not a start and an end");
          if (data_start + span[1] > file.size())
            fail("the file is cut short, and ends before it does");
          // Else a small file could claim its bytes over and over.
          const auto bytes = static_cast<uint64_t>(span[1] - span[0]);
          if (bytes > unclaimed) fail("its bytes overlap another tensor's");
          unclaimed -= bytes;
          file.seek(data_start + span[0]);
          return detail::decode_array({type->numpy, whole_numbers(entry, "shape")}, bytes,
                                      [&](std::span<char> buffer) { file.read(buffer); });
        });
  }
  return contents;
}

}  // namespace

TensorFile read_safetensors(const std::filesystem::path& path) {
  return detail::concerning(path.string(), [&] {
    detail::InputFile file(path);
    try {
      return read_contents(file);
    } catch (const Json::exception& error) {
      fail("its header is malformed: {}",
           detail::on_one_line(std::string_view(error.what()).substr(0, 200)));
    }
  });
}

void write_safetensors(const std::filesystem::path& path, const TensorFile& contents) {
  if (contents.tensors.contains(kMetadata))
    fail("write_safetensors: the format reserves the name {}; rename that tensor", kMetadata);
  const NoGrad no_grad;
  // The widest types go first, so that every tensor is aligned for a reader that maps the file.
  std::vector<std::pair<std::string, Tensor>> tensors(contents.tensors.begin(),
                                                      contents.tensors.end());
  std::ranges::stable_sort(tensors, std::greater{},
                           [](const auto& named) { return size_of(named.second.dtype()); });
  Json header = Json::object();
  if (!contents.metadata.empty()) header[kMetadata] = contents.metadata;
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const Tensor host = tensor.to(Device::cpu()).contiguous();
    const size_t start = data.size();
    data.append(detail::address_as<char>(host), host.numel() * size_of(host.dtype()));
    header[name] = {{"dtype", kTypes[static_cast<size_t>(host.dtype())].name},
                    {"shape", host.shape()},
                    {"data_offsets", {start, data.size()}}};
  }
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  text.append(-text.size() % kLengthBytes, ' ');
  const uint64_t length = text.size();
  detail::write_file_atomically(
      path, std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text + data);
}

}  // namespace edgefuse
