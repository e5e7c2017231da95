#include "cli/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/pictures.hpp"

namespace isopleth::cli {

std::vector<OptionGroup> all_options(Command& command, Arguments& arguments) {
  OptionFields reading = input_fields(arguments.reading);
  if (command.reads() == Command::Reads::labels)
    std::erase_if(reading, [](const OptionField& field) { return field.name == "stack"; });
  std::vector<OptionGroup> groups = command.options();
  groups.insert(std::ranges::find(groups, "Output", &OptionGroup::title), {"Reading", reading});
  groups.push_back(
      {"General",
       {{"overwrite", "", "Replace files that are not unedited outputs of isopleth; never an input",
         &arguments.overwrite},
        {"json", "", "Print one JSON object for each input, a line each", &arguments.json},
        {"quiet", "", "Print no table, notices or progress", &arguments.quiet},
        {"threads", "N", "The most threads to use; 0 takes every core", &arguments.threads}}});
  return groups;
}

int run_command(Command& command, const Arguments& arguments) {
  using enum Command::Reads;
  std::vector<std::string> notices;
  const std::vector<Input> inputs =
      command.reads() == labels ? list_label_inputs(arguments.inputs, arguments.reading, notices)
                                : list_inputs(arguments.inputs, arguments.reading, notices,
                                              command.reads() == outputs_too);
  Job job(without_truths(inputs, command.truths()), arguments.reading, arguments.overwrite);
  print_notices(arguments, {}, notices);
  command.start(job, arguments);
  return command.run(job, arguments);
}

int BatchCommand::run(const Job& job, const Arguments& arguments) {
  const BatchShare threads = share(job, arguments.threads);
  Execution batch = execution_of(arguments);
  batch.threads = threads.inputs_at_once;
  std::size_t failures = 0;
  const auto work = [&](std::size_t index, const Execution& execution) -> std::function<void()> {
    const std::filesystem::path& path = job.inputs()[index].path();
    try {
      Task task(job, index, threads.for_input(execution));
      Reply reply = run_one(task);
      task.add_notices(reply.notices);
      task.outputs.commit();
      Json record{{"input", path.string()}};
      record.update(reply.record);
      reply = {std::move(record), std::move(reply.text), std::move(task.notices)};
      return [&, reply = std::move(reply)] { print_reply(arguments, path, reply); };
    } catch (const std::exception& failure) {
      return [&, index, message = describe_failure(path, failure)] {
        print_failure(arguments, path, message);
        // Without the name that starts it.
        failed(index, path.string(), message.substr(path.string().size() + 2));
        ++failures;
      };
    }
  };
  run_batch(job.inputs().size(), batch, work);

  std::vector<std::string> notices;
  std::vector<std::filesystem::path> written;
  if (failures < job.inputs().size()) written = job.write_shared(notices);
  print_notices(arguments, {}, notices);
  finish(job, arguments, written);
  const std::string missing = gap(job);
  if (!missing.empty()) print_message("error: " + missing);
  return failures == 0 && missing.empty() ? 0 : 1;
}

OptionFields OutlineCommand::output_fields() {
  return {output_field(output_),
          {"no_picture", "", "Do not write NAME.outlines.png", &no_picture_}};
}

void OutlineCommand::start(Job& job, const Arguments& /*arguments*/) {
  job.name_outputs(output_);
}

Image OutlineCommand::picture_of(const Image& image, const Image& labels, int threads) const {
  return outline_picture(image, labels, {}, {threads});
}

Reply OutlineCommand::run_one(Task& task) {
  const ImageFile file = task.load(no_picture_ ? sizeof(std::uint16_t) : labels_and_picture_size);
  task.claim_labels(file.image.shape(), file.label_extension);
  if (!no_picture_) task.claim("outlines", ".png");
  Reply found;
  const Image labels = find_labels(file.image, task.execution, found);
  const std::string output = task.add_labels(labels, file).string();

  const std::string headline =
      fmt::format("{} -> {}: {}", task.input.path().string(), output, found.text);
  Reply reply{{{"output", output}}, printable(headline) + '\n', found.notices};
  reply.record.update(found.record);
  if (no_picture_) return reply;
  const Image outlines = picture_of(file.image, labels, task.execution.threads);
  const std::string picture = task.add_picture("outlines", outlines).string();
  reply.record["picture"] = picture;
  reply.text += fmt::format("  outlines in {}\n", printable(picture));
  return reply;
}

OptionField TableCommand::csv_field() {
  return {"csv", "FILE", "Write the measurements of all inputs to this one file", &csv_};
}

void TableCommand::start(Job& job, const Arguments& arguments) {
  if (csv_.empty()) return;
  job.add_shared(csv_, object_table_kind, [this, threads = arguments.threads](StagedFile& file) {
    all_->write(file, {threads});
  });
  all_ = std::make_shared<ObjectTables>(csv_);
}

void TableCommand::failed(std::size_t index, const std::string& /*name*/,
                          const std::string& /*cause*/) {
  if (all_) all_->drop(index);
}

void TableCommand::add_positive_share(std::optional<double> share, Reply& reply) {
  if (!share) return;
  reply.record["positive_share"] = *share;
  if (!std::isnan(*share)) reply.text += fmt::format("  {:.1f}% are positive\n", 100 * *share);
}

TableCommand::Table::Table(TableCommand& command, Task& task, std::string_view role)
    : task_(task), path_(command.csv_), tables_(command.all_), own_(!tables_) {
  if (!own_) return;
  path_ = task.claim(role, object_table_kind).string();
  tables_ = std::make_shared<ObjectTables>(path_);
}

void TableCommand::Table::add(const std::string& unit, const ObjectTable& rows) {
  tables_->add(task_.index, task_.input.path().string(), unit, rows);
}

void TableCommand::Table::finish() {
  if (!own_) return;
  task_.outputs.add_text(path_, object_table_kind,
                         [&](StagedFile& file) { tables_->write(file, task_.execution); });
}

}  // namespace isopleth::cli
