#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/terminal.hpp"
#include "segment/option_field.hpp"
#include "workflow/job.hpp"
#include "workflow/object_tables.hpp"

namespace isopleth::cli {

struct OptionGroup {
  std::string_view title;
  OptionFields fields;
};

/// A command owns the values of its own options, which the parser fills. `run_command` does the
/// rest: it finds and reads the inputs, runs them in parallel, guards and commits the outputs, and
/// prints the replies.
class Command {
 public:
  /// Which files of a folder are its inputs.
  enum class Reads { images, labels, outputs_too };

  virtual ~Command() = default;

  virtual std::string_view summary() const = 0;
  /// The end of its help: examples, and what the options' lines leave out.
  virtual std::string details() const = 0;
  /// Without those of `Arguments`, which every command has.
  virtual std::vector<OptionGroup> options() = 0;

  virtual Reads reads() const { return Reads::images; }
  /// Files or folders of truths, which are passed over where they lie among the inputs.
  virtual std::vector<std::string> truths() const { return {}; }

  /// Checks the options, and tells the job what else is read and written. An OptionError is a usage
  /// error.
  virtual void start(Job& job, const Arguments& arguments) = 0;
  /// Returns the exit status.
  virtual int run(const Job& job, const Arguments& arguments) = 0;
};

/// A command that works on each input by itself. One that fails does not stop the others.
class BatchCommand : public Command {
 public:
  int run(const Job& job, const Arguments& arguments) final;

 protected:
  virtual BatchShare share(const Job& /*job*/, int threads) const { return {threads}; }
  /// From any thread, once for each input. The task's outputs appear when it returns, and the reply
  /// gets the input's name and the task's notices.
  virtual Reply run_one(Task& task) = 0;
  /// For what is kept of an input, to replace it with the cause of its failure. One at a time.
  virtual void failed(std::size_t /*index*/, const std::string& /*name*/,
                      const std::string& /*cause*/) {}
  /// Says what there is to say about all inputs. `written` has the job's shared texts; there are
  /// none if every input failed.
  virtual void finish(const Job& /*job*/, const Arguments& /*arguments*/,
                      const std::vector<std::filesystem::path>& /*written*/) {}
  /// Why the results do not cover the job even if no input fails; it gives the exit status 1.
  virtual std::string gap(const Job& /*job*/) const { return {}; }
};

/// A command that makes labels and a picture of their outlines.
class OutlineCommand : public BatchCommand {
 public:
  void start(Job& job, const Arguments& arguments) override;

 protected:
  OptionFields output_fields();
  /// Returns an image's labels, and tells in the reply what it found; its text is a phrase such as
  /// "12 regions".
  virtual Image find_labels(const Image& image, const Execution& execution, Reply& reply) const = 0;
  virtual Image picture_of(const Image& image, const Image& labels, int threads) const;

 private:
  Reply run_one(Task& task) final;

  std::string output_;
  bool no_picture_ = false;
};

/// A command that measures objects, into a table for each input or one for all.
class TableCommand : public BatchCommand {
 public:
  void start(Job& job, const Arguments& arguments) override;

 protected:
  /// One input's rows, on their way to either.
  class Table {
   public:
    /// Claims NAME.ROLE.csv, unless there is one table for all.
    Table(TableCommand& command, Task& task, std::string_view role);

    const std::string& path() const { return path_; }
    void add(const std::string& unit, const ObjectTable& rows);
    void finish();

   private:
    Task& task_;
    std::string path_;
    std::shared_ptr<ObjectTables> tables_;
    bool own_;
  };

  OptionField csv_field();
  static void add_positive_share(std::optional<double> share, Reply& reply);
  void failed(std::size_t index, const std::string& name, const std::string& cause) override;

 private:
  std::string csv_;
  std::shared_ptr<ObjectTables> all_;
};

/// The command's own options, and those that all share.
std::vector<OptionGroup> all_options(Command& command, Arguments& arguments);
/// Returns the exit status.
int run_command(Command& command, const Arguments& arguments);

struct CommandRow {
  std::string_view name;
  std::unique_ptr<Command> (*make)();
  /// The options that its help lists first.
  std::array<std::string_view, 7> common;
};

std::unique_ptr<Command> segment_command();
std::unique_ptr<Command> fit_command();
std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> regions_command();
std::unique_ptr<Command> extract_command();
std::unique_ptr<Command> objects_command();
std::unique_ptr<Command> measure_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> malaria_command();
std::unique_ptr<Command> info_command();

inline constexpr CommandRow command_table[] = {
    {"segment", segment_command, {"output", "overlay", "k", "strokes", "mask", "model", "csv"}},
    {"fit", fit_command, {"output", "k", "strokes", "mask", "normalize", "csv"}},
    {"evaluate", evaluate_command, {"truth", "image", "csv"}},
    {"compare", compare_command, {"output", "truth", "methods", "k"}},
    {"regions", regions_command, {"output", "n"}},
    {"extract", extract_command, {"box", "point", "outside", "output"}},
    {"objects",
     objects_command,
     {"output", "summary", "csv", "diameter", "strokes", "spacing", "stains"}},
    {"measure", measure_command, {"image", "csv", "spacing"}},
    {"malaria", malaria_command, {"output", "csv", "cropped"}},
    {"export", export_command, {"output", "image", "names"}},
    {"info", info_command},
};

}  // namespace isopleth::cli
