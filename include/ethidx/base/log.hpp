#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>

namespace ethidx::log {

enum class Level { debug, info, warning, error };

std::optional<Level> parse_level(std::string_view name);

/// Messages go to stderr. Warnings and errors also go to `file`, rotated, unless it is empty.
void configure(Level level, const std::string& file);

/// Keeps one line, such as a progress bar, below the messages on a terminal. An empty one removes it.
void set_footer(std::string line);

bool enabled(Level level);
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(Level::debug)) write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ethidx::log
