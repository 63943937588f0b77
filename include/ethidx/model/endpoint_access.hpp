#pragma once

#include "ethidx/model/endpoint.hpp"
#include "ethidx/model/refusal.hpp"

namespace ethidx {

/// Which methods and forms of request an endpoint takes.
struct Abilities {
  bool logs = true;
  bool logs_without_address = true;
  bool logs_by_hash = true;
  bool receipts = true;
};

/// A chain source's way to one endpoint: where to send, how much it may ask, and where to report.
class EndpointAccess {
 public:
  virtual ~EndpointAccess() = default;

  [[nodiscard]] virtual const EndpointConfig& config() const = 0;
  [[nodiscard]] virtual Abilities abilities() const = 0;
  /// The limits to keep now. Now and then one is wider than what is known to work, to find out.
  [[nodiscard]] virtual Limits limits() const = 0;
  /// The most logs that it has put in one reply.
  [[nodiscard]] virtual int64_t largest_reply() const = 0;
  /// True if it or this task has just failed, which makes an unexplained error more likely a limit.
  [[nodiscard]] virtual bool failing() const = 0;

  /// Zero if that many calls may go out now, which counts them; otherwise how long to wait.
  virtual Duration take_turn(int64_t calls) = 0;
  /// Whether a wait for a turn is longer, by more than `patience`, than the endpoint's rate explains.
  [[nodiscard]] bool is_long_pause(Duration wait, int64_t calls, Duration patience) const {
    const std::optional<double> rate = limits().calls_per_second;
    return wait > patience + (rate ? from_seconds(static_cast<double>(calls) / *rate) : 0s);
  }
  /// True once the work should be dropped.
  [[nodiscard]] virtual bool cancelled() const = 0;

  /// A request of that many calls was served.
  virtual void answered(int64_t calls, Duration latency) = 0;
  virtual void served_logs(int64_t blocks, int64_t logs) = 0;
  /// Teaches a limit. `asked` is the size of the request, in the unit of the refusal's kind.
  virtual void met_limit(const Refusal& refusal, int64_t asked) = 0;
};

}  // namespace ethidx
