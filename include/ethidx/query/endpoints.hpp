#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

struct EndpointStatus {
  /// What it has been seen to allow. Each is empty where no limit was met.
  struct Limits {
    std::optional<int64_t> range;
    std::optional<int64_t> results;
    std::optional<int64_t> batch;
    std::optional<int64_t> filter_size;
    std::optional<double> rate;
  };

  /// Every value of `state`.
  static constexpr std::array states{"probing",     "ready", "resting", "set aside",
                                     "quarantined", "off",   "unused"};

  int64_t id = 0;
  ChainId chain_id = 0;
  std::string name;
  std::string url;  ///< Masked after host and port.
  bool active = false;
  std::string origin;                     ///< "api", "file" or "flag".
  std::string state;                      ///< As it is now: "unused" once no process has it in its pool.
  std::optional<std::string> last_state;  ///< What the last process that used it found.
  std::optional<std::string> last_reason;
  int64_t slots = 0;
  std::optional<double> rate;
  std::optional<int64_t> daily_calls;
  std::optional<int64_t> last_block;
  std::optional<int64_t> earliest_block;
  std::optional<double> latency_ms;
  int64_t calls = 0;
  int64_t blocks = 0;
  int64_t errors = 0;
  int64_t lies = 0;
  double share = 0;  ///< Of the blocks that the chain's endpoints have served.
  int64_t workers = 0;
  std::optional<std::string> last_error;
  Limits limits;
  std::optional<std::string> quarantined_at;
  std::optional<std::string> updated_at;
  std::optional<std::string> faulty_since;  ///< While it rests, is set aside or is quarantined.
  double faulty_seconds = 0;

  [[nodiscard]] std::optional<std::string> reason() const {
    return state == last_state ? last_reason : std::nullopt;
  }
};

/// Those of one chain or of all, in the order of their ids. It reads no secret.
std::vector<EndpointStatus> read_endpoints(pg::Connection& db, std::optional<ChainId> chain);

/// How many of the chain's endpoints came through the API.
int64_t count_added_endpoints(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::query
