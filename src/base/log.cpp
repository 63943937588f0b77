#include "ethidx/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/guarded.hpp"
#include "ethidx/base/log_subject.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::log {
namespace {

constexpr size_t file_bytes = 10 << 20;
constexpr size_t older_files = 3;
constexpr const char* erase_line = "\r\033[K";

/// Every child of a service inherits the variable, wherever its stderr goes, so it names the stream.
bool stderr_is_journal() {
  const char* const stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

/// The journal adds the time, and reads a syslog priority from the start of each line.
class JournalFormatter : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& out) override {
    constexpr std::string_view priorities = "7764322";
    for (const std::string_view line : split({message.payload.data(), message.payload.size()}, '\n'))
      fmt::format_to(std::back_inserter(out), "<{}>{}\n", priorities.at(message.level), line);
  }

  [[nodiscard]] std::unique_ptr<formatter> clone() const override {
    return std::make_unique<JournalFormatter>();
  }
};

struct Output {
  Output() {
    auto console = std::make_shared<spdlog::sinks::stderr_color_sink_st>();
    console->set_pattern("%H:%M:%S %^%l%$: %v");
    if (stderr_is_journal()) console->set_formatter(std::make_unique<JournalFormatter>());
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
