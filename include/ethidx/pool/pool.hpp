#pragma once

#include <condition_variable>

#include <list>
#include "ethidx/pool/choice.hpp"

namespace ethidx::pool {

class Pool;

/// A worker's hold on one slot of an endpoint.
class Lease final : public Contact {
 public:
  Lease(Pool& pool, Terms terms, const Offer& offer, std::function<bool(Duration)> should_cancel)
      : Contact(std::move(terms), std::move(should_cancel)), pool_(pool), offer_(offer) {}
  ~Lease() override;
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  [[nodiscard]] const Offer& offer() const { return offer_; }
  /// The replies to leases move the endpoint's window.
  void answered(const Served& served) override;
  /// For a request that failed, which may be from too many at once.
  void shrink_window() { shared_traffic().lock()->window.refused(); }

 private:
  Pool& pool_;
  Offer offer_;
};

struct Probe {
  std::unique_ptr<Contact> contact;
  std::optional<BlockRange> examine;
  std::optional<Position> position;  ///< If it was asked for a moment ago.
};

/// The endpoints of one chain. It decides who is asked what, and does no I/O itself.
class Pool {
 public:
  /// Adds, changes and switches off endpoints. What is known of those that stay is kept.
  void configure(const std::vector<StoredEndpoint>& endpoints);
  /// Endpoints are examined for these blocks before they get tasks. Blocks that end at `max_block` say that
  /// the head is followed from now on: its follower then reports the endpoints' heads.
  void set_blocks(BlockRange blocks);

  /// Waits for a slot. Throws Cancelled if stopped.
  std::variant<std::unique_ptr<Lease>, Hopeless> acquire(const Need& need, const std::stop_token& stop);

  /// Endpoints that are up and have `block`, the quickest first, for single questions that take no slot.
  /// If there is none, it waits for those that are just being probed.
  std::vector<std::unique_ptr<Contact>> contacts(BlockNumber block, std::optional<RpcId> except,
                                                 Duration patience, const std::stop_token& stop);

  /// The same for one endpoint, whatever blocks it has. Null unless it is up.
  std::unique_ptr<Contact> contact(RpcId id, Duration patience, const std::stop_token& stop);

  /// The same for one that may be in quarantine, whose receipts can still be proved.
  std::unique_ptr<Contact> contact_with_liar(RpcId id, Duration patience, const std::stop_token& stop);

  /// Marks them as being probed.
  std::vector<Probe> take_due_probes(size_t most, const std::stop_token& stop);

  /// Applies a verdict to one endpoint, if the pool has it, and logs a change of standing.
  void judge(RpcId id, const std::function<void(Health&)>& verdict);
  /// Counts the blocks as served by it, and as proved at the level of the offer.
  void succeeded(const Offer& done);
  /// Quarantines those that failed to prove one of the blocks, which this one has now proved.
  void note_proved(RpcId prover_id, Verification level, BlockRange blocks);
  /// For a proof that failed, on a chain whose earlier blocks pass it. Unless another endpoint has failed it
  /// too, the block is not taken from this one at a weaker level.
  void note_mismatch(RpcId id, const Refusal& refusal);
  /// The database now counts that many lies of it.
  void note_saved_lies(RpcId id, int64_t lies);
  void note_overtaken(const Lease& lease);

  [[nodiscard]] std::vector<Endpoint> snapshot() const;
  /// The count of its lies under which it is trusted. Below zero while it is quarantined.
  [[nodiscard]] int64_t trusted_at(RpcId id) const;
  [[nodiscard]] bool is_quarantined(RpcId id) const;
  [[nodiscard]] bool has_unreported_lie() const;
  /// To all its endpoints, by this process.
  [[nodiscard]] CallCounts calls_made() const;
  /// Waits for any change.
  void wait(Duration patience, const std::stop_token& stop);
  std::vector<EndpointReport> take_reports();

  /// From now on it leases only the slots that `take_shares` has lately given it.
  void share_with_others();
  /// To be stored where the other processes read them.
  std::vector<Claim> claims();
  /// `claims` are those of every process, read after its own were stored. Returns whether to claim anew at
  /// once.
  bool take_shares(std::span<const StoredClaim> claims, Instant read_at);

 private:
  friend class Lease;

  Endpoint& find(RpcId id);
  void apply(Endpoint& endpoint, const std::function<void(Health&)>& verdict);
  void announce();
  void expire_shares();
  void count_waiter(const Wait& wait, int step);
  void wait(std::unique_lock<std::mutex>& lock, Duration patience, const std::stop_token& stop);
  [[nodiscard]] bool is_followed() const { return blocks_ && blocks_->to == max_block; }
  std::variant<Offer, Hopeless> await_choice(std::unique_lock<std::mutex>& lock, Need need,
                                             const std::stop_token& stop);
  [[nodiscard]] bool probe_is_due(const Endpoint& endpoint, Instant now) const;
  [[nodiscard]] bool lease_should_end(const Offer& offer, const Need& need, Duration silence) const;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  uint64_t version_ = 0;
  std::vector<Endpoint> endpoints_;
  std::optional<BlockRange> blocks_;
  std::list<Need> urgent_needs_;  ///< Those that wait.
  Instant head_served_at_ = Instant::min();
  Instant shared_since_;
  Instant shares_until_ = Instant::max();
};

EndpointState state_of(const Endpoint& endpoint, Instant now);
/// Its label, and why it is not making progress.
std::string describe(const Endpoint& endpoint, Instant now);

}  // namespace ethidx::pool
