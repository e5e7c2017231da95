#pragma once

#include <optional>
#include <string>

#include "binding.hpp"
#include "isopleth/error.hpp"

// Plain structs as bytes, for pickles. Members are found by the compiler, so that a new one cannot
// be forgotten; in return, only the same version of isopleth reads the bytes.

namespace isopleth::python {

struct AnyMember {
  template <class T>
  operator T() const;
};

template <class Struct, class... Members>
constexpr std::size_t member_count() {
  if constexpr (requires { Struct{Members{}..., AnyMember{}}; }) {
    return member_count<Struct, Members..., AnyMember>();
  }
  return sizeof...(Members);
}

// clang-format off
template <class Struct, class Visitor>
void visit_members(Struct& value, Visitor& visit) {
  constexpr std::size_t count = member_count<Struct>();
  static_assert(count >= 2 && count <= 15, "add a line for a struct of this size");
  if constexpr (count == 2) { auto& [a, b] = value; visit(a, b); }
  if constexpr (count == 3) { auto& [a, b, c] = value; visit(a, b, c); }
  if constexpr (count == 4) { auto& [a, b, c, d] = value; visit(a, b, c, d); }
  if constexpr (count == 5) { auto& [a, b, c, d, e] = value; visit(a, b, c, d, e); }
  if constexpr (count == 6) { auto& [a, b, c, d, e, f] = value; visit(a, b, c, d, e, f); }
  if constexpr (count == 7) { auto& [a, b, c, d, e, f, g] = value; visit(a, b, c, d, e, f, g); }
  if constexpr (count == 8) { auto& [a, b, c, d, e, f, g, h] = value; visit(a, b, c, d, e, f, g, h); }
  if constexpr (count == 9) { auto& [a, b, c, d, e, f, g, h, i] = value; visit(a, b, c, d, e, f, g, h, i); }
  if constexpr (count == 10) { auto& [a, b, c, d, e, f, g, h, i, j] = value; visit(a, b, c, d, e, f, g, h, i, j); }
  if constexpr (count == 11) { auto& [a, b, c, d, e, f, g, h, i, j, k] = value; visit(a, b, c, d, e, f, g, h, i, j, k); }
  if constexpr (count == 12) { auto& [a, b, c, d, e, f, g, h, i, j, k, l] = value; visit(a, b, c, d, e, f, g, h, i, j, k, l); }
  if constexpr (count == 13) { auto& [a, b, c, d, e, f, g, h, i, j, k, l, m] = value; visit(a, b, c, d, e, f, g, h, i, j, k, l, m); }
  if constexpr (count == 14) { auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = value; visit(a, b, c, d, e, f, g, h, i, j, k, l, m, n); }
  if constexpr (count == 15) { auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o] = value; visit(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o); }
}
// clang-format on

/// Packs values or unpacks into them, so that each layout is written down once.
/// A class that is no plain struct needs a `transfer(Packing&, Class&)` in this namespace.
class Packing {
 public:
  Packing() { check_version(); }
  explicit Packing(const nb::bytes& packed) : unread_({packed.c_str(), packed.size()}) {
    check_version();
  }

  bool unpacks() const { return unread_.has_value(); }
  nb::bytes bytes() const { return nb::bytes(packed_.data(), packed_.size()); }

  template <class... Values>
  void operator()(Values&... values) {
    (one(values), ...);
  }

 private:
  void check_version() {
    std::string version = ISOPLETH_VERSION;
    one(version);
    if (version == ISOPLETH_VERSION) return;
    throw Error("the data is from isopleth " + version + ", but this is " ISOPLETH_VERSION);
  }

  void require_bytes(std::size_t size) const {
    if (unread_ && size > unread_->size()) throw Error("the packed data is cut short");
  }

  void raw(void* data, std::size_t size) {
    require_bytes(size);
    if (!unread_) {
      packed_.append(static_cast<const char*>(data), size);
    } else {
      unread_->remove_prefix(unread_->copy(static_cast<char*>(data), size));
    }
  }

  template <class T>
  void one(T& value) {
    if constexpr (requires { transfer(*this, value); }) {
      transfer(*this, value);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      raw(&value, sizeof(T));
    } else if constexpr (requires { value.resize(0); }) {
      std::size_t size = value.size();
      one(size);
      require_bytes(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        raw(value.data(), size * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) one(item);
      }
    } else {
      visit_members(value, *this);
    }
  }

  template <class T>
  void one(std::optional<T>& value) {
    bool present = value.has_value();
    one(present);
    if (unpacks()) value = present ? std::optional(T()) : std::nullopt;
    if (value) one(*value);
  }

  std::string packed_;
  std::optional<std::string_view> unread_;
};

template <class T>
nb::bytes pack(T value) {
  Packing packing;
  packing(value);
  return packing.bytes();
}

template <class T>
T unpack(const nb::bytes& packed) {
  T value;
  Packing packing(packed);
  packing(value);
  return value;
}

}  // namespace isopleth::python
