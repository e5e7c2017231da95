#include "workflow/pairing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string_view>

#include "io/codecs.hpp"
#include "io/formats.hpp"
#include "io/mark.hpp"
#include "io/text.hpp"
#include "io/visible_files.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

/// A file's name as what it shows and what it is: "Case7_seg.nii.gz" is the truth of "case7".
struct NameParts {
  enum class Role { none, image, truth, result };

  std::string subject;
  Role role = Role::none;
  /// Digits after the role: a rater's number in x_gt2, but an image's in cells_mask_2.
  std::string number;
  /// What the subject's first word says, as in mask_7.
  Role first_role = Role::none;
  /// The subject without such a word.
  std::string core = {};

  std::string numbered_subject() const { return number.empty() ? subject : subject + '/' + number; }
};

struct PartnerFile {
  fs::path path;
  NameParts name;
  /// The number of its folder. Each may give an input one truth, or a numbered set of them.
  std::size_t source = 0;
  /// It was an argument itself, and not found in a folder.
  bool named = false;
  bool used = false;
};

constexpr std::string_view name_separators = "_-. ";

std::string without_number(std::string name) {
  return name.erase(name.find_last_not_of("0123456789") + 1);
}

// The name up to its last separator; empty if it has none.
std::string without_suffix(const std::string& name) {
  const std::size_t separator = name.find_last_of(name_separators);
  return name.substr(0, separator == std::string::npos ? 0 : separator);
}

NameParts::Role role_of_word(const std::string& word) {
  using enum NameParts::Role;
  const auto among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
  };
  if (among({"seg", "segmentation", "mask", "masks", "gt", "truth", "groundtruth", "label",
             "annotation", "manual", "strokes"}))
    return truth;
  if (among({"labels", "pred", "prediction", "result"})) return result;
  return among({"image", "img", "raw"}) ? image : none;
}

// The last word may name a role, and have a number: _gt, _gt2 or _gt_2.
NameParts split_last_role(const std::string& name) {
  std::string rest = without_number(name);
  const std::string number = name.substr(rest.size());
  if (!number.empty() && !rest.empty() && name_separators.find(rest.back()) != std::string::npos)
    rest.pop_back();
  const std::string subject = without_suffix(rest);
  if (subject.empty()) return {name};
  const NameParts::Role role = role_of_word(rest.substr(subject.size() + 1));
  return role == NameParts::Role::none ? NameParts{name} : NameParts{subject, role, number};
}

// The first word ends at a separator or a digit: mask_7 or mask7.
NameParts with_first_role(NameParts parts) {
  const std::string& subject = parts.core = parts.subject;
  const std::size_t end = subject.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  const std::size_t rest = subject.find_first_not_of(name_separators, end);
  if (rest == std::string::npos) return parts;
  parts.first_role = role_of_word(subject.substr(0, end));
  if (parts.first_role != NameParts::Role::none) parts.core.erase(0, rest);
  return parts;
}

NameParts split_base_name(std::string name) {
  const NameParts parts = split_last_role(lower_case(std::move(name)));
  // As in x_image.labels.png.
  const NameParts inner = split_last_role(parts.subject);
  if (inner.role != NameParts::Role::image || !parts.number.empty()) return with_first_role(parts);
  return with_first_role({inner.subject, parts.role, inner.number});
}

NameParts split_name(const fs::path& path) {
  return split_base_name(base_name(path));
}

// The name less a last word for a part of a data set, as in 21_training.
std::string without_subset(const std::string& name) {
  const std::string rest = without_suffix(name);
  if (rest.empty()) return name;
  const std::string word = name.substr(rest.size() + 1);
  return word == "training" || word == "train" || word == "test" ? rest : name;
}

// True for such names as x_gt1.png and x_gt2.png.
bool differ_in_number(const fs::path& first, const fs::path& second) {
  const std::string one = base_name(first);
  const std::string other = base_name(second);
  return one != other && without_number(one) == without_number(other);
}

// The files that `list_inputs` skips because we wrote them as labels.
std::vector<Input> own_label_files(const fs::path& folder) {
  std::vector<Input> inputs;
  for (const fs::path& path : files_if_folder(folder)) {
    const bool is_export = has_dicom_extension(path) && has_mark(path);
    if (base_name(path).ends_with(".labels") && has_image_extension(path) && !is_export)
      inputs.push_back({{path}});
  }
  return inputs;
}

