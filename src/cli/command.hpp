#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "segment/option_field.hpp"

namespace isopleth::cli {

/// What every command takes.
struct Arguments {
  std::vector<std::string> inputs;
  bool json = false;
  bool quiet = false;
  int threads = 0;
};

struct OptionGroup {
  std::string_view title;
  OptionFields fields;
};

/// A command owns the values of its options. The parser fills them, and then it runs.
class Command {
 public:
  virtual ~Command() = default;

  virtual std::string_view summary() const = 0;
  /// The end of its help: examples, and what the options' lines leave out.
  virtual std::string details() const = 0;
  virtual std::vector<OptionGroup> options() = 0;
  /// Returns the exit status. An OptionError is a usage error.
  virtual int run(const Arguments& arguments) = 0;
};

struct CommandRow {
  std::string_view name;
  std::unique_ptr<Command> (*make)();
};

std::unique_ptr<Command> segment_command();
std::unique_ptr<Command> fit_command();
std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> regions_command();
std::unique_ptr<Command> extract_command();
std::unique_ptr<Command> objects_command();
std::unique_ptr<Command> malaria_command();
std::unique_ptr<Command> info_command();

inline constexpr CommandRow command_table[] = {
    {"segment", segment_command}, {"fit", fit_command},         {"evaluate", evaluate_command},
    {"compare", compare_command}, {"regions", regions_command}, {"extract", extract_command},
    {"objects", objects_command}, {"malaria", malaria_command}, {"info", info_command},
};

}  // namespace isopleth::cli
