#pragma once

#include <span>
#include <variant>

#include "ethidx/pool/health.hpp"
#include "ethidx/pool/share.hpp"
#include "ethidx/pool/traffic.hpp"

namespace ethidx::pool {

/// What this process's workers have asked of an endpoint since its last claim.
struct Demand {
  void note(int leases);

  int waiters = 0;
  int most_leases = 0;
  int most_wanted = 0;
};

struct Endpoint {
  RpcId id = 0;
  std::string label;
  EndpointConfig config;
  std::shared_ptr<Guarded<Traffic>> traffic;
  Health health;
  int leases = 0;
  int urgent_leases = 0;  ///< Among them.
  Instant added_at;
  Share share;
  Demand demand;
  int64_t known_lies = 0;  ///< As last read from the database.

  [[nodiscard]] bool is_up() const { return config.active && health.standing == Health::Standing::up; }
  [[nodiscard]] bool is_ready() const { return is_up() && !health.examination_due; }
  /// Its first probe is under way, and has not yet taken long.
  [[nodiscard]] bool is_arriving(Instant now) const;
};

/// What a task asks of an endpoint.
struct Need {
  BlockRange blocks;
  LevelBounds levels;
  bool has_address = false;
  std::vector<RpcId> avoid;        ///< Unless no other can serve.
  std::optional<RpcId> preferred;  ///< Among near equals, which keeps its connections in use.
  bool urgent = false;             ///< For the head: it goes first.
  bool leaves_a_slot =
      false;  ///< It takes no endpoint's last slot but its only one, so the head need not wait.
  /// Its counter vouches for pruned versions too, unless it had events there.
  std::optional<StreamId> handle;
  std::vector<RpcId> liars;     ///< They served these blocks before, and may now only prove them.
  std::vector<RpcId> excluded;  ///< They may not serve it at all.
  int64_t least_range = 0;      ///< Nor may one whose searches span fewer blocks.
  /// For a check, which can be done without: it waits for no outage, and takes no dearer level than it asks.
  bool is_optional = false;
  std::set<Service> services;  ///< The endpoint must have these.
  /// An endpoint without it is taken only if all are, since the work then takes far more calls.
  std::optional<Service> preferred_service;
};

/// What the request asks of an endpoint, whatever its level.
Need need_of(const FetchRequest& request);

/// An endpoint for the first blocks of a need.
struct Offer {
  RpcId id = 0;
  Verification level = Verification::checked;
  BlockRange blocks;
  int sharers = 1;  ///< The leases on the endpoint, with this one.
  bool urgent = false;
  bool could_prove = false;  ///< It serves `receipts` for these blocks too.
  bool lacks_preferred_service = false;
};

/// No endpoint can serve the first blocks of a need.
struct Hopeless {
  BlockRange blocks;
  std::string reasons;
};

struct Wait {
  std::vector<RpcId> busy;  ///< Those that would serve if they had a slot.
};

/// Whether the endpoint is known to take no search as wide as the need asks for.
bool is_too_narrow(const Endpoint& endpoint, const Need& need);

/// Picks the strongest level that the pool serves, and among the endpoints that serve it the least shared and
/// then the fastest.
std::variant<Offer, Hopeless, Wait> choose(std::span<const Endpoint> endpoints, const Need& need,
                                           Instant now);

/// Whether a request that the held endpoint has left unanswered for `silence` had better be made again.
bool is_overtaken(std::span<const Endpoint> endpoints, const Offer& held, const Need& need, Duration silence,
                  Instant now);

}  // namespace ethidx::pool