// Those of a folder that are neither truths nor the sources of its labels.
std::vector<fs::path> images_without_labels(const std::string& folder,
                                            const std::vector<Input>& labels) {
  std::set<std::string> labeled;
  for (const Input& input : labels)
    labeled.insert(fs::path(base_name(input.path())).stem().string());
  const auto is_labeled = [&](const std::string& name) { return labeled.contains(name); };
  std::vector<std::string> untold;
  std::vector<fs::path> others;
  for (const Input& input : list_inputs({folder}, {}, untold)) {
    const NameParts name = split_name(input.path());
    const bool truth =
        name.role == NameParts::Role::truth || name.first_role == NameParts::Role::truth;
    if (input.problem.empty() && !truth &&
        std::ranges::none_of(output_names(input.path()), is_labeled))
      others.push_back(input.path().filename());
  }
  return others;
}

// Masks may be GIF files or arrays among the images. One that repeats a name is a copy.
void add_companions(const fs::path& folder, std::vector<Input>& found) {
  std::set<std::string> names;
  for (const Input& input : found) names.insert(base_name(input.path()));
  for (const fs::path& path : files_if_folder(folder)) {
    if (is_companion(path) && split_name(path).role == NameParts::Role::truth &&
        !names.contains(base_name(path)) && has_image_extension(path))
      found.push_back({{path}});
  }
}

std::vector<PartnerFile> list_partner_files(const std::vector<std::string>& arguments,
                                            Partner partner) {
  std::vector<PartnerFile> files;
  std::map<fs::path, std::size_t> sources;
  for (const std::string& argument : arguments) {
    std::vector<Input> found =
        partner == Partner::image ? std::vector<Input>() : own_label_files(argument);
    std::vector<std::string> untold;
    for (const Input& input : list_inputs({argument}, {}, untold)) {
      if (input.problem.empty()) found.push_back(input);
    }
    add_companions(argument, found);
    for (const Input& input : found) {
      const fs::path& path = input.path();
      const std::size_t source = sources.emplace(path.parent_path(), sources.size()).first->second;
      files.push_back({path, split_name(path), source, path == argument});
    }
  }
  return files;
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code missing;
  return fs::equivalent(first, second, missing);
}

// How well a file whose subject is the input's suits it. Lower is better; `unsuited` never pairs.
constexpr int unsuited = 9;
int pairing_rank(NameParts::Role role, Partner partner) {
  using enum NameParts::Role;
  if (partner == Partner::image) return role == none ? 0 : role == image ? 1 : unsuited;
  return role == truth ? 0 : role == none ? 1 : role == result ? 2 : unsuited;
}

NameParts::Role either_role(const NameParts& name) {
  return name.role == NameParts::Role::none ? name.first_role : name.role;
}

std::string_view noun_of(Partner partner) {
  constexpr std::string_view nouns[] = {"image", "truth", "mask", "file of strokes"};
  return nouns[static_cast<int>(partner)];
}

std::string unpaired_problem(Partner partner) {
  constexpr std::string_view names[] = {"x, x_image or image_x", "x, x_mask, x_gt, x_seg or mask_x",
                                        "x, x_mask, x_gt, x_seg or mask_x", "x or x_strokes"};
  return fmt::format(
      "no {} has a name that pairs with it; for x, name it {}, or list as many files as inputs, in "
      "their order",
      noun_of(partner), names[static_cast<int>(partner)]);
}

class NameMatcher {
 public:
  NameMatcher(const std::vector<Input>& inputs, std::vector<PartnerFile>& files, Partner partner)
      : partner_(partner) {
    for (const Input& input : inputs) {
      const NameParts name = split_name(input.path());
      const std::string subject = name.numbered_subject();
      subjects_.insert(subject);
      if (name.number.empty()) cores_[without_subset(name.core)].insert(subject);
    }
    for (PartnerFile& file : files) {
      if (pairing_rank(file.name.role, partner) == unsuited) continue;
      if (!add_by_name(file) && !add_by_core(file)) add_by_unknown_suffix(file);
    }
  }

  bool pairs_any() const { return !candidates_.empty(); }

