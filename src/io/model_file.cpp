#include "isopleth/model_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>

#include "io/atomic_file.hpp"
#include "isopleth/error.hpp"
#include "isopleth/image.hpp"

namespace isopleth {
namespace {

using ModelJson = nlohmann::ordered_json;

constexpr std::string_view model_format = "isopleth-model";
constexpr int model_version = 2;
constexpr std::size_t model_size_limit = 256 << 20;

// The one list of what a file holds, for writing and for reading.
template <class AnyModel, class Visitor>
void visit_model(AnyModel& model, Visitor& file) {
  file.always("method", model.method);
  file.always("input_channels", model.preparation.input_channels);
  file.unless_default("channels", model.preparation.channels);
  file.unless_default("gray", model.preparation.gray);
  file.unless_default("round_gray", model.preparation.round_gray);
  file.since(2, "range", model.preparation.range);
  file.since(2, "normalize_images", model.normalize_images);
  file.unless_default("offset", model.preparation.offset);
  file.unless_default("stretch_from", model.preparation.stretch_from);
  file.unless_default("stretch_to", model.preparation.stretch_to);
  file.unless_default("lab_white", model.preparation.lab_white);
  file.since(2, "unit_length", model.preparation.unit_length);
  file.since(2, "means", model.preparation.means);
  file.since(2, "deviations", model.preparation.deviations);
  file.unless_default("box", model.preparation.box);
  file.since(2, "reconstruction", model.preparation.reconstruction);
  file.since(2, "texture", model.preparation.texture);
  file.always("centers", model.classes.centers);
  file.unless_default("thresholds", model.classes.thresholds);
  file.unless_default("penalties", model.classes.penalties);
  file.since(2, "mixture", model.classes.mixture);
  file.since(2, "prototypes", model.prototypes);
  file.unless_default("fuzziness", model.fuzziness);
  file.since(2, "kernel_width", model.kernel_width);
  file.since(2, "radii", model.radii);
  file.since(2, "membership_median", model.membership_median);
  file.always("median", model.median);
  file.since(2, "min_pixels", model.min_pixels);
  file.unless_default("smooth", model.smooth);
  file.since(2, "despeckle", model.despeckle);
  file.unless_default("bias_field", model.bias_field);
  file.since(2, "shading", model.shading);
  file.unless_default("starts", model.starts);
  file.unless_default("iterations", model.iterations);
  file.unless_default("basis", model.basis);
  file.since(2, "runner_up", model.runner_up);
}

template <class AnyMixture, class Visitor>
void visit_mixture(AnyMixture& mixture, Visitor& file) {
  file.always("origin", mixture.origin);
  file.always("axes", mixture.axes);
  file.always("weights", mixture.weights);
  file.always("means", mixture.means);
  file.always("covariances", mixture.covariances);
}

template <class AnyPrototypes, class Visitor>
void visit_prototypes(AnyPrototypes& prototypes, Visitor& file) {
  file.always("means", prototypes.bands.means);
  file.always("deviations", prototypes.bands.deviations);
  file.unless_default("axes", prototypes.bands.axes);
  file.always("slice_reach", prototypes.bands.slice_reach);
  file.always("projection", prototypes.projection);
  file.always("places", prototypes.places);
  file.always("labels", prototypes.labels);
  file.always("weights", prototypes.weights);
}

// NOLINTNEXTLINE(bugprone-exception-escape): a false alarm in the JSON library's destructor
struct ModelWriter {
  ModelJson json;

  template <class T>
  void always(const char* key, const T& value) {
    json[key] = value;
  }
  template <class T>
  void always(const char* key, const std::optional<T>& value) {
    always(key, *value);
  }
  void always(const char* key, const Preparation::BoxFilter& box) {
    json[key] = {{"offset", box.offset}, {"step", box.step}, {"window", box.window}};
  }
  void always(const char* key, const Mixture& mixture) {
    ModelWriter part;
    visit_mixture(mixture, part);
    json[key] = std::move(part.json);
  }
  void always(const char* key, const Prototypes& prototypes) {
    ModelWriter part;
    visit_prototypes(prototypes, part);
    json[key] = std::move(part.json);
  }
  template <class T>
  void unless_default(const char* key, const T& value) {
    if (value != T{}) always(key, value);
  }
  // A file has the lowest version that holds its keys, so that older programs read what they can.
  template <class T>
  void since(int version, const char* key, const T& value) {
    if (value == T{}) return;
    always(key, value);
    json["version"] = std::max(json["version"].get<int>(), version);
  }
};

class ModelReader {
 public:
  explicit ModelReader(ModelJson json) : unread_(std::move(json)) {}

  template <class T>
  void always(const char* key, T& value) {
    if (!unread_.contains(key)) throw Error(fmt::format("the model has no \"{}\"", key));
    if (!take(unread_[key], value)) {
      throw Error(fmt::format("the model's \"{}\" has a value of the wrong kind", key));
    }
    unread_.erase(key);
  }
  template <class T>
  void unless_default(const char* key, T& value) {
    if (unread_.contains(key)) always(key, value);
  }
  template <class T>
  void since(int /*version*/, const char* key, T& value) {
    unless_default(key, value);
  }

