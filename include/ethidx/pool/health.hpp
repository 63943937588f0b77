#pragma once

#include <map>

#include "ethidx/model/chain_source.hpp"
#include "ethidx/model/stream.hpp"

namespace ethidx::pool {

constexpr int failures_until_down = 3;

/// What an endpoint can do and how it has behaved.
struct Health {
  enum class Standing {
    unprobed,
    up,
    down,       ///< Until it passes a probe.
    set_aside,  ///< Waiting will hardly help, so no task waits for it.
    quarantined,
  };

  /// Blocks at which it failed to give a level, though it may give a lower one.
  struct Shortfall {
    RangeSet blocks;
    RangeSet unproved;       ///< Its reply did not pass the proof, for any reason.
    RangeSet failed_proofs;  ///< Those of them for which it is a liar if another endpoint passes.
    Instant proof_failed_at;
    int in_a_row = 0;
    std::string reason;
  };

  /// Blocks for which it does not give a service.
  struct Lack {
    BlockNumber up_to = max_block;
    std::string reason;
    Instant until;  ///< It is then tried again, since a node may be set up anew.
  };

  void probe_passed(const Position& seen, const std::optional<Examination>& examined, Instant now);
  void probe_failed(const Refusal& refusal, Instant now);
  void task_succeeded(Verification level);

  /// Others are preferred for a while, and after several failures it must pass a probe.
  void rest(const Refusal& refusal, Instant now);
  void take_down(const Refusal& refusal, Instant now);
  /// It is not used until it has been examined again.
  void reexamine(const Refusal& refusal, Instant now);
  void set_aside(std::string why, Instant now);
  /// The user may have mended it, so it is examined at once, and asked again for what it lacked. Its lies
  /// and barred blocks stand.
  void try_afresh(Instant now);
  /// It is not asked for the refusal's level, or a higher one, at the refusal's block.
  void rule_out_level(const Refusal& refusal, Verification level, BlockNumber block);
  /// It is not asked for the service that the refusal names. It is no worse at anything else.
  void note_lack(const Refusal& refusal, Instant now);
  /// It failed a proof that the chain is known to pass, so it is asked for that block at no level.
  void bar_block(const Refusal& refusal);
  /// It may try those of its barred blocks again.
  void lift_bars(BlockRange blocks);
  /// For a lie that a sample has shown. It goes on serving, but only what it can prove.
  void demand_proofs(std::string why);
  void quarantine(std::string why, Verification doubted);
  /// For a lie that has been counted already.
  void hold_in_quarantine(std::string why);

  /// `fork` is the first height at which it has other blocks than those being followed.
  void saw_head(BlockNumber head, std::optional<BlockNumber> fork);

  /// The same with the fork that is known. An endpoint may return to the chain, so that is soon forgotten.
  void saw_head(BlockNumber head);
  void note_error(const Refusal& refusal);

  /// Whether it could give `level` for `block`, as far as is known.
  [[nodiscard]] bool offers(Verification level, BlockNumber block, bool has_address) const;
  /// Null unless it is known to lack the service at `block`.
  [[nodiscard]] const Lack* lack_of(Service service, BlockNumber block) const;
  /// The last block from `block` on for which `offers` and the head stay the same.
  [[nodiscard]] BlockNumber alike_until(BlockNumber block) const;
  [[nodiscard]] std::string why_not(Verification least, BlockNumber block, bool has_address) const;

  Standing standing = Standing::unprobed;
  std::string reason;
  std::optional<Position> position;
  std::optional<Examination> examination;
  bool examination_due = true;
  bool on_other_chain = false;
  bool only_announces = false;          ///< A WebSocket endpoint, which takes no calls.
  bool is_heard = false;                ///< It announces heads to a follower.
  std::optional<BlockNumber> forks_at;  ///< It counts as lacking the blocks from here on.
  Instant fork_seen_at;
  bool must_prove = false;  ///< It has lied, so a cross-checked task takes only receipts from it.
  RangeSet barred_blocks;
  std::map<Verification, Shortfall> shortfalls;
  std::map<StreamId, Shortfall> pruned_handles;  ///< Versions in which it may have had events of theirs.
  std::map<Service, Lack> lacks;
  std::set<RpcId> rivals;  ///< They gave other hashes for final blocks, and no majority settled it.

  int failures = 0;  ///< Tasks in a row.
  int failed_probes = 0;
  bool being_probed = false;
  bool waits_as_told = false;  ///< The next probe is when the endpoint said, or its quota may be back.
  Instant down_since;
  Instant resting_until;
  Instant probed_at;
  Instant next_probe;

  std::string last_error;
  EndpointReport::Usage unreported;
  std::optional<Verification> unreported_doubt;

 private:
  void count_lie(std::string why, Verification doubted);
};

}  // namespace ethidx::pool
