#include "ethidx/pool/pool.hpp"

#include <utility>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::pool {
namespace {

using Standing = Health::Standing;

// Rests and graces end without any event.
constexpr auto recheck_interval = 50ms;
constexpr auto probe_patience = 12s;
constexpr auto between_urgent_probes = 1s;

Contact::Terms terms_for(const Endpoint& endpoint) {
  const Health& health = endpoint.health;
  return {endpoint.id,         endpoint.label,
          endpoint.config,     health.examination.value_or(Examination{}).abilities,
          health.failures > 0, endpoint.traffic};
}

std::unique_ptr<Contact> contact_to(const Endpoint& endpoint, Duration patience,
                                    const std::stop_token& stop) {
  const Duration allowed = patience + 4 * endpoint.traffic->lock()->latency.value_or(0s);
  return std::make_unique<Contact>(terms_for(endpoint), [stop, allowed](Duration silence) {
    return stop.stop_requested() || silence > allowed;
  });
}

void log_standing(const Endpoint& endpoint) {
  const Health& health = endpoint.health;
  if (health.standing == Standing::quarantined)
    log::error("{} is quarantined: {}", endpoint.label, health.reason);

  if (health.standing == Standing::set_aside)
    log::write(health.only_announces ? log::Level::debug : log::Level::warning,
               fmt::format("{} is set aside: {}", endpoint.label, health.reason));
  // One that keeps failing between good probes would fill the log.
  if (health.standing == Standing::down && health.failures <= failures_until_down) {
    log::warning("{} is resting: {}", endpoint.label, health.reason);
  }
}

Endpoint make_endpoint(const StoredEndpoint& stored, bool honour_quarantine) {
  Endpoint endpoint{.id = stored.id,
                    .traffic = std::make_shared<Guarded<Traffic>>(Traffic(stored.limits)),
                    .added_at = Clock::now(),
                    .known_lies = stored.lies};
  const auto traffic = endpoint.traffic->lock();
  traffic->daily.raise_to(stored.calls_today, std::chrono::system_clock::now());
  for (const auto& [method, count] : call_budget().take_early_calls(stored.config.url))
    traffic->count_calls(method, count);
  if (stored.quarantined_for && honour_quarantine) {
    endpoint.health.hold_in_quarantine(*stored.quarantined_for);
  }
  return endpoint;
}

}  // namespace

Lease::~Lease() {
  const std::scoped_lock lock(pool_.mutex_);
  Endpoint& endpoint = pool_.find(offer_.id);
  --endpoint.leases;
  if (offer_.urgent) --endpoint.urgent_leases;
  pool_.announce();
}

void Lease::answered(const Served& served) {
  Contact::answered(served);
  const auto traffic = shared_traffic().lock();
  if (traffic->rate.is_binding(Clock::now())) return traffic->window.held_back();
  const bool is_one_search = offer_.level == Verification::checked && !traffic->learned().range;
  traffic->window.answered(served, offer_.sharers, is_one_search);
}

void Pool::configure(const std::vector<StoredEndpoint>& endpoints) {
  // An earlier run's verdict gives way if it would leave nothing to work with.
  const bool has_others = std::ranges::any_of(endpoints, [](auto& one) {
    return one.config.active && !one.quarantined_for && one.config.takes_calls();
  });
  const std::scoped_lock lock(mutex_);
  for (Endpoint& endpoint : endpoints_) {
    if (std::ranges::find(endpoints, endpoint.id, &StoredEndpoint::id) == endpoints.end())
      endpoint.config.active = false;
  }
  for (const StoredEndpoint& stored : endpoints) {
    if (std::ranges::find(endpoints_, stored.id, &Endpoint::id) == endpoints_.end()) {
      endpoints_.push_back(make_endpoint(stored, has_others));
      if (shares_until_ != Instant::max()) endpoints_.back().share.usable = 0;
    }
    Endpoint& endpoint = find(stored.id);
    const bool shares_name =
        std::ranges::count(endpoints, stored.config.name, [](auto& one) { return one.config.name; }) > 1;
    endpoint.label = shares_name ? fmt::format("{} #{}", stored.config.name, stored.id) : stored.config.name;
    // Another process has caught it in a lie.
    if (endpoint.known_lies < stored.lies && stored.quarantined_for)
      apply(endpoint, [&](Health& health) { health.hold_in_quarantine(*stored.quarantined_for); });
    if (endpoint.known_lies <= stored.lies && endpoint.health.unreported.lies == 0)
      endpoint.health.must_prove = stored.has_lied_lately;
    endpoint.known_lies = std::max(endpoint.known_lies, stored.lies);
    const auto traffic = endpoint.traffic->lock();
    traffic->daily.raise_to(stored.calls_today + traffic->unreported_calls, std::chrono::system_clock::now());
    if (endpoint.config == stored.config) continue;
    endpoint.config = stored.config;
    traffic->rate.configure(stored.config.calls_per_second);
    traffic->daily.configure(stored.config.daily_calls);
    endpoint.health.next_probe = {};
    endpoint.health.waits_as_told = false;
  }
  announce();
}

