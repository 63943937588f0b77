#include "ethidx/endpoints/endpoint_service.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/coordination/claims.hpp"
#include "ethidx/store/coordination/frozen_writers.hpp"

namespace ethidx::endpoints {
namespace {

constexpr auto sync_interval = 500ms;
constexpr auto touch_interval = 3s;
constexpr auto between_claims = 100ms;
constexpr auto between_claims_when_alone = 250ms;

}  // namespace

EndpointService::EndpointService(const pg::Database& database, Chain chain, EndpointLists lists,
                                 SourceFactory make_source, StopGroup& group)
    : Endpoints(std::move(chain), std::move(make_source)), lists_(std::move(lists)), database_(database) {
  pg::Session session(database, group.token());
  pool().share_with_others();
  load(session);
  keeper_ = group.spawn([this](const std::stop_token& stop) { keep(stop); });
  if (start(group)) session.run([this](pg::Connection& db) { store::record_block_time(db, this->chain()); });
}

EndpointService::~EndpointService() {
  stop_probing();
  keeper_ = {};
  try {
    const Deadline briefly(2s);
    pg::Session session(database_, briefly.token());
    save_reports(session);
  } catch (const std::exception& failure) {
    log::debug("the endpoints' last figures were not stored: {}", failure.what());
  }
}

void EndpointService::keep(const std::stop_token& stop) {
  const Heartbeat heartbeat("the upkeep of endpoints in PostgreSQL");
  pg::Session session(database_, stop);
  store::ClaimTable table(session, chain().id);
  Instant synced_at = Clock::now();
  Instant touched_at = synced_at;
  for (Duration rest = 0s; sleep_for(rest, stop);) {
    if (Clock::now() - synced_at >= sync_interval) {
      synced_at = Clock::now();
      load(session);
      save_reports(session);
      if (synced_at - touched_at >= touch_interval) {
        touched_at = synced_at;
        session.run([&](pg::Connection& db) { store::touch_endpoints(db, pooled_); });
        if (session.run([&](pg::Connection& db) { return store::evict_frozen_writers(db, chain().id); }) > 0)
          log::warning("ended the session of a frozen writer, which held up others");
      }
    }
    const Instant read_at = Clock::now();
    const std::vector<StoredClaim> claims = table.exchange(pool().claims());
    rest = std::ranges::all_of(claims, &StoredClaim::is_own) ? between_claims_when_alone : between_claims;
    if (pool().take_shares(claims, read_at)) rest = 1ms;
    Heartbeat::beat();
  }
}

void EndpointService::save_lies(const std::stop_token& stop) {
  if (!pool().has_unreported_lie()) return;
  pg::Session session(database_, stop);
  save_reports(session);
}

void EndpointService::load(pg::Session& session) {
  const std::vector<store::EndpointList> lists = lists_();
  if (!watch_.take_change() && lists == registered_) return;
  if (lists != registered_) {
    ids_ = session.transaction(
        [&](pg::Connection& db) { return store::register_endpoints(db, chain().id, lists); });
    if (!registered_.empty())
      log::info("the pool now has {}", counted(static_cast<int64_t>(ids_.size()), "endpoint"));
    registered_ = lists;
  }
  const std::vector<StoredEndpoint> endpoints =
      session.run([&](pg::Connection& db) { return store::load_endpoints(db, chain().id, ids_); });
  pool().configure(endpoints);
  pooled_.clear();
  std::ranges::transform(endpoints, std::back_inserter(pooled_), &StoredEndpoint::id);
}

void EndpointService::save_reports(pg::Session& session) {
  const std::scoped_lock lock(saving_);
  // They are kept until they are stored, so that a lie is not forgotten in an outage.
  std::ranges::move(pool().take_reports(), std::back_inserter(unsaved_));
  for (; !unsaved_.empty(); unsaved_.pop_front()) {
    const EndpointReport& report = unsaved_.front();
    const auto saved = saved_states_.find(report.id);
    const bool is_news = saved == saved_states_.end() || saved->second != report.state ||
                         report.usage.calls > 0 || report.usage.errors > 0 || report.usage.blocks > 0;
    if (!is_news) continue;
    session.run([&](pg::Connection& db) { store::save_endpoint_report(db, report); });
    saved_states_[report.id] = report.state;
    if (report.usage.lies > 0) pool().note_saved_lies(report.id, report.known_lies + report.usage.lies);
  }
}

bool may_serve(const pool::Endpoint& endpoint) {
  return endpoint.config.active && endpoint.config.takes_calls() && !endpoint.health.on_other_chain;
}

void release_if_all_are_quarantined(pool::Pool& pool) {
  std::vector<pool::Endpoint> endpoints = pool.snapshot();
  std::erase_if(endpoints, std::not_fn(may_serve));
  if (!std::ranges::all_of(endpoints, [](const auto& one) {
        return one.health.standing == pool::Health::Standing::quarantined;
      }))
    return;
  for (const pool::Endpoint& endpoint : endpoints) {
    log::warning("trying {} again, since every endpoint is quarantined", endpoint.label);
    pool.judge(endpoint.id, [](pool::Health& health) {
      health.standing = pool::Health::Standing::unprobed;
      health.next_probe = {};
    });
  }
}

std::vector<std::string> describe_endpoints(const pool::Pool& pool) {
  const std::vector<pool::Endpoint> endpoints = pool.snapshot();
  const bool any_is_active =
      std::ranges::any_of(endpoints, [](const auto& one) { return one.config.active; });
  std::vector<std::string> lines;
  for (const pool::Endpoint& endpoint : endpoints) {
    if (endpoint.config.active || !any_is_active) lines.push_back(pool::describe(endpoint, Clock::now()));
  }
  return lines;
}

}  // namespace ethidx::endpoints
