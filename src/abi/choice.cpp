#include "choice.hpp"

#include "ethidx/abi/decode.hpp"

namespace ethidx::abi {
namespace {

/// Higher for an ABI that names the contract, then for an event that its file still has, then in its own
/// blocks.
int rank_of(const Candidate& candidate, BlockNumber block) {
  if (!candidate.scope) return 0;
  return (candidate.scope->addresses.empty() ? 0 : 4) + (candidate.is_former ? 0 : 2) +
         (candidate.scope->blocks.contains(block) ? 1 : 0);
}

/// Whether two candidates for one log are sure to give it the same values.
bool read_alike(const Declaration& one, const Declaration& other) {
  return !one.anonymous &&
         std::ranges::equal(one.parameters, other.parameters, {}, &Parameter::indexed, &Parameter::indexed);
}

class Chooser {
 public:
  Chooser(const LogBody& log, LogPlace place, Params& params) : log_(log), place_(place), params_(params) {}

  /// The fitting candidate of the highest rank. If another of that rank reads the log differently it is only
  /// a guess: the one that the values suit better, or else the first.
  Choice best_fit(const Candidates& candidates, Decoding decoding, Fit fit) {
    Choice best;
    int best_rank = -1;
    for (const Candidate& candidate : candidates) {
      if (!candidate.applies_to(log_) || !candidate.span.contains(place_)) continue;
      const Declaration& event = candidate.declaration;
      const int rank = rank_of(candidate, place_.block);
      if (rank < best_rank || (rank == best_rank && read_alike(event, best.candidate->declaration))) continue;
      if (!decode(event, log_, fit, best.candidate == nullptr ? params_ : other_)) continue;
      if (rank > best_rank) {
        if (best.candidate != nullptr) std::swap(params_, other_);
        best = {&candidate, decoding};
        best_rank = rank;
      } else if (other_ != params_ || event.name != best.candidate->declaration.name) {
        best.decoding = Decoding::guessed;
        if (suitability_of(event, log_) >= suitability_of(best.candidate->declaration, log_)) continue;
        std::swap(params_, other_);
        best.candidate = &candidate;
      }
    }
    return best;
  }

  Choice declared_fit(const Topic& topic) {
    for (const Fit fit : {Fit::canonical, Fit::tolerant}) {
      if (const Choice own = best_fit(topic.from_abis, Decoding::abi, fit); own.candidate != nullptr)
        return own;
      if (const Choice verified = verified_fit(topic, fit); verified.candidate != nullptr) return verified;
      if (const Choice known = best_fit(topic.from_library, Decoding::known, fit); known.candidate != nullptr)
        return weighed(topic, *known.candidate);
    }
    return imported_fit(topic);
  }

  Choice anonymous_fit(const Topic& anonymous, Fit fit) {
    const Choice own = best_fit(anonymous.from_abis, Decoding::abi, fit);
    return own.candidate != nullptr ? own : verified_fit(anonymous, fit);
  }

  Choice inferred_fit(const Topic& topic, const Declaration& signature) {
    const std::optional<Inference> inference = infer_layout(signature, log_);
    if (!inference) return {};
    return layout_fit(topic, signature, inference->layout,
                      inference->only_fit ? Decoding::inferred : Decoding::guessed);
  }

 private:
  /// Where the library reads the log alike, its declaration is taken. So the rows that it has decoded need
  /// not be written again when an explorer answers.
  Choice verified_fit(const Topic& topic, Fit fit) {
    const Choice verified = best_fit(topic.verified_for(log_), Decoding::verified, fit);
    if (verified.decoding != Decoding::verified) return verified;
    const auto known = std::ranges::find_if(topic.from_library, [&](const Candidate& one) {
      return read_alike(one.declaration, verified.candidate->declaration);
    });
    if (known != topic.from_library.end()) return {&*known, Decoding::known};
    if (place_.block >= verified.candidate->known_from) return verified;
    // An earlier implementation may have indexed other parameters.
    const std::optional<Inference> inference = infer_layout(verified.candidate->declaration, log_);
    return inference && inference->only_fit ? verified : Choice{verified.candidate, Decoding::guessed};
  }

  /// Imported declarations that disagree, or that the values do not suit, are left to the ranking of layouts.
  Choice imported_fit(const Topic& topic) {
    const Choice choice = best_fit(topic.imported, Decoding::known, Fit::canonical);
    const bool stands = choice.decoding == Decoding::known &&
                        suitability_of(choice.candidate->declaration, log_) == Suitability::suits;
    return stands ? choice : Choice{};
  }

  /// Any contract may give a topic of the library another layout, and only the values can show it.
  Choice weighed(const Topic& topic, const Candidate& known) {
    const auto lookalike =
        std::ranges::find_if(topic.lookalikes, [&](const Lookalike& one) { return one.matches(log_); });
    if (lookalike != topic.lookalikes.end())
      return layout_fit(topic, known.declaration, layout_of(lookalike->declaration()), Decoding::guessed);

    const Suitability suitability = suitability_of(known.declaration, log_);
    if (suitability == Suitability::suits) return {&known, Decoding::known};
    if (const Choice imported = imported_fit(topic); imported.candidate != nullptr) return imported;
    if (suitability == Suitability::contradicted) {
      if (const Choice inferred = inferred_fit(topic, known.declaration); inferred.candidate != nullptr)
        return {inferred.candidate, Decoding::guessed};
    }
    decode(known.declaration, log_, Fit::tolerant, params_);
    return {&known, Decoding::guessed};
  }

  Choice layout_fit(const Topic& topic, const Declaration& signature, const Layout& layout,
                    Decoding decoding) {
    const Candidate* candidate = nullptr;
    {
      const auto layouts = topic.layouts.lock();
      auto found = layouts->find(layout);
      if (found == layouts->end())
        found = layouts->try_emplace(layout, with_layout(signature, layout), "signature", "").first;
      candidate = &found->second;
    }
    return decode(candidate->declaration, log_, Fit::canonical, params_) ? Choice{candidate, decoding}
                                                                         : Choice{};
  }

  const LogBody& log_;
  LogPlace place_;
  Params& params_;
  Params other_;
};

}  // namespace

const Declaration* Topic::signature_for(const LogBody& log) const {
  if (signature) return &*signature;
  const auto own = std::ranges::find_if(from_abis, [&](const Candidate& one) { return one.applies_to(log); });
  if (own != from_abis.end()) return &own->declaration;
  return verified_for(log).empty() ? nullptr : &verified_for(log).front().declaration;
}

const Candidates& Topic::verified_for(const LogBody& log) const {
  static const Candidates none;
  const auto found = verified.empty() ? verified.end() : verified.find(log.address);
  return found == verified.end() ? none : found->second;
}

Choice choose(const Topic* topic, const Topic& anonymous, const LogBody& log, LogPlace place,
              Params& params) {
  Chooser chooser(log, place, params);
  const Declaration* const signature = topic == nullptr ? nullptr : topic->signature_for(log);
  Choice choice = signature == nullptr ? Choice{} : chooser.declared_fit(*topic);
  if (choice.candidate == nullptr) choice = chooser.anonymous_fit(anonymous, Fit::canonical);
  if (choice.candidate == nullptr && signature != nullptr) choice = chooser.inferred_fit(*topic, *signature);
  // With no topic to vouch for it, a loose fit comes after every exact one.
  if (choice.candidate == nullptr) choice = chooser.anonymous_fit(anonymous, Fit::tolerant);
  return choice;
}

}  // namespace ethidx::abi