void Pool::set_blocks(BlockRange blocks) {
  const std::scoped_lock lock(mutex_);
  if (blocks_ && blocks_->within(blocks) == blocks) return;
  if (is_followed()) blocks.to = max_block;
  for (Endpoint& endpoint : endpoints_) {
    endpoint.health.examination_due = true;
    if (!blocks_ && endpoint.is_up()) endpoint.added_at = Clock::now();
    if (!blocks_ && endpoint.config.active) log_standing(endpoint);
  }
  blocks_ = blocks;
  announce();
}

void Pool::count_waiter(const Wait& wait, int step) {
  for (const RpcId id : wait.busy) find(id).demand.waiters += step;
}

std::variant<Offer, Hopeless> Pool::await_choice(std::unique_lock<std::mutex>& lock, Need need,
                                                 const std::stop_token& stop) {
  need.leaves_a_slot = is_followed() && !need.urgent;
  const auto can_be_met = [&](const Need& other) {
    return std::holds_alternative<Offer>(choose(endpoints_, other, Clock::now()));
  };
  const auto place = need.urgent ? urgent_needs_.insert(urgent_needs_.end(), need) : urgent_needs_.end();
  std::variant<Offer, Hopeless, Wait> choice = Wait{};
  while (!stop.stop_requested()) {
    expire_shares();
    if (need.urgent || std::ranges::none_of(urgent_needs_, can_be_met))
      choice = choose(endpoints_, need, Clock::now());
    const auto* const waiting = std::get_if<Wait>(&choice);
    if (waiting == nullptr) break;
    count_waiter(*waiting, 1);
    wait(lock, recheck_interval, stop);
    count_waiter(*waiting, -1);
  }
  if (need.urgent) {
    urgent_needs_.erase(place);
    head_served_at_ = Clock::now();
    announce();
  }
  if (auto* hopeless = std::get_if<Hopeless>(&choice)) return std::move(*hopeless);
  if (const auto* offer = std::get_if<Offer>(&choice)) return *offer;
  throw Cancelled();
}

std::variant<std::unique_ptr<Lease>, Hopeless> Pool::acquire(const Need& need, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  auto choice = await_choice(lock, need, stop);
  if (auto* hopeless = std::get_if<Hopeless>(&choice)) {
    // The task dies. When it is tried again, a reply that was bad only once may be good.
    for (Endpoint& endpoint : endpoints_) endpoint.health.lift_bars(hopeless->blocks);
    return std::move(*hopeless);
  }
  const Offer offer = std::get<Offer>(choice);
  Endpoint& endpoint = find(offer.id);
  endpoint.demand.note(++endpoint.leases);
  if (offer.urgent) ++endpoint.urgent_leases;
  Contact::Terms terms = terms_for(endpoint);
  terms.failing |= !need.avoid.empty();
  return std::make_unique<Lease>(*this, std::move(terms), offer, [this, need, stop, offer](Duration silence) {
    return stop.stop_requested() || lease_should_end(offer, need, silence);
  });
}

bool Pool::lease_should_end(const Offer& offer, const Need& need, Duration silence) const {
  const std::scoped_lock lock(mutex_);
  const Endpoint& endpoint = *std::ranges::find(endpoints_, offer.id, &Endpoint::id);
  return !endpoint.config.active || endpoint.health.standing == Standing::quarantined ||
         is_too_narrow(endpoint, need) || is_overtaken(endpoints_, offer, need, silence, Clock::now());
}

