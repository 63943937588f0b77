#include "progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/log_subject.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::cli {
namespace {

constexpr auto rate_window = 20s;
constexpr auto longest_still = 5s;
constexpr auto longest_between_lines = 30s;
constexpr size_t widest_bar = 30;
constexpr size_t narrowest_bar = 8;

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string rate_text(double per_second) {
  return per_second < 10 ? fmt::format("{:.1f}", per_second) : with_commas(std::llround(per_second));
}

/// A line that wrapped could not be redrawn, so it is kept within the terminal's width.
std::string with_bar(const std::string& text, double share) {
  const size_t room = terminal_width() - 1;
  if (text.size() + narrowest_bar + 3 > room) return text.substr(0, room);
  const size_t width = std::min(widest_bar, room - text.size() - 3);
  return fmt::format("[{:-<{}}] {}",
                     std::string(static_cast<size_t>(share * static_cast<double>(width)), '#'), width, text);
}

}  // namespace

// Several chains cannot share one bar.
ProgressDisplay::ProgressDisplay()
    : on_terminal_(isatty(STDERR_FILENO) == 1 && log::subject().empty() && log::enabled(log::Level::info)) {}

void ProgressDisplay::clear() const {
  if (on_terminal_) log::set_footer("");
}

void ProgressDisplay::show(const sync::Progress& progress) {
  store::RunTotals now = progress.totals;
  now.blocks += progress.blocks_by_others;
  recent_.push_back(now);
  while (now.duration - recent_.front().duration > rate_window) recent_.pop_front();
  const double seconds = std::max(0.001, to_seconds(now.duration - recent_.front().duration));
  const double block_rate = static_cast<double>(now.blocks - recent_.front().blocks) / seconds;
  const double event_rate = static_cast<double>(now.events - recent_.front().events) / seconds;

  const int64_t total = now.blocks + progress.blocks_left;
  const double share = static_cast<double>(now.blocks) / static_cast<double>(std::max<int64_t>(total, 1));
  const double seconds_left = std::min(1e9, static_cast<double>(progress.blocks_left) / block_rate);
  if (recent_.size() < 2 || recent_[recent_.size() - 2].blocks != now.blocks) moved_at_ = now.duration;
  const bool is_moving = block_rate > 0 && now.duration - moved_at_ < longest_still;
  const std::string left =
      is_moving ? format_duration(from_seconds(seconds_left)) + " left" : "time left unknown";
  const auto percent = static_cast<int>(100 * share);
  Heartbeat::beat(fmt::format("{}% of {}, {}", percent, counted(total, "block"), left));
  // The events that other processes store are not known here.
  const std::string_view whose = progress.blocks_by_others > 0 ? " here" : "";
  if (on_terminal_) {
    log::set_footer(with_bar(fmt::format("{}%  {} blocks/s  {} events/s{}  {}", percent,
                                         rate_text(block_rate), rate_text(event_rate), whose, left),
                             share));
  } else if (now.duration >= next_line_) {
    next_line_ = now.duration + std::min<Duration>(now.duration, longest_between_lines);
    log::info("{}%: {} of {}, {}{}, {} blocks/s, {} events/s{}, {}", percent, with_commas(now.blocks),
              counted(total, "block"), counted(now.events, "event"), whose, rate_text(block_rate),
              rate_text(event_rate), whose, left);
  }
}

}  // namespace ethidx::cli
