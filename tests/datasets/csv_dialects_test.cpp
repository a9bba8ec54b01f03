// Files as people save them must read as clean ones do.

#include <zlib.h>

#include <edgefuse/core/io/text.h>

#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

const std::string kNodes =
    "id,size,colour,label\nann,1.5,red,x\nbob,-2.25,blue,y\nzoé,1000.125,red,\n";
const std::string kEdges = "source,target,weight\nann,bob,0.5\nbob,zoé,2\nzoé,ann,1.125\n";

std::string replaced(std::string text,
                     const std::vector<std::pair<std::string, std::string>>& changes) {
  for (const auto& [from, to] : changes) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const char letter : replaced(text, {{"é", "\xe9"}}))
    bytes += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return bytes;
}

std::string gzipped(const std::string& text) {
  const detail::TemporaryFolder folder;
  gzFile file = gzopen((folder.path() / "gz").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return detail::read_file(folder.path() / "gz");
}

std::string with_index(const std::string& text) {
  std::string result;
  int row = -1;
  for (const std::string_view line : detail::split(text, "\n")) {
    if (!line.empty()) result += fmt::format("{},{}\n", row < 0 ? "" : std::to_string(row), line);
    ++row;
  }
  return result;
}

using Change = std::function<std::string(const std::string&)>;

Change replacing(const std::vector<std::pair<std::string, std::string>>& changes) {
  return [changes](const std::string& text) { return replaced(text, changes); };
}

Change between(const std::string& before, const std::string& after = "") {
  return [=](const std::string& text) { return before + text + after; };
}

TEST_F(Tables, ReadAlikeInEveryDialect) {
  const Dataset clean = load(kNodes, kEdges);
  ASSERT_EQ(clean.x.to_vector<float>(), (Floats{1.5, 0, 1, -2.25, 1, 0, 1000.125, 0, 1}));
  ASSERT_EQ(clean.graph.edge_index().to_vector<int64_t>(), (Integers{0, 1, 2, 1, 2, 0}));
  ASSERT_EQ(clean.edge_weight.to_vector<float>(), (Floats{0.5, 2, 1.125}));
  ASSERT_EQ(clean.y.to_vector<int64_t>(), (Integers{0, 1, -1}));
  ASSERT_EQ(notes, "");

  const std::map<std::string, Change> dialects{
      {"semicolons", replacing({{",", ";"}})},
      {"decimal commas", replacing({{",", ";"}, {".", ","}})},
      {"German thousands", replacing({{",", ";"}, {".", ","}, {"1000", "1.000"}})},
      {"tabs", replacing({{",", "\t"}})},
      {"tabs and decimal commas", replacing({{",", "\t"}, {".", ","}})},
      {"spaces", replacing({{",\n", " NaN\n"}, {",", "   "}})},
      {"spaces and decimal commas", replacing({{",\n", " NaN\n"}, {",", " "}, {".", ","}})},
      {"bars", replacing({{",", "|"}})},
      {"padding", replacing({{",", " , "}})},
      {"quoted decimal commas",
       replacing({{"1.5", "\"1,5\""}, {"-2.25", "\"−2,25\""}, {"1000.125", "\"1 000,125\""}})},
      {"quoted thousands", replacing({{"1000.125", "\"1,000.125\""}})},
      {"debits in brackets", replacing({{"-2.25", "($2.25)"}})},
      {"trailing minus", replacing({{"-2.25", "2.25-"}})},
      {"exponents", replacing({{"1.5", "+1.5E+00"}, {"0.5", "50%"}})},
      {"quotes",
       [](const std::string& text) {
         return replaced('"' + replaced(text, {{",", "\",\""}, {"\n", "\"\n\""}}) + '\1',
                         {{"\"\1", ""}});
       }},
      {"CRLF", replacing({{"\n", "\r\n"}})},
      {"CR", replacing({{"\n", "\r"}})},
      {"no last line end", [](const std::string& text) { return text.substr(0, text.size() - 1); }},
      {"trailing delimiters", replacing({{"\n", ",\n"}})},
      {"leading delimiters",
       [](const std::string& text) { return replaced(',' + text, {{"\n", "\n,"}}); }},
      {"blank rows", replacing({{"\n", "\n\n,,,\n \n"}})},
      {"capitals",
       replacing(
           {{"id,", "ID,"}, {"label", "LABEL"}, {"source,target,weight", "Source,TARGET,Weight"}})},
      {"src and dst", replacing({{"source,target", "src,dst"}, {"id,", "Node ID,"}})},
      {"other names", replacing({{"source,target", "payer,payee"}, {"id,", "person,"}})},
      {"no edge header", replacing({{"source,target,weight\n", ""}})},
      {"BOM", between("\xef\xbb\xbf")},
      {"Windows-1252", replacing({{"é", "\xe9"}})},
      {"UTF-16", [](const std::string& text) { return "\xff\xfe" + utf16(text, false); }},
      {"big-endian UTF-16", [](const std::string& text) { return "\xfe\xff" + utf16(text, true); }},
      {"UTF-16 with no mark", [](const std::string& text) { return utf16(text, false); }},
      {"gzip", gzipped},
      {"comments", between("# made, by, \"hand\n%% more\n", "#end\n// really, the, end\n")},
      {"commented header", between("# notes\n# ")},
      {"title", between("Friends of the source\n\n")},
      {"padded title", between("Export 2024,,,\n,,,\n")},
      {"title as wide as the table", between("Friends, by size, 2024\n")},
      {"sep line",
       [](const std::string& text) { return "sep=:\n" + replaced(text, {{",", ":"}}); }},
      {"repeated header",
       [](const std::string& text) { return text + text.substr(0, text.find('\n')); }},
      {"pandas index", with_index}};
  for (const auto& [name, change] : dialects) {
    SCOPED_TRACE(name);
    try {
      const Dataset data = load(change(kNodes), change(kEdges));
      EXPECT_TRUE(same_data(data, clean));
      EXPECT_TRUE(identical(data.edge_weight, clean.edge_weight));
      EXPECT_EQ(*data.ids, *clean.ids);
      EXPECT_EQ(data.class_names, clean.class_names);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

TEST_F(Tables, WithAStrayNulAreNotTakenForUtf16) {
  const std::string edges = replaced(kEdges, {{"ann,bob", std::string("ann\0,bob", 8)}});
  for (const std::string& text : {edges, edges + '\n'}) EXPECT_TRUE(refuses(kNodes, text, {"NUL"}));
}

TEST_F(Tables, TakeAnyTextForAnId) {
  const Dataset data = load("id,f\n\"a,\"\"b\"\"\nc\",1\n#ai,2\nNA,3\n007,4\n7,5\nsource,6\n",
                            "from,to\n#ai,\"a,\"\"b\"\"\nc\"\nNA,007\n#gone,7\n7.0,source\n");
  EXPECT_EQ(*data.ids, (Names{"a,\"b\"\nc", "#ai", "NA", "007", "7", "source"}));
  EXPECT_EQ(data.graph.edge_index().to_vector<int64_t>(), (Integers{1, 2, 4, 0, 3, 5}));
}

TEST_F(Tables, MatchTheIdsThatRWritesWithAnExponent) {
  const Dataset data =
      load("id,f\n100000,1\n1.2e+07,2\n3e+05,3\n", "from,to\n1e+05,12000000\n300000.0,100000\n");
  EXPECT_EQ(data.graph.edge_index().to_vector<int64_t>(), (Integers{0, 2, 1, 0}));
}

TEST_F(Tables, TakeACommentMarkThatIsTheDelimiterForAnEmptyCell) {
  const Dataset data = load("", "sep=#\nweight#source#target\n2#a#b\n#b#c\n");
  EXPECT_EQ(data.edge_weight.to_vector<float>(), (Floats{2, 1}));
}

TEST_F(Tables, ReadEdgeListsAlone) {
  for (const char* list :
       {"10 2\n2 7\n", "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n10\t2\n2\t7\n",
        "% asym\n% 2 3\n10  2 # first\n2\t7\n", "10, 2\n2, 7\n",
        "1.0e+01 2.0e+00\n2.0e+00 7.0e+00\n", "10 2 {}\n2 7 {}\n", "a,b\n10,2\n2,7\n",
        ",0,1\n0,10,2\n1,2,7\n", "id,user,friend\n0,10,2\n1,2,7\n",
        "Edges from survey to 2020\n10 2\n2 7\n", "target,source\n2,10\n7,2\n"}) {
    const Dataset data = load("", list);
    EXPECT_EQ(*data.ids, (Names{"2", "7", "10"})) << list;
    EXPECT_EQ(data.graph.edge_index().to_vector<int64_t>(), (Integers{2, 0, 0, 1})) << list;
    EXPECT_TRUE(contains(notes, "degrees"));
  }
  EXPECT_EQ(*load("", "New York,Los Angeles\nSan Jose,New York\n").ids,
            (Names{"New York", "Los Angeles", "San Jose"}));
  EXPECT_EQ(*load("", "0,1\na,b\n").ids, (Names{"a", "b"}));
  EXPECT_EQ(load("", "node1 node2\nnode2 node1\n").graph.num_edges(), 2);
  EXPECT_TRUE(refuses("", "person,friend\na,b\nb,a\n", {"--edge-header on"}));
  EXPECT_EQ(load("", "% sym\n10 2\n2 7\n").graph.num_edges(), 4);
  for (const char* matrix :
       {"0,1,0\n1,0,1\n0,1,0\n", ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "0 1 2 0\n1 2 0 2\n"})
    EXPECT_TRUE(refuses("", matrix, {"looks like", ".npy"}));
  EXPECT_EQ(load("", "a b {'weight': 4, 'kind': 'x y'}\nb c {}\n").edge_weight.to_vector<float>(),
            (Floats{4, 1}));
}

TEST_F(Tables, ReadNodesWithNoHeader) {
  options.columns.label = {"4"};
  const Dataset data = load("31\t0\t1\tY\n12\t1\t1\tN\n", "12\t31\n");
  EXPECT_EQ(*data.ids, (Names{"31", "12"}));
  EXPECT_EQ(data.x.to_vector<float>(), (Floats{0, 1, 1, 1}));
  EXPECT_EQ(data.class_names, (Names{"N", "Y"}));
  options.columns.label.clear();
  EXPECT_EQ(load("0.5 1\n0.25 2\n", "1 0\n").x.to_vector<float>(), (Floats{0.5, 1, 0.25, 2}));
  options.columns.id = "none";
  EXPECT_EQ(load("0 1\n0.5 1\n0.25 2\n", "1 0\n").x.to_vector<float>(), (Floats{0.5, 1, 0.25, 2}));
}

TEST_F(Tables, KeepTheSpacesInASingleColumn) {
  for (const std::string header : {"id", "Node ID", "person"}) {
    EXPECT_EQ(*load(header + "\nAnn Lee\nBo Ek\nCy Orr\n", "from,to\nAnn Lee,Cy Orr\n").ids,
              (Names{"Ann Lee", "Bo Ek", "Cy Orr"}));
  }
  EXPECT_EQ(*load("People\nid size\nann 1\nbo 2\n", "ann bo\n").ids, (Names{"ann", "bo"}));
}

TEST_F(Tables, AskWhereANumberIsAmbiguous) {
  const std::string nodes = "id\tprice\na\t1,234\nb\t7\n";
  EXPECT_TRUE(refuses(nodes, "a b\n",
                      {"nodes.csv: line 2, column 2 ('price')", "1234 or 1.234", "--decimal"}));
  EXPECT_EQ(load(nodes + "c\t1,234,567\n", "a b\n").x.to_vector<float>().front(), 1234);
  options.columns.decimal = ',';
  EXPECT_EQ(load(nodes, "a b\n").x.to_vector<float>().front(), 1.234F);
}

TEST_F(Tables, SayWhereTheyAreWrong) {
  EXPECT_TRUE(
      refuses(kNodes, kEdges + "\nann,Bob,1\n",
              {"edges.csv: line 6, column 2 ('target')", "'Bob' is not an id", "has 'bob'"}));
  EXPECT_TRUE(refuses(kNodes, "eve,bob\nann,bob\n", {"line 1, column 1", "'eve'"}));
  EXPECT_TRUE(refuses(kNodes, kEdges + "ann,,1\n", {"line 5, column 2", "empty"}));
  EXPECT_TRUE(
      refuses(kNodes, kEdges + "ann,bob,heavy\n", {"line 5, column 3", "'heavy' is not a number"}));
  EXPECT_TRUE(refuses(kNodes, "ann\nbob\n", {"two columns"}));
  EXPECT_TRUE(refuses(kNodes, gzipped(kEdges).substr(0, 30), {"edges.csv", "cut short"}));
  EXPECT_TRUE(refuses(kNodes + "bob,1,red,x\n", kEdges,
                      {"nodes.csv: line 5, column 1", "duplicate", "line 3"}));
  EXPECT_TRUE(refuses(kNodes + ",1,red,x\n", kEdges, {"line 5, column 1", "empty"}));
  EXPECT_TRUE(refuses(kNodes + "eve,1O,red,x\n", kEdges,
                      {"line 5, column 2 ('size')", "'1O' is not a number", "--categorical"}));
  EXPECT_TRUE(refuses(kNodes + "eve,1e99,red,x\n", kEdges, {"line 5, column 2", "not finite"}));
  EXPECT_TRUE(refuses(kNodes + "eve,1", kEdges, {"line 5", "2 cells", "header has 4"}));
  EXPECT_TRUE(refuses(kNodes + "eve,1,5,red,x\n", kEdges, {"line 5", "5 cells"}));
  EXPECT_TRUE(refuses(kNodes + "eve,1,\"red,x\n", kEdges, {"line 5, column 3", "never closed"}));
  EXPECT_TRUE(refuses("id,a,a\nx,1,2\n", "", {"two columns named 'a'"}));
  EXPECT_TRUE(refuses("id,a\n", "", {"no rows"}));
  EXPECT_TRUE(refuses("PK\3\4...", "", {"save the table as CSV"}));
  options.columns.label = {"topic"};
  EXPECT_TRUE(refuses(kNodes, kEdges, {"no column 'topic'", "'id', 'size', 'colour', 'label'"}));
  options.columns = {.ignore = {"color"}};
  EXPECT_TRUE(refuses(kNodes, kEdges, {"neither table has the column 'color'"}));
}

}  // namespace
}  // namespace edgefuse::testing
