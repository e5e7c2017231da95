#include "keywords.hpp"

#include <fmt/core.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <chrono>
#include <memory>

#include "isopleth/error.hpp"

namespace isopleth::python {
namespace {

// Taking the GIL can mean waiting for another thread, so it is done seldom.
class ProgressRelay {
 public:
  explicit ProgressRelay(nb::handle callback)
      : callback_(callback), due_(callback ? Clock::time_point{} : Clock::now() + pause) {}

  void report(double done) {
    const bool last = callback_ && done >= 1 && reported_ < 1;
    if (!last && Clock::now() < due_) return;
    const HeldGil gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (callback_ && done > reported_) callback_(reported_ = done);
    due_ = Clock::now() + pause;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds pause{50};

  nb::handle callback_;
  Clock::time_point due_;
  double reported_ = -1;
};

// Turns one keyword's value into the type of its field.
class KeywordReader {
 public:
  explicit KeywordReader(std::string_view name) : name_(name) {}

  void read(nb::handle value, bool& field) const {
    if (!nb::try_cast(plain(value), field)) refuse(value, "True or False");
  }
  template <std::integral T>
  void read(nb::handle value, T& field) const {
    const nb::object number = plain(value);
    if (!PyIndex_Check(number.ptr()) || PyBool_Check(number.ptr())) refuse(value, "an integer");
    if (!nb::try_cast(nb::int_(number), field)) {
      throw OptionError(fmt::format("{} is {}, which is out of range", name_, shown(value)));
    }
  }
  void read(nb::handle value, double& field) const {
    const nb::object number = plain(value);
    if (PyBool_Check(number.ptr()) || !nb::try_cast(number, field)) refuse(value, "a number");
  }
  void read(nb::handle value, std::string& field) const {
    if (!nb::try_cast(value, field)) refuse(value, "a string");
  }
  template <class T>
  void read(nb::handle value, std::optional<T>& field) const {
    read(value, field.emplace());
  }
  // One value stands for a list of one.
  template <class T>
  void read(nb::handle value, std::vector<T>& field) const {
    const nb::object items = plain(value);
    field.clear();
    if (!is_list(items)) return read(items, field.emplace_back());
    for (const nb::handle item : items) read(item, field.emplace_back());
  }
  // Plain numbers make one list: a point, or what a method cuts into centers.
  template <class T>
  void read(nb::handle value, std::vector<std::vector<T>>& field) const {
    const nb::object rows = plain(value);
    if (is_list(rows) && nb::len(rows) > 0 && !is_list(plain(rows[0]))) {
      return read(rows, field.emplace_back());
    }
    field.clear();
    if (!is_list(rows)) return read(rows, field.emplace_back());
    for (const nb::handle row : rows) read(row, field.emplace_back());
  }

  [[noreturn]] void refuse(nb::handle value, std::string_view wanted) const {
    throw nb::type_error(fmt::format("{} takes {}, not {}", name_, wanted, shown(value)).c_str());
  }

 private:
  // NumPy's scalars and arrays as Python's own.
  static nb::object plain(nb::handle value) {
    const bool own = PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr());
    return !own && nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
  }
  static bool is_list(nb::handle value) {
    return PySequence_Check(value.ptr()) && !PyUnicode_Check(value.ptr()) &&
           !PyBytes_Check(value.ptr());
  }
  static std::string shown(nb::handle value) {
    return nb::cast<std::string>(nb::module_::import_("reprlib").attr("repr")(value));
  }

  std::string_view name_;
};

[[noreturn]] void refuse_keyword(std::string_view name, const OptionFields& fields) {
  std::string known;
  for (const OptionField& field : fields) known += fmt::format("{}, ", field.name);
  throw nb::type_error(
      fmt::format("unexpected keyword argument '{}'; the options are {}threads and progress", name,
                  known)
          .c_str());
}

}  // namespace

Execution read_keywords(const nb::dict& keywords, const OptionFields& fields) {
  Execution execution;
  nb::handle callback;
  for (const auto [key, value] : keywords) {
    const auto name = nb::cast<std::string_view>(key);
    const auto field = std::ranges::find(fields, name, &OptionField::name);
    if (field == fields.end() && name != "threads" && name != "progress") {
      refuse_keyword(name, fields);
    }
    if (value.is_none()) continue;
    const KeywordReader reader(name);
    if (field != fields.end()) {
      std::visit([&, given = value](auto* member) { reader.read(given, *member); }, field->value);
    } else if (name == "threads") {
      reader.read(value, execution.threads);
    } else {
      if (!PyCallable_Check(value.ptr())) reader.refuse(value, "a function");
      callback = value;
    }
  }
  if (execution.threads < 0) {
    throw OptionError(fmt::format("threads is {}; give a positive number, or 0 for all cores",
                                  execution.threads));
  }
  execution.progress = [relay = std::make_shared<ProgressRelay>(callback)](double done) {
    relay->report(done);
  };
  return execution;
}

nb::dict keyword_defaults(const OptionFields& fields) {
  nb::dict defaults;
  for (const OptionField& field : fields) {
    const auto default_of = [](const auto* member) -> nb::object {
      if constexpr (requires { member->empty(); }) {
        if (member->empty()) return nb::none();
      }
      return nb::cast(*member);
    };
    defaults[text_of(field.name)] = std::visit(default_of, field.value);
  }
  defaults["threads"] = nb::none();
  defaults["progress"] = nb::none();
  return defaults;
}

}  // namespace isopleth::python
