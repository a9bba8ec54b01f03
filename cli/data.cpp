// The commands `info`, `convert` and `download`.

#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/datasets/tables/column_roles.h>

#include "commands.h"
#include "json.h"

namespace edgefuse::cli {

namespace {

std::string abridged(std::vector<std::string> items) {
  constexpr size_t kMostListed = 12;
  if (const size_t count = items.size(); count > kMostListed) {
    items.resize(kMostListed - 1);
    items.push_back(fmt::format("and {} more", count - items.size()));
  }
  return detail::comma_separated(items);
}

std::string labels_text(const Dataset& data) {
  const Tensor& labels = data.labels();
  if (!labels.defined()) return "none";
  if (data.task == Task::Link)
    return fmt::format("{} pairs, of which {} are linked; only the training ones have edges",
                       labels.size(0), labels.to(DType::Int64).sum().item<int64_t>());
  const int64_t count = data.num_classes();
  std::vector<int64_t> sizes(count);
  for (const int64_t label :
       labels.dim() == 1 ? labels.to_vector<int64_t>() : std::vector<int64_t>()) {
    if (label >= 0) ++sizes[label];
  }
  std::vector<std::string> names;
  for (int64_t i = 0; i < count; ++i) {
    names.push_back(i < std::ssize(data.class_names) ? detail::on_one_line(data.class_names[i])
                                                     : std::to_string(i));
    if (labels.dim() == 1) names.back() += fmt::format(" ({})", sizes[i]);
  }
  return fmt::format("{} of {} {}, with {} {}: {}", to_string(data.task),
                     detail::is_labelled(labels).to(DType::Int64).sum().item<int64_t>(),
                     data.y.defined() ? "nodes" : "graphs", count,
                     data.task == Task::Regression ? "outputs" : "classes", abridged(names));
}

void print_dataset(const Dataset& data, bool json) {
  if (!json) {
    fmt::print("{}", describe(data));
    return;
  }
  const DatasetSummary summary = summarize(data);
  print_json({{"dataset", data.name},
              {"nodes", summary.nodes},
              {"edges", summary.edges},
              {"features", summary.features},
              {"classes", summary.classes},
              {"train", summary.train},
              {"val", summary.val},
              {"test", summary.test},
              {"isolated", summary.isolated},
              {"self_loops", summary.self_loops},
              {"duplicate_edges", summary.duplicate_edges},
              {"directed", summary.one_way_edges > 0},
              {"one_way_edges", summary.one_way_edges},
              {"edge_weights", data.edge_weight.defined()},
              {"edge_features", data.edge_attr.defined() ? data.edge_attr.size(1) : 0},
              {"graphs", data.batch.num_graphs()},
              {"task", data.num_classes() > 0 ? Scalar(to_string(data.task)) : nullptr}});
}

}  // namespace

std::string describe(const Dataset& data) {
  const DatasetSummary summary = summarize(data);
  const Encoding encoding = data.preprocessing.encoding.value_or(Encoding());
  std::string text = detail::on_one_line(data.name) + '\n';
  const auto add = [&](const char* subject, const std::string& facts) {
    text += fmt::format("  {:<15}{}\n", subject, facts);
  };
  if (data.batch.defined()) add("graphs", std::to_string(data.batch.num_graphs()));
  add("nodes", fmt::format("{}, of which {} isolated", summary.nodes, summary.isolated));
  if (!encoding.sides.empty() && !detail::is_typed(data)) {
    add("bipartite", detail::on_one_line(fmt::format("{} and {} have ids of their own",
                                                     encoding.sides[0], encoding.sides[1])));
  }
  add("edges", fmt::format("{}{}, of which {} self loops and {} duplicates", summary.edges,
                           data.edge_weight.defined() ? " weighted" : "", summary.self_loops,
                           summary.duplicate_edges));
  add("direction", summary.one_way_edges == 0
                       ? "undirected: every edge has its reverse"
                       : fmt::format("directed, from source to target: {} edges have no reverse, "
                                     "which --undirected would add",
                                     summary.one_way_edges));
  add("features",
      data.preprocessing.known_ids
          ? "none: the model learns a row for each id"
          : fmt::format("{}{}", summary.features,
                        data.preprocessing.normalize_features == true ? "; rows sum to 1" : ""));
  if (data.edge_attr.defined()) add("edge features", std::to_string(data.edge_attr.size(1)));
  add("labels", labels_text(data));
  add("split", fmt::format("{} train, {} val, {} test", summary.train, summary.val, summary.test));
  if (data.is_timed()) add("time", "each node sees only what is no later than itself");
  for (auto [subject, lines] :
       {std::pair{"node columns", detail::column_roles(encoding.node_roles, encoding.nodes)},
        {"edge columns", detail::column_roles(encoding.edge_roles, encoding.edges)}}) {
    for (const std::string& line : lines) add(std::exchange(subject, ""), line);
  }
  for (const auto* tables : {&encoding.node_types, &encoding.edge_types}) {
    for (const TableEncoding& table : *tables) {
      std::string heading = table.name;
      if (tables == &encoding.node_types) {
        const auto [first, end] = nodes_of_type(data, table.name);
        heading += fmt::format(", {} nodes", end - first);
      }
      add(tables == &encoding.node_types ? "node type" : "edge type", detail::on_one_line(heading));
      for (const std::string& line : detail::column_roles(table.roles, table.columns))
        add("", "  " + line);
    }
  }
  return text;
}

void info(const Arguments& arguments) { print_dataset(arguments.data.load(), arguments.json); }

void convert(const Arguments& arguments) {
  if (arguments.data.options.task == Task::Link)
    fail("no file holds a link task: convert the graph as it is, and give --task link to train");
  check_outputs({{arguments.out, {".h5", ".hdf5"}}}, arguments);
  const Dataset data = arguments.data.load();
  save_dataset(data, arguments.out);
  print_dataset(data, arguments.json);
}

void download(const Arguments& arguments) {
  const std::string& name = arguments.data.dataset;
  const std::string folder =
      download_planetoid(name, {.data_dir = arguments.data.options.data_dir});
  if (arguments.json) {
    print_json({{"dataset", name}, {"folder", folder}});
  } else {
    fmt::print("{} is in {}\n", name, folder);
  }
}

}  // namespace edgefuse::cli
