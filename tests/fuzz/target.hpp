#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ethidx/base/text.hpp"

namespace ethidx::fuzz {

/// Each target defines it. Any exception that leaves it is a finding.
void try_input(std::string_view input);

inline void expect(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

/// Whether PostgreSQL takes it as text.
inline bool is_storable(std::string_view text) {
  std::string clean;
  append_clean_utf8(clean, text);
  return clean == text;
}

/// The result of `read`, unless it rejects its input in the one way that it may.
template <class Rejection>
auto unless_rejected(const auto& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Rejection& rejection) {
    const std::string_view message = rejection.what();
    expect(!message.empty() && printable(message, message.size()) == message,
           "a rejection is one clean line");
    return std::nullopt;
  }
}

}  // namespace ethidx::fuzz