  Input partners_of(const Input& input) const {
    const std::string_view role = noun_of(partner_);
    std::vector<PartnerFile*> chosen = best_of_each_source(input);
    // Several such files are raters, but img_1_1 alone is more likely another image than img_1.
    if (chosen.size() == 1 && guessed_.contains(chosen[0]) &&
        std::isdigit(static_cast<unsigned char>(chosen[0]->name.subject.back())) != 0)
      chosen.clear();
    if (chosen.empty()) return {{}, unpaired_problem(partner_)};
    Input found;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      chosen[i]->used = true;
      found.files.push_back(chosen[i]->path);
      if (guessed_.contains(chosen[i])) {
        found.notices.push_back(fmt::format("{} is taken as its {}, as their names start alike",
                                            chosen[i]->path.string(), role));
      }
      if (i == 0) continue;
      const PartnerFile& last = *chosen[i - 1];
      const bool raters =
          last.source != chosen[i]->source || differ_in_number(last.path, chosen[i]->path);
      if (partner_ == Partner::truth && raters) continue;
      found.problem = fmt::format("both {} and {} could be its {}; name the right files",
                                  last.path.string(), chosen[i]->path.string(), role);
    }
    return found;
  }

 private:
  struct Ranked {
    int rank;
    PartnerFile* file;
  };

  // Under its own name, or under one that our outputs for it may have: a-x for a/x.png.
  bool add_by_name(PartnerFile& file) {
    for (const std::string& alias : output_names(file.path)) {
      const NameParts name = split_base_name(alias);
      const int rank = pairing_rank(name.role, partner_);
      for (const std::string& subject : {name.numbered_subject(), name.subject}) {
        if (rank == unsuited || !subjects_.contains(subject)) continue;
        candidates_[subject].push_back({2 * rank, &file});
        return true;
      }
    }
    return false;
  }

  // mask_1 for image_1, and 21_manual1 for 21_training.
  bool add_by_core(PartnerFile& file) {
    const auto found = cores_.find(file.name.core);
    const int rank = pairing_rank(either_role(file.name), partner_);
    if (found == cores_.end() || found->second.size() > 1 || rank == unsuited) return false;
    // The odd ranks yield to the input's own name in the same role.
    candidates_[*found->second.begin()].push_back({2 * rank + 1, &file});
    return true;
  }

  // A last resort: x_lesion, for the longest such x.
  void add_by_unknown_suffix(PartnerFile& file) {
    std::string subject = file.name.subject;
    while (!subject.empty() && !subjects_.contains(subject)) subject = without_suffix(subject);
    if (subject.empty()) return;
    candidates_[subject].push_back({unsuited + pairing_rank(file.name.role, partner_), &file});
    guessed_.insert(&file);
  }

  std::vector<PartnerFile*> best_of_each_source(const Input& input) const {
    const auto found = candidates_.find(split_name(input.path()).numbered_subject());
    if (found == candidates_.end()) return {};
    std::vector<Ranked> others = found->second;
    std::erase_if(others, [&](Ranked other) {
      const fs::path& path = other.file->path;
      // The plain x.png beside x.labels.png is its image, even if its truth is missing.
      const bool plain = partner_ != Partner::image &&
                         other.file->name.role == NameParts::Role::none &&
                         other.file->name.first_role != NameParts::Role::truth;
      return is_same_file(path, input.path()) ||
             (plain && is_same_file(path.parent_path() / ".", input.path().parent_path() / "."));
    });
    // Inputs of one name, as from a folder for each patient, are told apart by their folders.
    const auto elsewhere = [&](Ranked other) {
      return other.file->path.parent_path().filename() != input.path().parent_path().filename();
    };
    if (subjects_.count(found->first) > 1 && !std::ranges::all_of(others, elsewhere))
      std::erase_if(others, elsewhere);
    std::map<std::size_t, int> best;
    for (const auto [rank, file] : others) {
      int& least = best.try_emplace(file->source, rank).first->second;
      least = std::min(least, rank);
    }
    std::vector<PartnerFile*> chosen;
    for (const auto [rank, file] : others) {
      if (rank == best[file->source]) chosen.push_back(file);
    }
    std::ranges::stable_sort(chosen, {}, &PartnerFile::source);
    return chosen;
  }

  Partner partner_;
  std::multiset<std::string> subjects_;
  /// The subjects that have each core.
  std::map<std::string, std::set<std::string>> cores_;
  std::map<std::string, std::vector<Ranked>> candidates_;
  std::set<const PartnerFile*> guessed_;
};

}  // namespace

std::vector<Input> list_label_inputs(const std::vector<std::string>& arguments,
                                     const InputOptions& options,
                                     std::vector<std::string>& notices) {
  std::vector<Input> inputs;
  for (const std::string& argument : arguments) {
    std::vector<Input> found = own_label_files(argument);
    if (found.empty()) {
      found = list_inputs({argument}, {}, notices);
    } else if (const auto others = images_without_labels(argument, found); !others.empty()) {
      notices.push_back(fmt::format("{}: skipped, as only its files NAME.labels.EXT count: {}",
                                    argument, first_few(others)));
    }
    inputs.insert(inputs.end(), found.begin(), found.end());
  }
  return options.volume ? std::vector{as_slices(inputs, arguments)} : inputs;
}

