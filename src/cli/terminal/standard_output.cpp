#include "standard_output.hpp"

#include <poll.h>
#include <unistd.h>

#include <climits>
#include <system_error>

#include "ethidx/base/errors.hpp"

namespace ethidx::cli {
namespace {

constexpr int poll_ms = 20;

/// An error or a hang-up is reported whatever `events` asks for.
short await(short events) {
  pollfd output{.fd = STDOUT_FILENO, .events = events};
  return poll(&output, 1, poll_ms) > 0 ? output.revents : short{0};
}

}  // namespace

StandardOutput::StandardOutput(const std::stop_token& stop)
    : watcher_([source = source_, stop](const std::stop_token& done) {
        while (!done.stop_requested() && !stop.stop_requested() && (await(0) & (POLLERR | POLLHUP)) == 0) {
        }
        source.request_stop();
      }) {}

// A pipe that has room takes PIPE_BUF bytes without blocking, so a reader that stalls cannot hold off a
// signal.
void StandardOutput::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (source_.stop_requested()) throw Cancelled();
    if (await(POLLOUT) == 0) continue;
    const ssize_t written = ::write(STDOUT_FILENO, bytes.data(), std::min<size_t>(bytes.size(), PIPE_BUF));
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EPIPE || errno == ECONNRESET) {
      source_.request_stop();
    } else if (errno != EAGAIN && errno != EINTR) {
      throw Error("cannot write to standard output: {}; what was written is incomplete",
                  std::generic_category().message(errno));
    }
  }
}

}  // namespace ethidx::cli
