#pragma once

#include <span>

#include "ethidx/model/endpoint.hpp"
#include "ethidx/model/refusal.hpp"

namespace ethidx {

/// Which methods and forms of request an endpoint takes.
struct Abilities {
  bool logs = true;
  bool logs_without_address = true;
  bool logs_by_hash = true;
  bool receipts = true;

  bool operator==(const Abilities&) const = default;
};

/// Of the calls in one request.
using Methods = std::span<const std::string_view>;
/// By method.
using CallCounts = std::map<std::string, int64_t>;

int64_t total_of(const CallCounts& counts);

/// A request that was answered.
struct Served {
  int64_t calls = 1;
  Duration latency{};
  size_t bytes = 0;    ///< Of the reply.
  int64_t blocks = 0;  ///< That its first call spans, if it says.
};

/// A chain source's way to one endpoint: where to send, how much it may ask, and where to report.
class EndpointAccess {
 public:
  virtual ~EndpointAccess() = default;

  [[nodiscard]] virtual const EndpointConfig& config() const = 0;
  [[nodiscard]] virtual Abilities abilities() const = 0;
  /// The limits to keep now. Now and then one is wider than what is known to work, to find out.
  [[nodiscard]] virtual Limits limits() const = 0;
  /// Whether a search of that many blocks is one that finds out, and so is likely to be refused.
  [[nodiscard]] virtual bool is_past_known_range(int64_t blocks) const = 0;
  /// The most logs that it has put in one reply.
  [[nodiscard]] virtual int64_t largest_reply() const = 0;
  /// True if it or this task has just failed, which makes an unexplained error more likely a limit.
  [[nodiscard]] virtual bool failing() const = 0;

  /// Zero if the calls may go out now, which counts them; otherwise how long to wait. It throws Refused once
  /// the endpoint has had its calls for the day.
  virtual Duration take_turn(Methods methods) = 0;
  /// Whether a wait for a turn is longer, by more than `patience`, than the endpoint's rate explains.
  [[nodiscard]] bool is_long_pause(Duration wait, int64_t calls, Duration patience) const {
    const std::optional<double> rate = limits().calls_per_second;
    return wait > patience + (rate ? from_seconds(static_cast<double>(calls) / *rate) : 0s);
  }
  /// True once the work should be dropped.
  [[nodiscard]] virtual bool cancelled() const = 0;

  virtual void answered(const Served& served) = 0;
  virtual void served_logs(int64_t blocks, int64_t logs) = 0;
  /// Teaches a limit. `asked` is the size of the request, in the unit of the refusal's kind.
  virtual void met_limit(const Refusal& refusal, int64_t asked) = 0;
};

}  // namespace ethidx