std::vector<Input> without_truths(const std::vector<Input>& inputs,
                                  const std::vector<std::string>& truth_arguments) {
  if (truth_arguments.empty()) return inputs;
  const auto resolved = [](const fs::path& path) {
    std::error_code reported_on_reading;
    return fs::weakly_canonical(path, reported_on_reading);
  };
  std::set<fs::path> truths;
  for (const PartnerFile& file : list_partner_files(truth_arguments, Partner::truth)) {
    if (file.named || either_role(file.name) == NameParts::Role::truth)
      truths.insert(resolved(file.path));
  }
  std::vector<Input> rest = inputs;
  for (Input& input : rest) {
    std::vector<fs::path> slices = input.files;
    std::erase_if(slices, [&](const fs::path& file) { return truths.contains(resolved(file)); });
    if (input.slices && !slices.empty()) input.files = std::move(slices);
  }
  std::erase_if(rest, [&](const Input& input) { return truths.contains(resolved(input.path())); });
  return rest.empty() ? inputs : rest;
}

Pairing pair_by_name(const std::vector<Input>& inputs, const std::vector<std::string>& arguments,
                     Partner partner) {
  Pairing pairing{std::vector<Input>(inputs.size())};
  if (arguments.empty()) return pairing;
  std::vector<PartnerFile> files = list_partner_files(arguments, partner);
  const NameMatcher matcher(inputs, files, partner);
  const bool named = std::ranges::count(files, true, &PartnerFile::named) == std::ssize(arguments);
  const bool all_its_own = inputs.size() == 1 && partner == Partner::truth;
  const bool serves_all = files.size() == 1 && (inputs.size() == 1 || !matcher.pairs_any());
  if (named && (all_its_own || serves_all)) {
    for (Input& each : pairing.partners) each.files.assign(arguments.begin(), arguments.end());
    return pairing;
  }

  // A folder can be scored against itself.
  if (std::ranges::equal(inputs, files, is_same_file, &Input::path, &PartnerFile::path))
    return {inputs};

  std::set<std::string> subjects;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    pairing.partners[i] = matcher.partners_of(inputs[i]);
    subjects.insert(split_name(inputs[i].path()).numbered_subject());
  }
  const auto is_alone = [](const Input& partners) { return partners.files.empty(); };
  if (named && files.size() == inputs.size() && std::ranges::all_of(inputs, &Input::named) &&
      std::ranges::all_of(pairing.partners, is_alone)) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      pairing.partners[i] = {
          .files = {files[i].path},
          .notices = {fmt::format("{} is taken as its {}, by their places in the lists",
                                  arguments[i], noun_of(partner))}};
    }
    return pairing;
  }
  for (const std::string& argument : arguments) {
    const std::string unread = unread_images_notice(argument);
    for (Input& each : pairing.partners) {
      if (!unread.empty() && is_alone(each)) each.problem += ". " + unread;
    }
  }
  // A folder may hold images, labels and truths together, so a subject is named only once.
  std::ranges::stable_sort(files, {},
                           [&](const auto& file) { return pairing_rank(file.name.role, partner); });
  std::set<NameParts::Role> roles;
  for (const PartnerFile& file : files) {
    if (file.used) roles.insert(either_role(file.name));
  }
  for (const PartnerFile& file : files) {
    if (file.used || pairing_rank(either_role(file.name), partner) == unsuited ||
        !subjects.insert(file.name.numbered_subject()).second)
      continue;
    pairing.unpaired.push_back(file.path);
    if (roles.contains(either_role(file.name))) pairing.orphans.push_back(file.path);
  }
  return pairing;
}

Input partner_of_volume(const Input& volume, const std::vector<std::string>& arguments,
                        Partner partner) {
  const std::vector<PartnerFile> files = list_partner_files(arguments, partner);
  if (files.empty() || (files[0].named && files.size() != volume.files.size()))
    return {{arguments.begin(), arguments.end()}};
  // A folder may hold images, labels and truths together.
  const auto rank = [&](const PartnerFile& file) {
    return pairing_rank(either_role(file.name), partner);
  };
  const int best = rank(*std::ranges::min_element(files, {}, rank));
  std::vector<Input> slices;
  for (const PartnerFile& file : files) {
    if (rank(file) == best) slices.push_back({{file.path}});
  }
  return as_slices(slices, arguments);
}

void unpair_images_taken_as_truths(const Pairing& images, Pairing& truths) {
  std::vector<Input*> taken;
  for (std::size_t i = 0; i < truths.partners.size(); ++i) {
    Input& truth = truths.partners[i];
    const Input& image = images.partners[i];
    if (!truth.files.empty() && !image.files.empty() && is_same_file(truth.path(), image.path()))
      taken.push_back(&truth);
  }
  // Where all are, that is what was asked for.
  if (taken.size() == truths.partners.size()) return;
  for (Input* truth : taken) truth->problem = unpaired_problem(Partner::truth);
}

}  // namespace isopleth
