#pragma once

#include <algorithm>
#include <stdexcept>

#include "ethidx/config/option_table.hpp"

namespace ethidx::config {

/// The name of an option or of a file's key. A literal converts to it at compile time, and only if one of the
/// tables has it, so `settings.find("form")` does not compile.
class OptionName {
 public:
  consteval OptionName(const char* name) : text_(name) {
    if (std::ranges::count(option_table, text_, &Option::name) == 0 &&
        std::ranges::count(file_key_table, text_, &FileKey::name) == 0)
      throw std::invalid_argument("option_table.hpp has no such name");
  }
  constexpr OptionName(const Option& option) : text_(option.name) {}
  constexpr OptionName(const FileKey& key) : text_(key.name) {}

  [[nodiscard]] constexpr std::string_view text() const { return text_; }
  /// `address` for `factory.address`.
  [[nodiscard]] constexpr std::string_view member() const { return text_.substr(text_.find('.') + 1); }

  bool operator==(const OptionName&) const = default;
  bool operator<(const OptionName& other) const { return text_ < other.text_; }

 private:
  std::string_view text_;
};

using OptionNames = std::initializer_list<OptionName>;

/// The name of an option that has a default. Any other name does not compile.
class DefaultedOption {
 public:
  consteval DefaultedOption(const char* name)
      : option_(std::ranges::find(option_table, std::string_view(name), &Option::name)) {
    if (option_ == option_table.end() || option_->default_value.empty())
      throw std::invalid_argument("option_table.hpp has no such option with a default");
  }

  [[nodiscard]] constexpr const Option& option() const { return *option_; }

 private:
  const Option* option_;
};

/// The name of an option whose type is `number`. Any other name does not compile.
class NumberOption {
 public:
  consteval NumberOption(const char* name)
      : option_(std::ranges::find(option_table, std::string_view(name), &Option::name)) {
    if (option_ == option_table.end() || option_->type != Option::Type::number)
      throw std::invalid_argument("option_table.hpp has no such number");
  }

  [[nodiscard]] constexpr const Option& option() const { return *option_; }

 private:
  const Option* option_;
};

}  // namespace ethidx::config
