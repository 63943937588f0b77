#include "whole_history.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/projection/tokens.hpp"
#include "ethidx/query/lookups.hpp"
#include "ethidx/store/catalog/streams.hpp"

namespace ethidx::cli {
namespace {

constexpr std::string_view accept_it = "accept that with --partial, or `partial = true`";

bool factory_starts_by(pg::Connection& db, const Stream& stream, BlockNumber block) {
  return stream.factory_id && query::factory_starts_from(db, *stream.factory_id, block);
}

/// A token that was deployed before `first`, if there is one. Throws Unanswered.
std::optional<Address> token_older_than(BlockNumber first, const SharedSet<Address>& tokens,
                                        contracts::Deployments& deployments,
                                        contracts::Deployments::Heights heights) {
  try {
    const std::vector<Address> older =
        deployments.with_code({tokens.begin(), tokens.end()}, std::min(first - 1, heights.head));
    return older.empty() ? std::nullopt : std::optional(older.front());
  } catch (const NoState&) {
    const contracts::Deployment earliest = deployments.earliest(tokens, heights);
    return earliest.block < first ? std::optional(earliest.address) : std::nullopt;
  }
}

}  // namespace

void require_whole_history(pg::Session& session, contracts::Deployments& deployments,
                           contracts::Deployments::Heights heights,
                           const projection::Definition& definition) {
  for (const auto& entry : definition.first_blocks) {
    const BlockNumber first = entry.second;
    const Stream stream =
        session.run([&](pg::Connection& db) { return store::load_stream(db, entry.first); });
    if (!projection::moves_tokens(stream.filter)) continue;
    const std::string subject = fmt::format("the projection {}: the stream {}", definition.name, stream.name);
    if (!stream.filter.topics[1].empty() || !stream.filter.topics[2].empty() ||
        !stream.filter.topics[3].empty() || !stream.filter.accounts.empty())
      throw UsageError("{} leaves out some transfers, so balances would be partial; {}", subject, accept_it);
    if (first == 0 || session.run([&](pg::Connection& db) { return factory_starts_by(db, stream, first); }))
      continue;
    const auto warn = [&](std::string_view doubt) {
      log::warning("{} starts at block {}, and {}; if one is, its balances are only the changes since then",
                   subject, first, doubt);
    };
    if (stream.filter.addresses.empty()) {
      warn("any of its tokens may be older");
      continue;
    }
    try {
      if (const std::optional<Address> older =
              token_older_than(first, stream.filter.addresses, deployments, heights)) {
        throw UsageError(
            "{} starts at block {}, after {} was deployed, so balances would be only the changes since then; "
            "start with --from deployment, or {}",
            subject, first, to_hex(*older), accept_it);
      }
    } catch (const Unanswered&) {
      warn("no endpoint can tell whether a token is older");
    }
  }
}

}  // namespace ethidx::cli
