#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "arrays.hpp"
#include "io/atomic_file.hpp"
#include "isopleth/report.hpp"
#include "keywords.hpp"
#include "measure.hpp"
#include "measure/options.hpp"
#include "measure/scores.hpp"

namespace isopleth::python {
namespace {

void add_class_scores(const Evaluation& result, nb::dict& parts) {
  nb::list classes;
  std::vector<std::int64_t> support;
  for (const ClassScores& scores : result.classes) {
    classes.append(label_object(scores.value));
    support.push_back(scores.truth_pixels);
  }
  parts["classes"] = classes;
  parts["support"] = array_of(support);
  std::vector<double> values(result.classes.size());
  for (const ClassScoreRow& row : class_score_rows) {
    std::ranges::transform(result.classes, values.begin(), row.of);
    parts[text_of(row.name)] = array_of(values);
  }
  parts["confusion"] = nb::none();
  if (!result.confusion.empty())
    parts["confusion"] = nb::cast(array_of(result.confusion)).attr("reshape")(support.size(), -1);
  parts["true_objects"] = result.objects.truth;
  parts["found_objects"] = result.objects.found;
  parts["matched_objects"] = result.objects.matched;
  parts["unit"] = text_of(result.unit);
  nb::dict matching;
  for (const auto& [label, truth] : result.matching)
    matching[label_object(label)] = label_object(truth);
  if (!result.matching.empty()) parts["matching"] = matching;
}

template <class T>
nb::bytes bytes_of_items(const std::vector<T>& items) {
  return nb::bytes(items.data(), std::span(items).size_bytes());
}

template <class T>
std::vector<T> items_of_bytes(nb::handle packed) {
  const auto bytes = nb::cast<nb::bytes>(packed);
  std::vector<T> items(bytes.size() / sizeof(T));
  const auto target = std::as_writable_bytes(std::span(items));
  std::copy_n(static_cast<const std::byte*>(bytes.data()), target.size(), target.data());
  return items;
}

// With the counts as bytes, which `pool` needs and `pickle` can keep.
nb::dict evaluation_parts(const Evaluation& result) {
  nb::dict parts;
  parts["pixels"] = result.pixels;
  parts["excluded"] = result.excluded;
  parts["k"] = result.k;
  for (const ScoreRow& row : score_rows(result.has_image, result.has_truth))
    parts[text_of(row.name)] = result.*row.member;
  if (result.has_truth) add_class_scores(result, parts);
  parts["notices"] = texts_of(result.notices);
  parts["_counts"] = bytes_of_items(result.classes);
  parts["_confusion"] = bytes_of_items(result.confusion);
  parts["_objects"] = bytes_of_items(std::vector{result.objects});
  if (result.background) parts["_background"] = static_cast<double>(*result.background);
  return parts;
}

Evaluation evaluation_of(const nb::dict& parts) {
  Evaluation result;
  result.has_image = parts.contains("mse");
  result.has_truth = parts.contains("accuracy");
  result.pixels = nb::cast<std::int64_t>(parts["pixels"]);
  result.excluded = nb::cast<std::int64_t>(parts["excluded"]);
  result.k = nb::cast<std::int64_t>(parts["k"]);
  for (const ScoreRow& row : score_rows(result.has_image, result.has_truth))
    result.*row.member = nb::cast<double>(parts[text_of(row.name)]);
  result.classes = items_of_bytes<ClassScores>(parts["_counts"]);
  result.confusion = items_of_bytes<std::int64_t>(parts["_confusion"]);
  result.objects = items_of_bytes<ObjectCounts>(parts["_objects"]).at(0);
  if (parts.contains("_background")) result.background = nb::cast<double>(parts["_background"]);
  if (result.has_truth) result.unit = nb::cast<std::string>(parts["unit"]);
  return result;
}

std::vector<ImageView> truth_views(const nb::list& truths) {
  std::vector<ImageView> views;
  for (const nb::handle truth : truths) views.push_back(view_of(truth));
  return views;
}

nb::dict evaluate_arrays(nb::handle labels, nb::handle image, const nb::list& truths,
                         const nb::dict& keywords) {
  EvaluateOptions options;
  options.execution = read_keywords(keywords, evaluate_fields(options));
  take_spacing(geometry_of(labels), options);
  if (!image.is_none()) take_spacing(geometry_of(image), options);
  for (const nb::handle truth : truths) take_spacing(geometry_of(truth), options);
  const ImageView label_view = view_of(labels);
  const auto image_view = image.is_none() ? std::nullopt : std::optional(view_of(image));
  const std::vector<ImageView> views = truth_views(truths);
  return evaluation_parts(
      without_gil([&] { return evaluate(label_view, image_view, views, options); }));
}

nb::dict pool_evaluations(const nb::list& all_parts) {
  std::vector<Evaluation> evaluations;
  for (const nb::handle parts : all_parts)
    evaluations.push_back(evaluation_of(nb::cast<nb::dict>(parts)));
  return evaluation_parts(pool(evaluations));
}

nb::dict trial_parts(const Trial& trial) {
  nb::dict parts = trial.error.empty() ? evaluation_parts(trial.scores) : nb::dict();
  parts["method"] = trial.method;
  parts["error"] = trial.error.empty() ? nb::object(nb::none()) : text_of(trial.error);
  if (!trial.error.empty()) return parts;
  parts["k"] = trial.segmentation.model.k();
  parts["runs"] = trial.runs;
  parts["time"] = trial.time;
  parts["time_sd"] = trial.time_deviation;
  for (const ScoreRow& row : score_rows(true, trial.scores.has_truth))
    parts[text_of(std::string(row.name) + "_sd")] = trial.deviations.*row.member;
  parts["labels"] = array_of(trial.segmentation.labels);
  parts["model"] = nb::cast(trial.segmentation.model, nb::rv_policy::copy);
  return parts;
}

nb::list compare_array(nb::handle image, const nb::list& truths,
                       const std::optional<std::filesystem::path>& page, const nb::dict& keywords) {
  CompareOptions options;
  options.execution = read_keywords(keywords, all_compare_fields(options));
  const ImageView view = view_of(image);
  const Geometry geometry = geometry_of(image);
  take_spacing(geometry, options.evaluate);
  const std::vector<ImageView> views = truth_views(truths);
  const std::vector<Trial> trials = without_gil([&] {
    std::vector<Trial> found = compare(view, views, options);
    if (!page) return found;
    ComparisonReport report(1, options);
    report.add_scores(0, "Image", found);
    report.add_pictures(0, view, geometry, views, found, {options.execution.threads});
    write_file(*page, report.html());
    return found;
  });
  nb::list list;
  for (const Trial& trial : trials) list.append(trial_parts(trial));
  return list;
}

const Binding evaluate_binding([](nb::module_& module) {
  CompareOptions defaults;
  module.def("evaluate", evaluate_arrays, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.attr("evaluate_keywords") = keyword_defaults(evaluate_fields(defaults.evaluate));
  module.def("pool", pool_evaluations);
  module.def("compare", compare_array, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.attr("compare_keywords") = keyword_defaults(all_compare_fields(defaults));
});

}  // namespace
}  // namespace isopleth::python
