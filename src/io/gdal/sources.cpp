#include "io/gdal/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/text.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// CPLXMLNode. With GDAL's own parser, we see exactly what GDAL will.
struct GdalXml {
  enum Kind : int { element, text, attribute };  // NOLINT(performance-enum-size)
  Kind kind;
  const char* value;
  const GdalXml* next;
  const GdalXml* child;
};

[[noreturn]] void refuse_source(std::string_view name) {
  constexpr std::size_t longest_shown = 200;
  throw Error(fmt::format("it names {}, which is no local file; only local files are read",
                          name.substr(0, longest_shown)));
}

bool has_address(std::string_view text) {
  return text.find("://") != std::string_view::npos || text.starts_with("/vsi");
}

// Drivers take names such as PG:host=x, and XML in place of a name. A drive has a single letter.
bool is_plain_path(std::string_view name) {
  const std::size_t first = name.find_first_of(":/\\");
  const bool has_prefix = first != std::string_view::npos && first > 1 && name[first] == ':';
  const bool is_share = name.size() > 1 && name.find_first_not_of("/\\") > 1;
  return !has_address(name) && !has_prefix && !is_share &&
         name.find_first_of("<\"") == std::string_view::npos;
}

// The file and the variable in NETCDF:"file":variable, whose quotes are optional.
std::pair<std::string_view, std::string_view> split_dataset_name(std::string_view name) {
  constexpr std::string_view prefix = "netcdf:";
  if (!lower_case(std::string(name)).starts_with(prefix)) return {name, {}};
  const std::string_view rest = name.substr(prefix.size());
  const std::size_t end = rest.rfind(':');
  if (end == std::string_view::npos || rest.find('"', end) != std::string_view::npos)
    refuse_source(name);
  std::string_view file = rest.substr(0, end);
  if (file.size() > 1 && file.starts_with('"') && file.ends_with('"'))
    file = file.substr(1, file.size() - 2);
  return {file, rest.substr(end + 1)};
}

class SourceWalk {
 public:
  explicit SourceWalk(const GdalSession& gdal) : gdal_(gdal) {}

  void check_dataset(const fs::path& path, std::string_view variable, int depth) {
    constexpr int deepest = 32;
    if (depth > deepest) throw Error("its sources are nested too deeply");
    std::error_code absent;
    if (!seen_.emplace(fs::canonical(path.parent_path() / ".", absent) / path.filename(), variable)
             .second)
      return;
    files.push_back(path);
    for (const char* ending : {".ovr", ".OVR", ".msk", ".MSK"}) {
      const fs::path sidecar = fs::path(path) += ending;
      if (exists(sidecar, absent)) check_name(dataset_name(sidecar), {path, depth});
    }
    // Erdas keeps overviews in these. One that GDAL takes for a VRT is no such file.
    for (const char* ending : {".aux", ".AUX"}) {
      for (const fs::path& aux :
           {fs::path(path).replace_extension(ending), fs::path(path) += ending}) {
        if (exists(aux, absent) && allowed_driver(dataset_name(aux)) == "VRT")
          throw Error(
              fmt::format("{} is a VRT under another name, which is not read", aux.string()));
      }
    }
    if (allowed_driver(dataset_name(path)) == "VRT") {
      const GdalHandle tree = gdal_.own(
          gdal_.function<void*(const char*)>("CPLParseXMLFile")(dataset_name(path).c_str()),
          "CPLDestroyXMLNode");
      check_nodes(static_cast<const GdalXml*>(tree.get()), {path, depth});
    }
    const GdalHandle dataset = gdal_.open(dataset_name(path, variable));
    // It may come from an .aux.xml, or from the file's own metadata.
    if (const char* overviews = gdal_.function<const char*(void*, const char*, const char*)>(
            "GDALGetMetadataItem")(dataset.get(), "OVERVIEW_FILE", "OVERVIEWS")) {
      constexpr std::string_view beside = ":::base:::";
      const bool is_beside = lower_case(overviews).starts_with(beside);
      check_name(overviews + (is_beside ? beside.size() : 0), {path, depth});
    }
    const GdalHandle list(gdal_.function<void*(void*)>("GDALGetFileList")(dataset.get()),
                          gdal_.function<void(void*)>("CSLDestroy"));
    for (auto* const* name = static_cast<char**>(list.get()); name != nullptr && *name != nullptr;
         ++name)
      files.emplace_back(*name);
  }

