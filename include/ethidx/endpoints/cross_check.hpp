#pragma once

#include "ethidx/endpoints/receipt_prover.hpp"

namespace ethidx::endpoints {

/// An answer, and the endpoints on whose word it rests.
struct Testimony {
  std::vector<RpcId> givers;  ///< None if no endpoint could answer for the blocks.
  BlockRange blocks;
  Fetched fetched;
};

/// Compares one endpoint's answers with another's, and settles their differences. It serves one thread.
class CrossCheck {
 public:
  /// Makes the request for the endpoint that was leased, for the blocks of its offer or the first of them.
  using RequestFor = std::function<FetchRequest(const pool::Lease&)>;

  struct Outcome {
    RangeSet confirmed;  ///< The answer is now the one that two endpoints give, or that receipts prove.
    RangeSet disputed;   ///< Endpoints differ, and nothing settles it.
  };

  CrossCheck(Inquiry inquiry, const Chain& chain) : inquiry_(std::move(inquiry)), chain_(chain) {}

  /// Has another endpoint repeat `request`, to which `first` is the answer, and mends that where it is wrong.
  /// Throws Refused if its giver turns out to be a liar, or on a fork that does not prevail.
  Outcome confirm(const FetchRequest& request, Testimony& first);

  /// Asks an endpoint other than `excluded` for the first of `blocks`. One that would need a hundred times as
  /// many searches as `width` allows is not asked.
  Testimony second_opinion(BlockRange blocks, const FetchRequest& kind, std::vector<RpcId> excluded,
                           int64_t width, const RequestFor& request_for);

  /// Settles the blocks in which the two differ, mends `first`, and blames the loser. Those that are neither
  /// confirmed nor disputed were given up, because one of the two is discredited. Throws as `confirm` does
  /// for a fork.
  Outcome settle(const FetchRequest& request, Testimony& first, const Testimony& second, RangeSet differing);

 private:
  [[nodiscard]] bool is_quarantined(const Testimony& testimony) const;
  bool are_on_one_fork(const FetchRequest& request, const Testimony& first, const Testimony& second,
                       const RangeSet& differing);
  bool settle_by_proof(const FetchRequest& request, Testimony& first, const Testimony& second,
                       const Proofs& proofs, BlockNumber block);
  RangeSet settle_by_third(const FetchRequest& request, Testimony& first, const Testimony& second,
                           const RangeSet& blocks);

  Inquiry inquiry_;
  const Chain& chain_;
};

/// Why the answer is a lie in that block, given the proof, if it is one.
std::optional<std::string> lie_in(const Chain& chain, const Fetched& answer, const Fetched& proved,
                                  BlockNumber block, bool is_final);

}  // namespace ethidx::endpoints
