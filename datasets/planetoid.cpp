#include <algorithm>
#include <optional>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/download.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/processed_cache.h>
#include <edgefuse/datasets/detail/published_planetoids.h>
#include <edgefuse/datasets/formats/planetoid_files.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse {
namespace {

namespace fs = std::filesystem;
using detail::child_in_any_case;
using detail::PlanetoidFiles;

/// Empty if the user named none.
fs::path data_folder(const PlanetoidOptions& options) {
  if (!options.data_dir.empty()) return options.data_dir;
  return detail::environment("EDGEFUSE_DATA").value_or("");
}

fs::path download_folder() { return detail::cache_root() / "downloads" / "planetoid"; }

/// Where the set may be, the best place first.
std::vector<PlanetoidFiles> places(const std::string& name, const PlanetoidOptions& options) {
  std::vector<PlanetoidFiles> found;
  if (const fs::path root = data_folder(options); !root.empty()) {
    for (const fs::path& folder : {child_in_any_case(root, "planetoid"), root}) {
      found.push_back({folder, name});
      found.push_back({child_in_any_case(folder, name) / "raw", name});
    }
  }
  found.push_back({download_folder(), name});
  return found;
}

std::optional<PlanetoidFiles> find_local(const std::string& name, const PlanetoidOptions& options) {
  if (name.find('/') != std::string::npos) return std::nullopt;
  for (const PlanetoidFiles& files : places(name, options)) {
    if (files.missing().empty()) return files;
  }
  return std::nullopt;
}

/// Why the data folder would not do, for an error message.
std::string describe_absence(const std::string& name, const PlanetoidOptions& options) {
  const fs::path root = data_folder(options);
  if (root.empty()) return "no data folder is set (--data-dir or EDGEFUSE_DATA)";
  if (std::error_code ignored; !fs::is_directory(root, ignored)) {
    return fmt::format("there is no data folder {}", root.string());
  }
  for (const PlanetoidFiles& files : places(name, options)) {
    if (const auto missing = files.missing(); missing.size() < PlanetoidFiles::kParts.size()) {
      return fmt::format("{} lacks {}", files.folder.string(), detail::comma_separated(missing));
    }
  }
  return fmt::format("{} has no files ind.{}.*", root.string(), name);
}

std::string url_of(const std::string& file_name) {
  std::optional<std::string> mirror = detail::environment("EDGEFUSE_MIRROR");
  if (!mirror) return fmt::format("{}/{}", detail::kPlanetoidOrigin, file_name);
  while (mirror->ends_with('/')) mirror->pop_back();
  return fmt::format("{}/planetoid/{}", *mirror, file_name);
}

std::string manual_instructions(const PlanetoidFiles& files, const PlanetoidOptions& options) {
  const fs::path root = data_folder(options);
  std::string text = fmt::format("Put these files in {}:",
                                 (root.empty() ? files.folder : root / "planetoid").string());
  for (const std::string_view part : PlanetoidFiles::kParts) {
    text += "\n  " + url_of(files.file_name(part));
  }
  return text;
}

PlanetoidFiles obtain(std::string_view name_in_any_case, const PlanetoidOptions& options) {
  const std::string name = detail::lowercase(name_in_any_case);
  if (const auto local = find_local(name, options)) return *local;

  const auto* published =
      std::ranges::find(detail::kPublishedPlanetoids, name, &detail::PublishedPlanetoid::name);
  if (published == detail::kPublishedPlanetoids.end()) {
    fail("unknown data set '{}': it is none of {}, and {}", name_in_any_case,
         detail::comma_separated(planetoid_names()), describe_absence(name, options));
  }
  PlanetoidFiles files{download_folder(), name};
  try {
    for (size_t i = 0; i < PlanetoidFiles::kParts.size(); ++i) {
      const std::string_view part = PlanetoidFiles::kParts.at(i);
      if (detail::is_file(files.path(part))) continue;  // From a download that was interrupted.
      detail::download(url_of(files.file_name(part)), published->sha256.at(i), files.path(part),
                       options.fail_fast ? detail::kLittlePatience : detail::Patience());
    }
  } catch (const Error& error) {
    fail("cannot get {}: {}, and the download failed: {}\n{}", name,
         describe_absence(name, options), error.what(), manual_instructions(files, options));
  }
  return files;
}

}  // namespace

Dataset planetoid(std::string_view name, const PlanetoidOptions& options) {
  const PlanetoidFiles files = obtain(name, options);
  Dataset data =
      detail::cached_dataset(files.name, files.fingerprint(), [&] { return files.read(); });
  if (options.normalize_features) data.x = normalize_rows(data.x);
  data.preprocessing.normalize_features = options.normalize_features;
  return data;
}

bool planetoid_is_local(std::string_view name, const PlanetoidOptions& options) {
  return find_local(detail::lowercase(name), options).has_value();
}

fs::path download_planetoid(std::string_view name, const PlanetoidOptions& options) {
  return obtain(name, options).folder;
}

std::vector<std::string> planetoid_names() {
  std::vector<std::string> names;
  names.reserve(detail::kPublishedPlanetoids.size());
  for (const auto& published : detail::kPublishedPlanetoids) names.emplace_back(published.name);
  return names;
}

}  // namespace edgefuse