  // A misspelled filter that was passed over would give other labels without a word.
  void finish() const {
    if (!unread_.empty())
      throw Error(fmt::format("the model has an unknown key, \"{}\"", unread_.begin().key()));
  }

 private:
  // The library's own conversions would turn 2.5 into 2, and true into 1.
  template <class T>
  static bool take(const ModelJson& json, T& value) {
    const bool suits = std::is_same_v<T, std::string> ? json.is_string()
                       : std::is_same_v<T, bool>      ? json.is_boolean()
                                                      : json.is_number();
    if (!suits) return false;
    if constexpr (std::is_same_v<T, int>) {
      const auto number = json.get<double>();
      if (std::abs(number) > 1e9 || number != std::floor(number)) return false;
    }
    json.get_to(value);
    return true;
  }
  template <class T>
  static bool take(const ModelJson& json, std::optional<T>& value) {
    return take(json, value.emplace(T{}));
  }
  template <class T>
  static bool take(const ModelJson& json, std::vector<T>& values) {
    return json.is_array() && std::all_of(json.begin(), json.end(), [&](const ModelJson& item) {
             return take(item, values.emplace_back());
           });
  }
  static bool take(const ModelJson& json, Preparation::BoxFilter& box) {
    if (!json.is_object()) return false;
    ModelReader part(json);
    part.always("offset", box.offset);
    part.always("step", box.step);
    part.always("window", box.window);
    part.finish();
    return true;
  }
  static bool take(const ModelJson& json, Mixture& mixture) {
    if (!json.is_object()) return false;
    ModelReader part(json);
    visit_mixture(mixture, part);
    part.finish();
    return true;
  }
  static bool take(const ModelJson& json, Prototypes& prototypes) {
    if (!json.is_object()) return false;
    ModelReader part(json);
    visit_prototypes(prototypes, part);
    part.finish();
    return true;
  }

  ModelJson unread_;
};

ModelJson parse_model(std::string_view text) {
  constexpr int deepest_model = 4;
  // The parser takes quadratic time for keys and objects, and much memory for each value.
  int keys_left = 1000;
  int values_left = 4 * max_classes * max_channels;
  // No list is longer than this, a covariance of 2,048 channels.
  constexpr int longest_list = max_classes * max_channels;
  int listed = 0;
  const auto limit_size = [&](int depth, ModelJson::parse_event_t event, ModelJson&) {
    using enum ModelJson::parse_event_t;
    listed = event == value ? listed + 1 : 0;
    if (--(event == key || event == object_start ? keys_left : values_left) < 0 ||
        listed > longest_list)
      throw Error("not an isopleth model: it has too many keys or values");
    if (depth > deepest_model) throw Error("not an isopleth model: it is nested too deeply");
    return true;
  };
  try {
    return ModelJson::parse(text, limit_size);
  } catch (const ModelJson::parse_error& error) {
    throw Error(
        fmt::format("not an isopleth model: it is not JSON in UTF-8 (see byte {})", error.byte));
  } catch (const ModelJson::out_of_range&) {
    throw Error("not an isopleth model: a number in it is too large");
  }
}

}  // namespace

std::string model_to_json(const Model& model) {
  validate(model);
  ModelWriter writer{{{"format", model_format}, {"version", 1}}};
  visit_model(model, writer);
  return writer.json.dump(2) + '\n';
}

Model model_from_json(std::string_view text) {
  ModelJson json = parse_model(text);
  if (!json.is_object() || !json.contains("format") || json["format"] != model_format) {
    throw Error(fmt::format(R"(not an isopleth model: it lacks "format": "{}")", model_format));
  }
  json.erase("format");
  ModelReader reader(std::move(json));
  int version = 0;
  reader.always("version", version);
  if (version > model_version) {
    throw Error(
        fmt::format("the model has format version {}, which is newer than the {} that this "
                    "isopleth reads; upgrade isopleth",
                    version, model_version));
  }
  if (version < 1) throw Error(fmt::format("there is no model format version {}", version));
  Model model;
  visit_model(model, reader);
  reader.finish();
  validate(model);
  return model;
}

void save_model(const std::filesystem::path& path, const Model& model) {
  write_file(path, model_to_json(model));
}

Model load_model(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::error_code not_a_plain_file;
  bool too_large = file_size(path, not_a_plain_file) > model_size_limit && !not_a_plain_file;
  for (std::array<char, 1 << 14> block{}; file && !too_large;) {
    file.read(block.data(), block.size());
    too_large = text.append(block.data(), file.gcount()).size() > model_size_limit;
  }
  if (too_large) throw FileError(path, "not an isopleth model: it is over 256 MB");
  if (!file.eof()) {
    const std::error_code code(errno, std::generic_category());
    throw FileError(path, code.message(), code);
  }
  try {
    return model_from_json(text);
  } catch (const Error& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace isopleth
