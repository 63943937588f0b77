#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ethidx/base/time.hpp"
#include "ethidx/model/block_range.hpp"
#include "ethidx/model/refusal.hpp"
#include "ethidx/model/verification.hpp"

namespace ethidx {

using RpcId = int64_t;

constexpr int default_slots = 24;
/// Values at one position of a filter, where the endpoint's limit is not known.
constexpr int64_t usual_filter_size = 1000;

/// An endpoint as the user gave it. `url` and `headers` are secrets.
struct EndpointConfig {
  std::string name;
  std::string url;
  std::vector<std::string> headers;  ///< Each as "Name: value".
  bool active = true;
  int slots = default_slots;
  std::optional<double> calls_per_second;
  /// Added through the API. Its URL may be that of any server, so no message may quote its replies.
  bool added = false;
  std::optional<int64_t> daily_calls;

  /// False for a WebSocket, which only announces heads.
  [[nodiscard]] bool takes_calls() const;
  bool operator==(const EndpointConfig&) const = default;
};

/// What an endpoint has been seen to allow. An empty one has not been met.
struct Limits {
  std::optional<int64_t> range;        ///< Blocks in one request for logs.
  std::optional<int64_t> results;      ///< Logs in one reply.
  std::optional<int64_t> batch;        ///< Calls in one request.
  std::optional<int64_t> filter_size;  ///< Values at one position of a filter.
  std::optional<double> calls_per_second;
};

/// An endpoint as the database holds it.
struct StoredEndpoint {
  RpcId id = 0;
  EndpointConfig config;
  Limits limits;
  std::optional<std::string> quarantined_for;
  int64_t lies = 0;
  bool has_lied_lately = false;
  int64_t calls_today = 0;  ///< Of all processes, as far as they have reported them.
};

enum class EndpointState { probing, ready, resting, set_aside, quarantined, off };

std::string_view to_string(EndpointState state);

/// What has happened to an endpoint since the last report, and how it stands.
struct EndpointReport {
  RpcId id = 0;
  EndpointState state = EndpointState::probing;
  std::string reason;
  Limits limits;
  std::optional<BlockNumber> head;
  std::optional<BlockNumber> earliest;
  std::optional<double> latency_ms;
  std::string last_error;
  struct Usage {
    int64_t calls = 0;
    int64_t errors = 0;
    int64_t blocks = 0;
    int64_t lies = 0;
    std::map<std::pair<RefusalKind, std::string>, int64_t> failures;  ///< The errors, by kind and message.
  } usage;
  /// Set after a lie: what it served at this level or below, unconfirmed, is to be fetched again.
  std::optional<Verification> doubted_up_to;
  int64_t known_lies = 0;  ///< A quarantine for a later one outlasts this report.
};

}  // namespace ethidx
