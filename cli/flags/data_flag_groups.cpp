#include "flags/flags.h"

namespace edgefuse::cli {
namespace {

void add_table_flags(CLI::App& app, DataFlags& data) {
  app.option_defaults()->group(
      "Tables (a column is a name in any letter case, or a number from 1)");
  TableOptions& columns = data.options.columns;
  const auto add_column = [&](const char* flag, auto& target, const char* help) {
    return app.add_option(flag, target, help)->type_name("COLUMN");
  };
  add_column("--label", columns.label,
             "What to predict (default: label, class, target or y); or a file of labels")
      ->delimiter(',');
  add_column("--id", columns.id, "Of the nodes (default: id, else the first), or none");
  add_column("--source", columns.source, "Of the edges (default: as the names or values show)");
  add_column("--target", columns.target, "Of the edges (default: as the names or values show)");
  add_column("--weight", columns.weight,
             "Of the edges (default: weight; with no header, the third), or none");
  add_column("--split", columns.split,
             "Holds train, val or test (default: any that does), or none; of masks, which");
  add_column("--time", columns.time, "Of each table's rows: splits by time, and hides the future")
      ->delimiter(',');
  add_column("--graph", columns.graph, "Of many graphs, each row's (default: graph_id), or none");
  add_column("--features", columns.features, "Of the nodes (default: all others), or none")
      ->delimiter(',');
  add_column("--edge-features", columns.edge_features, "The same for edges")->delimiter(',');
  add_column("--ignore", columns.ignore, "To leave out, of either table")->delimiter(',');
  add_column("--categorical", columns.categorical, "Categories, though numbers or rarely repeated")
      ->delimiter(',');
  add_choice(app, "--node-header", columns.node_header, on_or_off(),
             "Whether it has one (default: as it looks)");
  add_choice(app, "--edge-header", columns.edge_header, on_or_off(), "The same for edges");
  add_choice(app, "--decimal", columns.decimal, Choices<char>{{"point", '.'}, {"comma", ','}},
             "Where the file leaves open what 1,234 is");
  add_choice(app, "--date-order", columns.date_order,
             Choices<DateOrder>{{"dmy", DateOrder::DayFirst},
                                {"mdy", DateOrder::MonthFirst},
                                {"ymd", DateOrder::YearFirst}},
             "Where a column leaves open what 01/02/2024 is");
  add_choice(app, "--bipartite", columns.bipartite, on_or_off(),
             "Whether sources and targets have ids of their own (default: as the names show)");
  add_choice(app, "--unknown-ends", columns.unknown_ends,
             Choices<UnknownEnds>{{"drop", UnknownEnds::Drop}, {"add", UnknownEnds::Add}},
             "Drop the edges that name an unknown node, or add the node (default: an error)");
  add_choice(app, "--scale-features", data.scale_features, on_or_off(),
             "Standardise columns that leave [-1, 1] (default: on, but off with --weights)");
}

}  // namespace

void add_data_dir(CLI::App& app, DataFlags& data) {
  app.add_option("--data-dir", data.options.data_dir,
                 "Holds the Planetoid files (default: $EDGEFUSE_DATA)")
      ->type_name("DIR");
}

void add_data_flags(CLI::App& app, DataFlags& data) {
  app.option_defaults()->group("Data");
  const auto add_path = [&](const char* flag, auto& target, const char* type, const char* help) {
    return app.add_option(flag, target, help)->type_name(type)->check([](const std::string& text) {
      return text.empty() ? "the name is empty" : "";
    });
  };
  auto* dataset =
      add_path("--dataset", data.dataset, "NAME|FILE",
               "cora (default), citeseer, pubmed, generated; .npz, .h5, .mtx, or a folder");
  auto* nodes = add_path("--nodes", data.nodes, "[TYPE=]FILE",
                         "A table of nodes, or their features as .npy or .mtx; one for each type");
  nodes->needs(add_path("--edges", data.edges, "[SOURCE:RELATION:TARGET=]FILE",
                        "A table of edges, .npy or .mtx; one for each type")
                   ->excludes(dataset));
  add_data_dir(app, data);
  LoadOptions& options = data.options;
  add_choice(app, "--normalize-features", options.normalize_features, on_or_off(),
             "Scale rows to sum to 1 (default: on for names, off for files)");
  app.add_flag("--undirected", options.undirected, "Add the reverse of each edge that lacks one");
  add_choice(app, "--reverse-relations", data.reverse_relations, on_or_off(),
             "Give each type of edge a reverse (default: on)");
  app.add_flag("--degrees", options.add_degrees, "Add each node's degrees to its features");
  add_choice(app, "--task", options.task,
             named({Task::Classification, Task::MultiLabel, Task::Regression, Task::Link}),
             "What the labels mean (default: as they look); link predicts edges");
  app.add_option("--unlabelled", options.columns.unlabelled,
                 "The label that means no label, such as -1; with none, every value is a class")
      ->type_name("VALUE|none");
  app.add_option("--split-shares", data.split,
                 "Train, val and test, for data with no split (default: 0.6,0.2,0.2; of links, "
                 "0.85,0.05,0.1)")
      ->expected(3)
      ->delimiter(',')
      ->check(range(0, 1));
  app.add_option("--split-seed", data.split_seed, "Of that split (default: --seed)")
      ->check(range(0));
  add_table_flags(app, data);
}

}  // namespace edgefuse::cli
