#include "workflow/pairing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace isopleth {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code missing;
  return fs::equivalent(first, second, missing);
}

// How well a file whose subject is the input's suits it. Lower is better; `unsuited` never pairs.
constexpr int unsuited = 9;
int pairing_rank(const NameParts& file, Partner partner) {
  using enum NameParts::Role;
  if (partner == Partner::image) return file.role == none ? 0 : file.role == image ? 1 : unsuited;
  return file.role == truth ? 0 : file.role == none ? 1 : file.role == result ? 2 : unsuited;
}

class NameMatcher {
 public:
  NameMatcher(const std::vector<Input>& inputs, std::vector<PartnerFile>& files, Partner partner)
      : partner_(partner) {
    for (const Input& input : inputs) subjects_.insert(split_name(input.path()).numbered_subject());
    for (PartnerFile& file : files) {
      int rank = pairing_rank(file.name, partner);
      if (rank == unsuited) continue;
      std::string subject = file.name.numbered_subject();
      if (!subjects_.contains(subject)) subject = file.name.subject;
      if (!subjects_.contains(subject)) rank += unsuited;
      // A suffix that we do not know is a last resort: x_1 or x_lesion, for the longest such x.
      while (!subject.empty() && !subjects_.contains(subject)) subject = without_suffix(subject);
      if (!subject.empty()) candidates_[subject].push_back({rank, &file});
    }
  }

  bool pairs_any() const { return !candidates_.empty(); }

  Input partners_of(const Input& input) const {
    const std::string_view role = partner_ == Partner::truth ? "truth" : "image";
    std::vector<PartnerFile*> chosen = best_of_each_source(input);
    if (chosen.empty()) return {{}, fmt::format("no {} has a name that pairs with it", role)};
    Input found;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      chosen[i]->used = true;
      found.files.push_back(chosen[i]->path);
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

  std::vector<PartnerFile*> best_of_each_source(const Input& input) const {
    const auto found = candidates_.find(split_name(input.path()).numbered_subject());
    if (found == candidates_.end()) return {};
    std::vector<Ranked> others = found->second;
    std::erase_if(others, [&](Ranked other) {
      const fs::path& path = other.file->path;
      // The plain x.png beside x.labels.png is its image, even if its truth is missing.
      const bool plain =
          partner_ == Partner::truth && other.file->name.role == NameParts::Role::none;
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
  std::map<std::string, std::vector<Ranked>> candidates_;
};

}  // namespace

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
  // A folder may hold images, labels and truths together, so a subject is named only once.
  std::ranges::stable_sort(files, {},
                           [&](const auto& file) { return pairing_rank(file.name, partner); });
  for (const PartnerFile& file : files) {
    if (file.used || pairing_rank(file.name, partner) == unsuited) continue;
    if (subjects.insert(file.name.numbered_subject()).second) pairing.unpaired.push_back(file.path);
  }
  return pairing;
}

}  // namespace isopleth
