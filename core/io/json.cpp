#include <nlohmann/json.hpp>

#include <edgefuse/core/io/json.h>

namespace edgefuse::detail {
namespace {

using OrderedJson = nlohmann::ordered_json;

// A file's name need not be UTF-8.
std::string text_of(const OrderedJson& value) {
  return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

OrderedJson object_of(const Fields& fields) {
  OrderedJson object = OrderedJson::object();
  for (const auto& field : fields) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  return object;
}

}  // namespace

std::string json_object(const Fields& fields,
                        const std::vector<std::pair<std::string, Fields>>& nested) {
  OrderedJson object = object_of(fields);
  for (const auto& [name, inner] : nested) object[name] = object_of(inner);
  return text_of(object);
}

std::string valid_utf8(const std::string& text) { return OrderedJson::parse(text_of(text)); }

}  // namespace edgefuse::detail
