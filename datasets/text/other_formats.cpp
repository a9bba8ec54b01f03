#include <algorithm>
#include <string>

#include <nlohmann/json.hpp>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/other_formats.h>

namespace edgefuse::detail {
namespace {

[[noreturn]] void refuse_format(std::string_view name, std::string_view advice) {
  fail("it is {}, which edgefuse does not read: {}", name, advice);
}

std::string with_pandas(std::string_view call) {
  return fmt::format("convert it to CSV, as with pandas.{}.to_csv('table.csv', index=False)", call);
}

std::string with_networkx(std::string_view function) {
  return fmt::format(
      "convert it to CSV, as with networkx.to_pandas_edgelist(networkx.{}(FILE)).to_csv("
      "'edges.csv', index=False)",
      function);
}

// The first lines that are no comments, in lower case and with no blanks.
std::string squeezed_start(std::string_view text) {
  constexpr size_t kSampledBytes = 4096;
  std::string start;
  for (const std::string_view line : split(text.substr(0, kSampledBytes), "\r\n")) {
    if (line.find_first_of("#%/") != 0 && !line.empty()) start += lowercase(line) + '\n';
  }
  std::erase_if(start, [](char letter) { return letter == ' ' || letter == '\t'; });
  return start;
}

}  // namespace

void refuse_binary_formats(std::string_view bytes) {
  // A table's first name may begin with the same letters, but it has no control characters.
  if (std::ranges::none_of(bytes.substr(0, 256),
                           [](unsigned char byte) { return byte < '\t' || byte == 0x15; }))
    return;
  const auto is = [&](std::string_view magic) { return bytes.starts_with(magic); };
  if (is("PK\3\4") || is("\xd0\xcf\x11\xe0"))
    fail("it is a spreadsheet or a zip archive: save the table as CSV");
  if (is("PAR1")) refuse_format("Parquet", with_pandas("read_parquet(FILE)"));
  if (is("ARROW1") || is("FEA1"))
    refuse_format("Arrow or Feather", with_pandas("read_feather(FILE)"));
  if (is("ORC")) refuse_format("ORC", with_pandas("read_orc(FILE)"));
  if (is("Obj\1")) refuse_format("Avro", "export its records as CSV");
  if (is("SQLite format"))
    refuse_format("an SQLite database", "export a table with sqlite3 -csv -header");
  if (is("MATLAB"))
    refuse_format("a MATLAB file",
                  "load it with scipy.io.loadmat, and save its arrays with numpy.savez");
  if (is("RDX") || is("X\n")) refuse_format("a file of R", "save the table with write.csv");
  if (is("\x80\2") || is("\x80\3") || is("\x80\4") || is("\x80\5"))
    refuse_format("a pickle", "save its table as CSV, or its arrays with numpy.savez");
  if (is("\x89HDF")) fail("it is an HDF5 file, and no table: give it as --dataset");
  if (is("BZh") ||
      is("\xfd"
         "7zXZ") ||
      is("\x28\xb5\x2f\xfd") || is("7z\xbc\xaf"))
    refuse_format("packed with bzip2, xz, zstd or 7-Zip", "unpack it first");
}

void refuse_text_formats(std::string_view text) {
  const std::string lines = squeezed_start(text);
  const std::string_view line = std::string_view(lines).substr(0, lines.find('\n'));
  std::string start = lines;
  std::erase(start, '\n');
  const auto is = [&](std::string_view prefix) { return start.starts_with(prefix); };
  const auto has = [&](std::string_view part) { return start.find(part) != std::string::npos; };

  if (is("[[") || is("[{") || is("{\"") || line == "[" || line == "{" ||
      (is("[") && nlohmann::json::accept(line))) {
    refuse_format("JSON or JSON Lines",
                  with_pandas("read_json(FILE)") + "; JSON Lines needs lines=True");
  }
  if (is("[(") ||
      (is("(") && line.find(')') == line.size() - 1 && line.find(',') != std::string_view::npos))
    refuse_format("a list as Python prints it", "write a row for each edge, as with csv.writer");
  if (is("<") && has("<graphml")) refuse_format("GraphML", with_networkx("read_graphml"));
  if (is("<") && has("<gexf")) refuse_format("GEXF", with_networkx("read_gexf"));
  if (is("<?xml") || is("<!doctype") || is("<html"))
    refuse_format("XML or HTML", "save the table as CSV");
  if (is("graph[") || (is("creator\"") && has("graph[")))
    refuse_format("GML", with_networkx("read_gml"));
  if ((is("digraph") || is("graph") || is("strict")) && (has("->") || has("--")) &&
      start.find('{') < start.find_first_of(",;"))
    refuse_format("Graphviz's DOT", with_networkx("nx_pydot.read_dot"));
  if (is("*vertices") || is("*network")) refuse_format("Pajek", with_networkx("read_pajek"));
  if (is("leda.graph")) refuse_format("LEDA", with_networkx("read_leda"));
  if (is("nodedef>") || is("dln=") || is("(tlp"))
    refuse_format("GDF, UCINET's DL or Tulip", "open it in Gephi, and export its tables as CSV");
  if (is("@prefix") || is("@base"))
    refuse_format("RDF's Turtle", "write its triples as CSV, with rdflib for one");
  if (is("@relation") && has("@attribute"))
    refuse_format("ARFF", "load it with scipy.io.arff.loadarff, and save it as CSV");
}

}  // namespace edgefuse::detail
