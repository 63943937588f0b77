#pragma once

#include <random>

#include "ethidx/sync/run.hpp"
#include "plan/fetch_plan.hpp"

namespace ethidx::sync {

constexpr int64_t sample_blocks = 64;

/// Proves random stored blocks by receipts, and compares their rows. It serves one thread.
class Sampler {
 public:
  struct Result {
    int64_t drawn = 0;
    int64_t proved = 0;
    bool is_unprovable = false;      ///< An endpoint gave receipts that cannot be proved on this chain.
    std::optional<std::string> lie;  ///< Why the rows cannot be believed.
    RangeSet wrong;

    [[nodiscard]] bool is_mostly_proved() const { return 4 * proved >= 3 * drawn; }
  };

  Sampler(Run& run, pg::Session& session, std::stop_token stop)
      : run_(run), session_(session), stop_(std::move(stop)) {}

  /// Takes `size` of the jobs' `blocks`, which `source` served. With `is_liar`, that is asked for receipts
  /// even from its quarantine. Throws DeepFork.
  Result take(const JobGroup& jobs, const RangeSet& blocks, int64_t size, std::optional<RpcId> source,
              bool is_liar);

 private:
  Run& run_;
  pg::Session& session_;
  std::stop_token stop_;
  std::unique_ptr<ChainSource> source_ = run_.endpoints.make_source();
  std::mt19937_64 random_{std::random_device()()};
};

/// The stored rows of jobs that share a fetch, each once, in the form of an endpoint's answer.
Fetched stored_answer(pg::Connection& db, const JobGroup& jobs, const RangeSet& blocks);

/// After a deep fork or a reset, stored rows differ from the chain through no fault of their endpoint. This
/// throws DeepFork if that has happened. It returns true while a follower is still deciding whether it has.
bool may_have_forked_deeply(Run& run);

/// Looks into what endpoints that have lied since served on their word alone. If a sample of it is right, it
/// stands; otherwise it becomes suspect.
/// Returns whether there were any.
bool review_liars(Run& run, pg::Session& session);

/// Makes suspect all that the liar served on its word alone.
void withdraw_word_of(Run& run, pg::Session& session, const store::Liar& liar);

}  // namespace ethidx::sync
