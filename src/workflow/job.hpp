#pragma once

// What every command does with its files, whatever its algorithm.

#include <deque>
#include <exception>
#include <functional>

#include "workflow/loader.hpp"
#include "workflow/outputs.hpp"
#include "workflow/pairing.hpp"

namespace isopleth {

/// How the threads of a batch or a study are spread over its inputs.
struct BatchShare {
  int inputs_at_once = 0;
  /// 0 if the inputs are small, so that each thread can have one.
  int threads_each = 0;

  Execution for_input(Execution execution) const {
    if (threads_each > 0) execution.threads = threads_each;
    return execution;
  }
};

/// The inputs of one run of a command, with all else that it reads and writes. It is set up on one
/// thread, and then only read.
class Job {
 public:
  /// Reads the mask, or pairs a folder of them. Throws FileError or OptionError.
  Job(std::vector<Input> inputs, const InputOptions& reading, bool overwrite);

  const std::vector<Input>& inputs() const { return inputs_; }
  const InputOptions& reading() const { return loader_.options(); }
  const OutputNames& names() const { return names_; }
  const OutputGuard& guard() const { return guard_; }
  /// With that input's mask. Throws Error if it has none in a folder of masks.
  Loader loader(std::size_t input) const;

  /// Finds each input's images or truths, as `pair_by_name` does, and protects them.
  Pairing pair(const std::vector<std::string>& arguments, Partner partner);
  /// Another file that is read, such as a model. An empty name is skipped.
  void protect(const std::filesystem::path& path) { guard_.protect(path); }
  /// Takes the value of `output_field`. Without it, outputs go into the current folder.
  void name_outputs(const std::string& output) { names_ = {inputs_, output}; }
  /// Asks for a text about all inputs, such as the table of `--csv`, which `text` makes once they
  /// are done. An empty name is skipped. Throws OptionError if the file may not be written.
  void add_shared(const std::filesystem::path& path, const TextKind& kind,
                  std::function<std::string()> text);
  void add_shared(const std::filesystem::path& path, const TextKind& kind, WriteText write);

  /// Writes all of those, or none, and returns their paths.
  std::vector<std::filesystem::path> write_shared(std::vector<std::string>& notices) const;

  /// Works on so few large TIFF files at once that together they keep to the memory limit.
  BatchShare share_threads(
      int threads, double bytes_per_thread,
      const std::function<double(const InputParts&)>& size = &InputParts::whole_size) const;

 private:
  struct Shared {
    std::filesystem::path path;
    TextKind kind;
    WriteText write;
  };

  std::vector<Input> inputs_;
  Loader loader_;
  OutputNames names_;
  OutputGuard guard_;
  /// The guard points into these.
  std::deque<Shared> shared_;
  /// Empty unless each input has its own.
  std::vector<Input> masks_;
};

/// The work on one input of a job.
class Task {
 public:
  Task(const Job& whole, std::size_t place, Execution share);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  /// Reads the input whole, and takes its notices. Throws Error unless there is memory for `added`
  /// more bytes for each pixel.
  ImageFile load(double added = labels_and_picture_size);
  void add_notices(const std::vector<std::string>& more);

  /// These name an output and claim it, so call them before the work.
  std::filesystem::path claim_labels(const Shape& shape, std::string_view extension);
  std::filesystem::path claim(std::string_view role, std::string_view extension);
  std::filesystem::path claim(std::string_view role, const TextKind& kind);

  /// Adds the labels, as a TIFF if `file`'s own format cannot hold them, and returns their path.
  std::filesystem::path add_labels(const Image& labels, const ImageFile& file);
  /// Likewise a picture, as a TIFF if it is too long for a PNG.
  std::filesystem::path add_picture(std::string_view role, const Image& picture);

  const Job& job;
  const std::size_t index;
  const Input& input;
  const Execution execution;
  const Loader loader;
  std::vector<std::string> notices;
  /// Whoever runs the task commits them.
  OutputSet outputs;
};

/// Runs `work` for each of `count` inputs, one for each thread at a time, and calls what it returns
/// in the inputs' order, one at a time. So is `execution.progress`, but from any thread.
void run_batch(std::size_t count, const Execution& execution,
               const std::function<std::function<void()>(std::size_t, const Execution&)>& work);

/// "FILE: CAUSE" for a failure while working on `input`.
std::string describe_failure(const std::filesystem::path& input, const std::exception& failure);

}  // namespace isopleth
