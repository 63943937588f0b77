#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace ethidx {

/// Something failed. The message is one line, with the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The user's flags, variables or files are wrong.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A wait or a request was cut short on purpose.
class Cancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "cancelled"; }
};

}  // namespace ethidx
