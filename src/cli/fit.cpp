#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/summaries.hpp"
#include "isopleth/error.hpp"
#include "isopleth/model_file.hpp"
#include "segment/methods.hpp"
#include "segment/options.hpp"
#include "workflow/fit_files.hpp"

namespace isopleth::cli {
namespace {

class FitCommand : public Command {
 public:
  std::string_view summary() const override {
    return "Fit one model to a study, so that labels mean the same in each image";
  }

  std::string details() const override {
    return methods_help() + R"(
Examples:
  isopleth fit slides/ -k 3 -o study.json
  isopleth segment slides/ -o labels/ --model study.json
  isopleth fit scans/ --mask masks/ -k 3 --normalize images -o t1.json --csv volumes.csv)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Clustering", model_fields(options_)},
            {"Clustering", {strokes_field(strokes_argument_)}},
            {"Output",
             {{"output", "MODEL.json", "The model file to write (required)", &output_},
              class_csv_field(csv_)}}};
  }

  void start(Job& job, const Arguments& /*arguments*/) override {
    if (output_.empty()) throw OptionError("name the model file to write with -o");
    if (strokes_argument_.empty()) {
      choose_method(options_);
    } else {
      check_stroke_options(options_);
      strokes_ = job.pair({strokes_argument_}, Partner::strokes);
    }
    job.add_shared(output_, model_kind, [this] { return model_to_json(model_); });
    job.add_shared(csv_, class_table_kind, [this] { return class_csv(classes_); });
  }

  int run(const Job& job, const Arguments& arguments) override {
    options_.execution = execution_of(arguments);
    print_unpaired(arguments, strokes_);
    const FittedFiles fitted = fit_files(job, options_, strokes_.partners, !csv_.empty());
    const std::vector<Input>& inputs = job.inputs();
    std::vector<std::string> used;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      print_notices(arguments, inputs[i].path(), fitted.notices[i]);
      if (fitted.failures[i].empty()) {
        used.push_back(inputs[i].path().string());
      } else {
        print_failure(arguments, inputs[i].path(), fitted.failures[i]);
      }
    }
    if (!fitted.model) return 1;
    model_ = *fitted.model;
    classes_ = fitted.classes;
    Reply reply = reply_for(model_, used);
    job.write_shared(reply.notices);
    print_reply(arguments, output_, reply);
    return used.size() == inputs.size() ? 0 : 1;
  }

 private:
  Reply reply_for(const Model& model, const std::vector<std::string>& used) const {
    Reply reply{{{"inputs", used}, {"output", output_}},
                fmt::format("{} -> {}: {}\n", count_text(std::ssize(used), "image"),
                            printable(output_), model_headline(model)),
                model.notices};
    reply.record.update(model_record(model));
    std::vector<std::vector<std::string>> rows = class_rows(model);
    drop_unused_labels(rows, model);
    if (model.k() > 0) reply.text += format_table(rows);
    if (!model.basis.empty()) reply.text += fmt::format("  {}\n", model.basis);
    if (!csv_.empty()) reply.text += fmt::format("  wrote {}\n", printable(csv_));
    return reply;
  }

  SegmentOptions options_;
  std::string strokes_argument_;
  Pairing strokes_;
  std::string output_;
  std::string csv_;
  Model model_;
  std::vector<ClassRows> classes_;
};

}  // namespace

std::unique_ptr<Command> fit_command() {
  return std::make_unique<FitCommand>();
}

}  // namespace isopleth::cli
