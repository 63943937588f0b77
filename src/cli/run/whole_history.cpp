#include "whole_history.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/projection/erc20.hpp"
#include "ethidx/query/lookups.hpp"
#include "ethidx/store/catalog/streams.hpp"

namespace ethidx::cli {
namespace {

constexpr std::string_view accept_it = "accept that with --partial, or `partial = true`";

bool factory_starts_by(pg::Connection& db, const Stream& stream, BlockNumber block) {
  return stream.factory_id && query::factory_starts_from(db, *stream.factory_id, block);
}

}  // namespace

void require_whole_history(pg::Session& session, endpoints::ChainView& view,
                           const projection::Definition& definition) {
  for (const auto& entry : definition.first_blocks) {
    const BlockNumber first = entry.second;
    const Stream stream =
        session.run([&](pg::Connection& db) { return store::load_stream(db, entry.first); });
    if (!projection::takes_transfers(stream.filter)) continue;
    const std::string subject = fmt::format("the projection {}: the stream {}", definition.name, stream.name);
    if (!stream.filter.topics[1].empty() || !stream.filter.topics[2].empty())
      throw UsageError("{} leaves out some transfers, so balances would be partial; {}", subject, accept_it);
    if (first == 0 || session.run([&](pg::Connection& db) { return factory_starts_by(db, stream, first); }))
      continue;
    const auto older = stream.filter.addresses.empty()
                           ? std::nullopt
                           : view.contracts_among(stream.filter.addresses.values(), first - 1);
    if (!older) {
      log::warning("{} starts at block {}, and {}; if one is, its balances are only the changes since then",
                   subject, first,
                   stream.filter.addresses.empty() ? "any of its tokens may be older"
                                                   : "no endpoint can tell whether a token is older");
    } else if (!older->empty()) {
      throw UsageError(
          "{} starts at block {}, after {} was deployed, so balances would be only the changes since then; "
          "start at its deployment, or {}",
          subject, first, to_hex(*older->begin()), accept_it);
    }
  }
}

}  // namespace ethidx::cli
