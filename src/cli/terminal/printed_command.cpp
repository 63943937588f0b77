#include "printed_command.hpp"

namespace ethidx::cli {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("/._-").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string database_flags(const Invocation& invocation) {
  std::string flags;
  for (const OptionName name : OptionNames{"config", "data-dir", "schema"}) {
    if (invocation.line.flags.contains(name))
      flags += fmt::format(" --{} {}", name.text(), shell_word(invocation.settings.find(name).value().text));
  }
  return flags;
}

}  // namespace ethidx::cli
