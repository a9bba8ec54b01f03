// The commands `info` and `download`.

#include <fmt/format.h>

#include <edgefuse/datasets/planetoid.h>

#include "commands.h"
#include "json.h"

namespace edgefuse::cli {

void info(const Arguments& arguments) {
  const Dataset data = arguments.data.load();
  const DatasetSummary summary = summarize(data);
  const std::vector<std::pair<std::string, int64_t>> counts{
      {"nodes", summary.nodes},
      {"edges", summary.edges},
      {"features", summary.features},
      {"classes", summary.classes},
      {"train", summary.train},
      {"val", summary.val},
      {"test", summary.test},
      {"isolated", summary.isolated},
      {"self_loops", summary.self_loops},
      {"duplicate_edges", summary.duplicate_edges}};
  if (arguments.json) {
    Fields fields{{"dataset", data.name}};
    fields.insert(fields.end(), counts.begin(), counts.end());
    print_json(fields);
    return;
  }
  fmt::print("{}\n", data.name);
  for (const auto& [name, count] : counts) fmt::print("  {:<16}{:>10}\n", name, count);
}

void download(const Arguments& arguments) {
  const std::string& name = arguments.data.dataset;
  const std::string folder = download_planetoid(name, {.data_dir = arguments.data.data_dir});
  if (arguments.json) {
    print_json({{"dataset", name}, {"folder", folder}});
  } else {
    fmt::print("{} is in {}\n", name, folder);
  }
}

}  // namespace edgefuse::cli