std::vector<std::unique_ptr<Contact>> Pool::contacts(BlockNumber block, std::optional<RpcId> except,
                                                     Duration patience, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::multimap<Instant, const Endpoint*> by_answer_time;
  for (bool arriving = true; by_answer_time.empty() && arriving && !stop.stop_requested();) {
    const Instant now = Clock::now();
    arriving = false;
    for (const Endpoint& endpoint : endpoints_) {
      if (endpoint.id == except) continue;
      arriving |= endpoint.health.standing == Standing::unprobed && endpoint.is_arriving(now);
      if (!endpoint.is_up() || !endpoint.health.position || endpoint.health.position->head < block) continue;
      const auto traffic = endpoint.traffic->lock();
      const Instant free_at = std::max({now, traffic->rate.next_turn(), endpoint.health.resting_until});
      if (traffic->rate.next_turn() < now + patience)
        by_answer_time.emplace(free_at + traffic->latency.value_or(0s), &endpoint);
    }
    if (by_answer_time.empty() && arriving) wait(lock, recheck_interval, stop);
  }
  std::vector<std::unique_ptr<Contact>> contacts;
  contacts.reserve(by_answer_time.size());
  for (const auto& [time, endpoint] : by_answer_time)
    contacts.push_back(contact_to(*endpoint, patience, stop));
  return contacts;
}

std::unique_ptr<Contact> Pool::contact(RpcId id, Duration patience, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  return find(id).is_up() ? contact_to(find(id), patience, stop) : nullptr;
}

std::unique_ptr<Contact> Pool::contact_with_liar(RpcId id, Duration patience, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  const auto endpoint = std::ranges::find(endpoints_, id, &Endpoint::id);
  return endpoint != endpoints_.end() && endpoint->config.active ? contact_to(*endpoint, patience, stop)
                                                                 : nullptr;
}

bool Pool::probe_is_due(const Endpoint& endpoint, Instant now) const {
  const Health& health = endpoint.health;
  if (!endpoint.config.active || health.being_probed || health.standing == Standing::quarantined)
    return false;
  if (now >= health.next_probe || (endpoint.is_up() && blocks_ && health.examination_due)) return true;
  if (now - health.probed_at < between_urgent_probes || health.waits_as_told) return false;
  if (endpoint.is_up())
    return blocks_ && !is_followed() && health.position && health.position->head < blocks_->to;
  return health.standing == Standing::down && std::ranges::none_of(endpoints_, &Endpoint::is_up);
}

std::vector<Probe> Pool::take_due_probes(size_t most, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  const Instant now = Clock::now();
  std::vector<Probe> probes;
  for (Endpoint& endpoint : endpoints_) {
    if (probes.size() == most || !probe_is_due(endpoint, now)) continue;
    Health& health = endpoint.health;
    const bool examines = health.examination_due || (endpoint.is_up() && now >= health.next_probe);
    const bool just_seen = endpoint.is_up() && !health.examination && now - health.probed_at < 5s;
    health.being_probed = true;
    health.probed_at = now;
    const auto should_end = [this, stop, id = endpoint.id](Duration silence) {
      const std::scoped_lock own_lock(mutex_);
      return stop.stop_requested() || silence > probe_patience || !find(id).config.active;
    };
    probes.push_back({std::make_unique<Contact>(terms_for(endpoint), should_end),
                      examines ? blocks_ : std::nullopt,
                      just_seen && blocks_ ? health.position : std::nullopt});
  }
  return probes;
}

void Pool::judge(RpcId id, const std::function<void(Health&)>& verdict) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(endpoints_, id, &Endpoint::id) > 0) apply(find(id), verdict);
}

void Pool::apply(Endpoint& endpoint, const std::function<void(Health&)>& verdict) {
  const Standing before = endpoint.health.standing;
  verdict(endpoint.health);
  announce();
  // Until there is work, a pool that is no use at all is one error and not a line for each.
  if (blocks_ && endpoint.health.standing != before) log_standing(endpoint);
}

void Pool::succeeded(const Offer& done) {
  judge(done.id, [&](Health& health) { health.unreported.blocks += done.blocks.size(); });
  note_proved(done.id, done.level, done.blocks);
}

void Pool::note_proved(RpcId prover_id, Verification level, BlockRange blocks) {
  const std::scoped_lock lock(mutex_);
  Endpoint& prover = find(prover_id);
  prover.health.task_succeeded(level);
  for (Endpoint& other : endpoints_) {
    for (const auto& [failed_level, shortfall] : other.health.shortfalls) {
      const auto block = failed_level <= level && other.id != prover_id
                             ? shortfall.failed_proofs.first_within(blocks)
                             : std::nullopt;
      if (!block) continue;
      const std::string why = fmt::format("wrong reply: it failed the proof of block {}, which {} passed",
                                          block->from, prover.label);
      apply(other, [&](Health& health) { health.quarantine(why, Verification::bloom); });
    }
  }
}

