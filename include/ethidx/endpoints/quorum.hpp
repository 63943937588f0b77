#pragma once

#include "ethidx/endpoints/tally.hpp"
#include "ethidx/pool/pool.hpp"

namespace ethidx::endpoints {

/// What the endpoints say of the block at one height.
struct Vote {
  std::optional<Hash32> hash;  ///< Nothing if none can tell, or if they are tied.
  std::vector<Opinion> opinions;
  std::string failure;  ///< Of an endpoint that gave none, and may the next time.

  [[nodiscard]] bool is_tied() const { return !hash && !opinions.empty(); }
  [[nodiscard]] bool is_outvoted(RpcId id) const;
  /// "A and B disagree on the hash of block N".
  [[nodiscard]] std::string dispute(BlockNumber height) const;
};

/// Asks several endpoints for a block's hash, so that no single one decides what the chain is.
///
/// One that is outvoted on a block which it calls final is quarantined. On a newer block it has only met a
/// reorg sooner or later than the others, and is kept from serving the blocks above its finality for a while.
/// Any thread may use it.
class Quorum {
 public:
  enum class Asked { a_few, all };

  Quorum(pool::Pool& pool, const Chain& chain, SourceFactory make_source)
      : pool_(pool), chain_(chain), make_source_(std::move(make_source)) {}

  /// With `a_few`, the others are asked too unless the three quickest agree.
  [[nodiscard]] Vote vote(BlockNumber height, Asked asked, const std::stop_token& stop) const;

  /// Asks for a second opinion on a block that `giver` gave. A proof holds for any chain of headers, so only
  /// that shows them to be the real ones. Returns false if no other endpoint can say, and throws Refused if
  /// the giver's side does not win.
  bool confirm(ChainSource& source, RpcId giver, const BlockRef& block, bool is_final,
               const std::stop_token& stop) const;

  /// Throws Refused if an endpoint has contradicted `giver` on a final block, and no majority has settled it.
  /// A dispute is not won by the other side's silence.
  void require_no_rival(RpcId giver) const;

  /// Throws Refused if the vote was tied, or went against `giver`.
  void require_win(const Vote& vote, RpcId giver, BlockNumber height, bool is_final) const;

 private:
  using Contacts = std::span<const std::unique_ptr<pool::Contact>>;

  [[nodiscard]] Opinion opinion_of(RpcId id, const Hash32& hash) const;
  void ask(Vote& vote, ChainSource& source, pool::Contact& contact, BlockNumber height,
           const std::stop_token& stop) const;
  void ask_together(Vote& vote, Contacts contacts, BlockNumber height, std::stop_source& enough,
                    const std::stop_token& stop) const;
  void decide(Vote& vote, BlockNumber height) const;

  pool::Pool& pool_;
  const Chain& chain_;
  SourceFactory make_source_;
};

}  // namespace ethidx::endpoints
