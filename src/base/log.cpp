#include "ethidx/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <atomic>
#include <cstdio>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/guarded.hpp"
#include "ethidx/base/log_subject.hpp"

namespace ethidx::log {
namespace {

constexpr size_t file_bytes = 10 << 20;
constexpr size_t older_files = 3;
constexpr const char* erase_line = "\r\033[K";

struct Output {
  Output() {
    auto console = std::make_shared<spdlog::sinks::stderr_color_sink_st>();
    console->set_pattern("%H:%M:%S %^%l%$: %v");
    logger.sinks().push_back(std::move(console));
    logger.set_level(spdlog::level::debug);
    logger.flush_on(spdlog::level::warn);
  }

  spdlog::logger logger{"ethidx"};
  std::string footer;
};

Guarded<Output>& output() {
  static Guarded<Output> instance;
  return instance;
}

std::atomic<Level> threshold = Level::info;

}  // namespace

std::optional<Level> parse_level(std::string_view name) {
  if (name == "debug" || name == "trace") return Level::debug;
  if (name == "info") return Level::info;
  if (name == "warning" || name == "warn") return Level::warning;
  if (name == "error") return Level::error;
  return std::nullopt;
}

void configure(Level level, const std::string& file) {
  threshold = level;
  if (file.empty()) return;
  try {
    auto sink = std::make_shared<spdlog::sinks::rotating_file_sink_st>(file, file_bytes, older_files);
    sink->set_pattern("%Y-%m-%dT%H:%M:%S%z %l: %v");
    sink->set_level(spdlog::level::warn);
    output().lock()->logger.sinks().push_back(std::move(sink));
  } catch (const spdlog::spdlog_ex& failure) {
    throw UsageError("--log-file: {}; name a file that can be written", failure.what());
  }
}

void set_footer(std::string line) {
  const auto out = output().lock();
  if (line.empty() && out->footer.empty()) return;
  out->footer = std::move(line);
  std::fputs((erase_line + out->footer).c_str(), stderr);
}

std::string& subject() {
  thread_local std::string text;
  return text;
}

bool enabled(Level level) {
  return level >= threshold;
}

void write(Level level, std::string_view message) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  if (!enabled(level)) return;
  const auto out = output().lock();
  if (!out->footer.empty()) std::fputs(erase_line, stderr);
  out->logger.log(levels.at(static_cast<size_t>(level)), "{}{}{}", subject(), subject().empty() ? "" : ": ",
                  message);
  std::fputs(out->footer.c_str(), stderr);
}

}  // namespace ethidx::log