void Pool::note_mismatch(RpcId id, const Refusal& refusal) {
  const std::scoped_lock lock(mutex_);
  const BlockNumber block = refusal.block.value();
  const Verification level = refusal.level.value();
  const auto has_failed_too = [&](const Endpoint& other) {
    const auto found = other.health.shortfalls.find(level);
    return other.id != id && other.health.standing != Standing::quarantined &&
           found != other.health.shortfalls.end() && !found->second.failed_proofs.empty() &&
           found->second.blocks.contains(block);
  };
  if (std::ranges::none_of(endpoints_, has_failed_too))
    return apply(find(id), [&](Health& health) { health.bar_block(refusal); });
  for (Endpoint& endpoint : endpoints_) endpoint.health.barred_blocks.remove(BlockRange{block, block});
  apply(find(id), [&](Health& health) { health.rule_out_level(refusal, level, block); });
}

void Pool::note_saved_lies(RpcId id, int64_t lies) {
  const std::scoped_lock lock(mutex_);
  find(id).known_lies = std::max(find(id).known_lies, lies);
}

void Pool::note_overtaken(const Lease& lease) {
  const std::scoped_lock lock(mutex_);
  Endpoint& endpoint = find(lease.id());
  if (!endpoint.is_up()) return;
  endpoint.traffic->lock()->note_latency(lease.silence());
  const Refusal late{RefusalKind::timeout,
                     "it left a request unanswered for " + format_duration(lease.silence())};
  apply(endpoint, [&](Health& health) { health.rest(late, Clock::now()); });
}

std::vector<Endpoint> Pool::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return endpoints_;
}

int64_t Pool::trusted_at(RpcId id) const {
  const std::scoped_lock lock(mutex_);
  const Endpoint& endpoint = *std::ranges::find(endpoints_, id, &Endpoint::id);
  return endpoint.health.standing == Standing::quarantined ? -1 : endpoint.known_lies;
}

bool Pool::is_quarantined(RpcId id) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(endpoints_, [id](const Endpoint& one) {
    return one.id == id && one.health.standing == Standing::quarantined;
  });
}

bool Pool::has_unreported_lie() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(endpoints_, [](const Endpoint& one) { return one.health.unreported.lies > 0; });
}

CallCounts Pool::calls_made() const {
  CallCounts all;
  for (const Endpoint& endpoint : snapshot()) {
    const auto traffic = endpoint.traffic->lock();
    for (const auto& [method, count] : traffic->calls) all[method] += count;
  }
  return all;
}

std::vector<EndpointReport> Pool::take_reports() {
  const std::scoped_lock lock(mutex_);
  std::vector<EndpointReport> reports;
  for (Endpoint& endpoint : endpoints_) {
    Health& health = endpoint.health;
    EndpointReport& report = reports.emplace_back();
    report = {.id = endpoint.id,
              .state = state_of(endpoint, Clock::now()),
              .reason = health.reason,
              .last_error = health.last_error,
              .usage = std::exchange(health.unreported, {}),
              .doubted_up_to = std::exchange(health.unreported_doubt, std::nullopt),
              .known_lies = endpoint.known_lies};
    if (health.position) report.head = health.position->head;
    if (health.examination && health.examination->earliest > 0)
      report.earliest = health.examination->earliest;
    const auto traffic = endpoint.traffic->lock();
    report.limits = traffic->learned();
    report.usage.calls = std::exchange(traffic->unreported_calls, 0);
    if (traffic->latency) report.latency_ms = 1000 * to_seconds(*traffic->latency);
  }
  return reports;
}

void Pool::wait(Duration patience, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  wait(lock, patience, stop);
}

void Pool::wait(std::unique_lock<std::mutex>& lock, Duration patience, const std::stop_token& stop) {
  changed_.wait_for(lock, stop, patience, [this, seen = version_] { return version_ != seen; });
}

Endpoint& Pool::find(RpcId id) {
  return *std::ranges::find(endpoints_, id, &Endpoint::id);
}

void Pool::announce() {
  ++version_;
  changed_.notify_all();
}

}  // namespace ethidx::pool
