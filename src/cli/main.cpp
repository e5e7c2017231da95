#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/command.hpp"
#include "cli/words.hpp"
#include "isopleth/error.hpp"
#include "system/memory.hpp"
#include "system/process.hpp"

namespace isopleth::cli {
namespace {

constexpr int usage_status = 2;

// CLI11 takes a word in brackets for a list, but it may be a folder's name. A NUL, which no
// argument can hold, hides the closing bracket from it.
std::vector<std::string> guarded_words(const std::vector<std::string>& words) {
  std::vector<std::string> last_first(words.rbegin(), words.rend());
  for (std::string& word : last_first) {
    if (word.ends_with(']')) word += '\0';
  }
  return last_first;
}

std::vector<std::string> unguarded(std::vector<std::string> words) {
  for (std::string& word : words) std::erase(word, '\0');
  return words;
}

void add_field(CLI::App& app, std::string_view group, const OptionField& field) {
  const std::string flags = field.name == "output" ? "-o,--output" : flag_of(field);
  std::string help(field.help);
  if (const std::string value = default_text(field); !value.empty()) help += " [" + value + "]";
  CLI::Option* option = nullptr;
  if (bool* const* on = std::get_if<bool*>(&field.value)) {
    option = app.add_flag_callback(
        flags, [on = *on] { *on = true; }, help);
  } else {
    // CLI11's own conversions read 010 as 8.
    const bool is_list = std::holds_alternative<Centers*>(field.value) ||
                         std::holds_alternative<std::vector<std::string>*>(field.value);
    const bool repeats = is_list || std::holds_alternative<PointList*>(field.value);
    const auto take = [field, repeats](const CLI::results_t& words) {
      if (!repeats && words.size() > 1)
        throw OptionError(
            fmt::format("{} is given {} times; give it once", flag_of(field), words.size()));
      assign(field, unguarded(words));
      return true;
    };
    option = app.add_option(flags, take, help)->type_name(std::string(field.placeholder));
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (is_list) option->expected(1, -1)->allow_extra_args();
  }
  option->group(std::string(group));
}

void add_options(CLI::App& app, const CommandRow& row, Command& command, Arguments& arguments) {
  const auto take_inputs = [&arguments](const CLI::results_t& words) {
    arguments.inputs = unguarded(words);
    return true;
  };
  app.add_option("INPUT", take_inputs, "Image files, or folders of them")
      ->type_name("")
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  // Groups are listed in the order of their first options.
  app.set_help_flag();
  std::vector<OptionGroup> groups = all_options(command, arguments);
  for (const std::string_view name : row.common) {
    for (OptionGroup& group : groups) {
      const auto field = std::ranges::find(group.fields, name, &OptionField::name);
      if (field == group.fields.end()) continue;
      add_field(app, "Common options", *field);
      group.fields.erase(field);
    }
  }
  for (const OptionGroup& group : groups) {
    for (const OptionField& field : group.fields) add_field(app, group.title, field);
  }
  app.set_help_flag("-h,--help", "Print this help")->group("General");
  app.footer(command.details());
}

std::string unknown_option_message(const CLI::App& app, std::string_view word) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) flags.push_back(option->get_name());
  }
  word = word.substr(0, word.find('='));
  return fmt::format("{} has no option {}{}", app.get_name(), word, spelling_hint(word, flags));
}

int run_program(std::vector<std::string> words) {
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  CLI::App app("Automatic, repeatable segmentation of images and volumes by clustering.",
               "isopleth");
  app.set_version_flag("--version", "isopleth " ISOPLETH_VERSION);
  app.footer(
      "Examples:\n  isopleth segment scan.png --overlay\n  isopleth segment --help\n\n"
      "Results on medical images are for research, not for diagnosis.");
  app.require_subcommand(0, 1);
  const std::string name = words.empty() ? "" : words[0];
  Arguments arguments;
  std::unique_ptr<Command> chosen;
  const CLI::App* parser = nullptr;
  for (const CommandRow& row : command_table) {
    std::unique_ptr<Command> command = row.make();
    CLI::App* part = app.add_subcommand(std::string(row.name), std::string(command->summary()));
    if (row.name != name) continue;
    chosen = std::move(command);
    parser = part;
    add_options(*part, row, *chosen, arguments);
  }

  const auto usage_error = [&](std::string_view message) {
    print_message(fmt::format("error: {}", message));
    fmt::print(stderr, "See 'isopleth {}{}--help'.\n", chosen ? name : "", chosen ? " " : "");
    return usage_status;
  };
  try {
    if (!chosen && !name.empty() && name != "-h" && name != "--help" && name != "--version")
      return usage_error(unknown_command_message(name));
    app.parse(guarded_words(words));
    if (!chosen) {
      fmt::print(stderr, "{}", app.help());
      return usage_status;
    }
    if (arguments.threads < 0) return usage_error("--threads cannot be negative");
    const std::string hint = output_hint(arguments.inputs);
    const int status = run_command(*chosen, arguments);
    const CLI::Option* output = parser->get_option_no_throw("--output");
    if (!hint.empty() && output != nullptr && output->empty()) print_message("notice: " + hint);
    return status;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string_view text = error.what();
    if (!text.ends_with(" missing")) return usage_error(text);
    return usage_error(fmt::format("{} needs a value", text.substr(0, text.find(':'))));
  } catch (const CLI::ExtrasError& error) {
    if (parser == nullptr || parser->remaining().empty()) return usage_error(error.what());
    return usage_error(unknown_option_message(*parser, unguarded(parser->remaining())[0]));
  } catch (const CLI::ParseError& error) {
    return usage_error(error.what());
  } catch (const OptionError& error) {
    return usage_error(error.what());
  }
}

}  // namespace
}  // namespace isopleth::cli

int main(int argc, char** argv) {
  const std::shared_ptr<void> filler = isopleth::keep_heap_ready();
  try {
    isopleth::cli::stop_cleanly_on_signals();
    return isopleth::cli::run_program(isopleth::start_command(argc, argv));
  } catch (const std::exception& error) {
    isopleth::cli::print_message(std::string("error: ") + error.what());
    return 1;
  }
}