  std::vector<fs::path> files;

 private:
  // Where a name stands.
  struct Mention {
    const fs::path& file;
    int depth;
    /// The element around it, in lower case.
    std::string parent = {};
    /// Within text for people, which may cite a web page.
    bool in_prose = false;
  };

  // GDAL opens sources with any driver of the process, and rasterio registers them all.
  std::string_view allowed_driver(const std::string& name) const {
    void* driver =
        gdal_.function<void*(const char*, char**)>("GDALIdentifyDriver")(name.c_str(), nullptr);
    if (driver == nullptr) return {};
    const std::string_view found =
        gdal_.function<const char*(void*)>("GDALGetDriverShortName")(driver);
    for (const char* const* allowed = allowed_gdal_drivers(); *allowed != nullptr; ++allowed) {
      if (found == *allowed) return found;
    }
    throw Error(fmt::format("{} is in GDAL's format {}, which is not read", name, found));
  }

  // Whichever folder GDAL takes the name to start from, what it finds there has been checked.
  void check_name(std::string_view name, const Mention& mention, bool is_raw = false) {
    const auto [file, variable] = split_dataset_name(name);
    if (has_address(name) || !is_plain_path(file)) refuse_source(name);
    std::error_code absent;
    bool found = false;
    for (const fs::path& from : {mention.file, fs::canonical(mention.file, absent), fs::path()}) {
      const fs::path path = from.parent_path() / file;
      if (has_address(dataset_name(path))) refuse_source(name);
      if (!exists(path, absent)) {
        allowed_driver(path.string());
        continue;
      }
      if (!is_regular_file(path, absent)) refuse_source(name);
      found = true;
      if (is_raw) {
        files.push_back(path);
      } else {
        check_dataset(path, variable, mention.depth + 1);
      }
    }
    if (!found) throw Error(fmt::format("it needs {}, which is not there", file));
  }

  void check_text(const std::string& key, std::string_view text, const Mention& mention) {
    if (key.ends_with("filename") || key == "sourcedataset" || key == "destinationdataset" ||
        key == "dempath")
      return check_name(text, mention,
                        key == "sourcefilename" && mention.parent == "vrtrasterband");
    if (!mention.in_prose && has_address(text)) refuse_source(text);
    const std::string value = lower_case(std::string(text));
    if (key == "pixelfunctionlanguage" && value != "c")
      throw Error(fmt::format("it has a pixel function in {}, and no code is run", text));
    if (value.starts_with("root_path") && !mention.in_prose) refuse_source(text);
  }

  // For GDAL an attribute can stand in for an element, and case does not matter.
  void check_nodes(const GdalXml* node, const Mention& mention) {
    // These name files in ways of their own.
    constexpr std::string_view unread[] = {"arraysource", "geoloctransformer", "group",
                                           "processingsteps", "verticalshiftgrids"};
    constexpr std::string_view prose[] = {"categorynames", "description",
                                          "gdalrasterattributetable", "metadata"};
    for (; node != nullptr; node = node->next) {
      if (node->kind != GdalXml::element && node->kind != GdalXml::attribute) continue;
      const std::string key = lower_case(node->value);
      if (std::ranges::count(unread, key) > 0)
        throw Error(
            fmt::format("a VRT with {} is not read; convert it with gdal_translate", node->value));
      const bool in_prose =
          mention.in_prose || std::ranges::count(prose, key) > 0 || key.starts_with("xmlns");
      for (const GdalXml* part = node->child; part != nullptr; part = part->next) {
        if (part->kind == GdalXml::text)
          check_text(key, part->value, {mention.file, mention.depth, mention.parent, in_prose});
      }
      check_nodes(node->child, {mention.file, mention.depth, key, in_prose});
    }
  }

  const GdalSession& gdal_;
  std::set<std::pair<fs::path, std::string>> seen_;
};

}  // namespace

std::string dataset_name(const fs::path& path, std::string_view variable) {
  // A relative name could pass for a driver's prefix.
  const std::string file = fs::absolute(path).string();
  return variable.empty() ? file : fmt::format(R"(NETCDF:"{}":{})", file, variable);
}

std::vector<fs::path> local_sources(const GdalSession& gdal, const fs::path& path,
                                    std::string_view variable) {
  SourceWalk walk(gdal);
  walk.check_dataset(path, variable, 0);
  return std::move(walk.files);
}

}  // namespace isopleth
