#include "ethidx/signatures/cache.hpp"

#include <map>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/signatures/fourbyte.hpp"

namespace ethidx::signatures {
namespace {

// The public service asks for low concurrency, and is known to fail at 40 requests a second.
constexpr size_t most_in_flight = 4;
constexpr auto public_spacing = 50ms;

constexpr auto poll_interval = 20ms;
constexpr auto patience_with_others = lookup_time / 2;
constexpr auto batch_patience = 500ms;
constexpr auto closing_patience = lookup_time + 1s;
constexpr int closing_failures = 4;
constexpr size_t most_pending = 100'000;
constexpr size_t most_remembered = 500'000;

}  // namespace

bool may_be_signature(const Hash32& topic) {
  // One hash in 10^16 has this many zero bytes; a padded address has as many.
  return std::ranges::count(topic, 0) < 12;
}

SignatureCache::SignatureCache(abi::Catalog& catalog, SignatureStore& store,
                               std::optional<std::string> fourbyte_url)
    : catalog_(catalog), store_(store), url_(std::move(fourbyte_url)) {
  if (!url_) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      look_up(stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      store_failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

void SignatureCache::prepare(std::span<const Log> logs, const std::stop_token& stop, bool urgent) {
  std::set<Hash32> distinct;
  for (const Log& log : logs) {
    if (log.body.topic_count > 0) distinct.insert(log.body.topic_slots[0]);
  }
  load({distinct.begin(), distinct.end()});

  std::set<Hash32> unnamed;
  for (const Log& log : logs) {
    if (log.body.topic_count > 0 && !catalog_.names(log.body)) unnamed.insert(log.body.topic_slots[0]);
  }
  std::unique_lock lock(mutex_);
  if (store_failure_) std::rethrow_exception(store_failure_);
  // Only the batch that brings a topic waits for it, so a slow service costs little.
  std::erase_if(unnamed, [this](const Hash32& topic) { return states_[topic] != State::not_stored; });
  for (const Hash32& topic : unnamed) enqueue(topic);
  changed_.wait_for(lock, stop, batch_patience, [&] {
    return urgent || failures_ > 0 ||
           std::ranges::none_of(unnamed, [this](auto& topic) { return states_[topic] == State::pending; });
  });
}

void SignatureCache::request(const std::vector<Hash32>& topics) {
  load(topics);
  const std::scoped_lock lock(mutex_);
  for (const Hash32& topic : topics) enqueue(topic);
}

size_t SignatureCache::finish(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  failures_ = std::min(failures_, 1);
  next_lookup_ = Clock::now();
  changed_.notify_all();
  if (url_ == public_fourbyte_url && pending_ * public_spacing > closing_patience) {
    log::info("looking up {}; after Ctrl-C the next run does that",
              counted(static_cast<int64_t>(pending_), "signature"));
  }
  for (size_t before = SIZE_MAX; pending_ > 0 && pending_ < before;) {
    before = pending_;
    changed_.wait_for(lock, stop, closing_patience,
                      [&] { return pending_ < before || failures_ >= closing_failures || store_failure_; });
  }
  if (store_failure_) std::rethrow_exception(store_failure_);
  return pending_;
}

void SignatureCache::load(const std::vector<Hash32>& topics) {
  std::vector<Hash32> unseen;
  {
    const std::scoped_lock lock(mutex_);
    if (states_.size() > most_remembered)
      std::erase_if(states_, [](auto& one) { return one.second != State::pending; });
    std::ranges::copy_if(topics, std::back_inserter(unseen),
                         [this](auto& topic) { return !states_.contains(topic); });
  }
  if (unseen.empty()) return;
  const std::vector<StoredSignature> stored = store_.find(unseen);
  for (const StoredSignature& signature : stored) catalog_.add_signature(signature);

  const std::scoped_lock lock(mutex_);
  for (const StoredSignature& signature : stored) states_.try_emplace(signature.topic, State::settled);
  for (const Hash32& topic : unseen) states_.try_emplace(topic, State::not_stored);
}

void SignatureCache::enqueue(const Hash32& topic) {
  if (!url_ || states_[topic] != State::not_stored || !may_be_signature(topic) || pending_ >= most_pending)
    return;
  states_[topic] = State::pending;
  queue_.push_back(topic);
  ++pending_;
  changed_.notify_all();
}

std::optional<Hash32> SignatureCache::take_due(bool wait, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto is_due = [this] { return !queue_.empty() && Clock::now() >= next_lookup_; };
  while (wait && !is_due() && !stop.stop_requested()) {
    changed_.wait_until(lock, stop, Clock::now() < next_lookup_ ? next_lookup_ : Clock::now() + 1h, is_due);
  }
  if (!is_due()) return std::nullopt;
  if (url_ == public_fourbyte_url) next_lookup_ = Clock::now() + public_spacing;
  const Hash32 topic = queue_.front();
  queue_.pop_front();
  return topic;
}

bool SignatureCache::is_ours_to_ask(const Hash32& topic, Awaited& awaited) {
  const bool is_ours = store_.begin_lookup(topic);
  if (const std::vector<StoredSignature> stored = store_.find({topic}); !stored.empty()) {
    catalog_.add_signature(stored.front());
    if (is_ours) store_.end_lookup(topic);
    awaited.erase(topic);
    settle(topic);
    return false;
  }
  // The other process may be frozen.
  if (!is_ours &&
      Clock::now() - awaited.try_emplace(topic, Clock::now()).first->second < patience_with_others)
    return false;
  awaited.erase(topic);
  return true;
}

void SignatureCache::look_up(const std::stop_token& stop) {
  net::HttpClient http;
  std::map<size_t, Hash32> asked;
  Awaited awaited;
  size_t tickets = 0;
  const auto ask = [&](const Hash32& topic) {
    if (!is_ours_to_ask(topic, awaited)) return;
    asked[++tickets] = topic;
    http.start(tickets, lookup_request(*url_, topic));
  };
  while (!stop.stop_requested()) {
    for (const auto& [topic, since] : Awaited(awaited)) ask(topic);
    while (asked.size() + awaited.size() < most_in_flight) {
      const std::optional<Hash32> topic = take_due(asked.empty() && awaited.empty(), stop);
      if (!topic) break;
      ask(*topic);
    }
    for (auto reply = http.next(poll_interval); reply; reply = http.next(0ms)) {
      const Hash32 topic = asked.extract(reply->ticket).mapped();
      take_answer(topic, read_lookup(*reply, topic));
      store_.end_lookup(topic);
    }
  }
}

void SignatureCache::take_answer(const Hash32& topic, const Lookup& lookup) {
  if (lookup.outcome == Lookup::Outcome::outage) return note_outage(topic, lookup.text);
  if (lookup.outcome == Lookup::Outcome::wrong) {
    log::warning("4byte gave a wrong signature for {}; ignoring it", to_hex(topic));
  } else {
    const bool is_found = lookup.outcome == Lookup::Outcome::found;
    const StoredSignature answer{topic, is_found ? std::optional(lookup.text) : std::nullopt};
    store_.remember_lookup(answer);
    catalog_.add_signature(answer);
  }
  settle(topic);
}

void SignatureCache::note_outage(const Hash32& topic, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(topic);
  // The requests that were in flight together count as one failure.
  if (Clock::now() + public_spacing < next_lookup_) return;
  if (failures_ == 0) {
    log::warning("4byte is not answering ({}); indexing goes on, and rows are decoded when it does",
                 printable(redact(cause, *url_)));
  }
  next_lookup_ = Clock::now() + backoff(100ms, failures_++, 15s);
  changed_.notify_all();
}

void SignatureCache::settle(const Hash32& topic) {
  const std::scoped_lock lock(mutex_);
  states_[topic] = State::settled;
  --pending_;
  failures_ = 0;
  changed_.notify_all();
}

}  // namespace ethidx::signatures
