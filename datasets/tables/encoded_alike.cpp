#include <algorithm>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/encoded_alike.h>

namespace edgefuse::detail {
namespace {

bool is_scaled(const ColumnEncoding& column) { return column.shift != 0 || column.scale != 1; }

bool is_changed(const ColumnEncoding& column) {
  return is_scaled(column) || !column.categories.empty() || column.is_date;
}

// How empty cells were filled is left out: that is each table's own mean.
bool are_alike(const std::vector<ColumnEncoding>& columns, const std::string& weight,
               const std::vector<ColumnEncoding>& others, const std::string& other_weight) {
  return std::ranges::equal(columns, others, [&](const auto& one, const auto& other) {
    const bool is_same_column = lowercase(one.name) == lowercase(other.name) ||
                                (one.name == weight && other.name == other_weight);
    return is_same_column && one.categories == other.categories && one.shift == other.shift &&
           one.scale == other.scale && one.element == other.element && one.is_date == other.is_date;
  });
}

}  // namespace

void check_encoded_alike(const Dataset& data, const LoadOptions& options) {
  const Encoding own = data.preprocessing.encoding.value_or(Encoding());
  const Encoding model = options.encoding.value_or(Encoding());
  const auto are_alike_tables = [](const TableEncoding& one, const TableEncoding& other) {
    return one.name == other.name &&
           are_alike(one.columns, one.weight, other.columns, other.weight);
  };
  if (options.encoding &&
      !(std::ranges::equal(own.node_types, model.node_types, are_alike_tables) &&
        std::ranges::equal(own.edge_types, model.edge_types, are_alike_tables)))
    fail(
        "{} has other types, columns, scales or categories than the model's tables: give such "
        "tables "
        "as it was trained on",
        data.name);
  bool is_taken_on_trust = false;
  for (const auto table : {&Encoding::nodes, &Encoding::edges}) {
    if ((own.*table).empty() || (model.*table).empty()) {
      is_taken_on_trust = is_taken_on_trust || std::ranges::any_of(model.*table, is_changed);
    } else if (!are_alike(own.*table, own.weight, model.*table, model.weight)) {
      fail(
          "{} was converted with other columns, scales or categories than the model's: give the "
          "tables that it came from",
          data.name);
    }
  }
  if (is_taken_on_trust) {
    warn(
        fmt::format("the model's tables were scaled or had categories; taking the features of {} "
                    "to be encoded alike",
                    data.name));
  }
  if (!options.scale_features && model.nodes.empty() && std::ranges::any_of(own.nodes, is_scaled)) {
    warn(
        fmt::format("the features of {} were saved scaled, which suits only a model trained on "
                    "them so; --scale-features off converts them as they are",
                    data.name));
  }
}

}  // namespace edgefuse::detail
