#include "ethidx/signatures/cache.hpp"

#include <unordered_set>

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
// Answers that come together share a commit.
constexpr auto wait_for_next_answer = 3ms;
constexpr auto patience_with_others = lookup_time / 2;
constexpr auto batch_patience = 500ms;
// A mirror that answers this fast is soon through, whereas decoding the rows later rewrites them.
// It allows for a busy processor.
constexpr auto quick_answer = 200ms;
constexpr auto most_patience_while_quick = 5s;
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
  std::unordered_set<Hash32, BytesHash> unnamed;
  for (const Log& log : logs) {
    if (log.body.topic_count > 0) unnamed.insert(log.body.topic_slots[0]);
  }
  load({unnamed.begin(), unnamed.end()});
  unnamed.clear();
  for (const Log& log : logs) {
    if (log.body.topic_count > 0 && !catalog_.names(log.body)) unnamed.insert(log.body.topic_slots[0]);
  }

  std::unique_lock lock(mutex_);
  if (store_failure_) std::rethrow_exception(store_failure_);
  for (const Hash32& topic : unnamed) enqueue(topic);
  // Each topic is waited for only while it is new, so a slow service costs little.
  for (const Hash32& topic : unnamed) {
    const auto pending = pending_.find(topic);
    if (urgent || pending == pending_.end()) continue;
    const auto is_over = [&] { return failures_ > 0 || !pending_.contains(topic); };
    const Instant usual_end = pending->second;
    for (Instant end = usual_end; !changed_.wait_until(lock, stop, end, is_over) && !stop.stop_requested();) {
      if (url_ == public_fourbyte_url) break;
      end = std::min(settled_at_ + quick_answer, usual_end + most_patience_while_quick);
      if (end <= Clock::now()) break;
    }
  }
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
  if (url_ == public_fourbyte_url && pending_.size() * public_spacing > closing_patience) {
    log::info("looking up {}; after Ctrl-C the next run does that",
              counted(static_cast<int64_t>(pending_.size()), "signature"));
  }
  for (size_t before = SIZE_MAX; !pending_.empty() && pending_.size() < before;) {
    before = pending_.size();
    changed_.wait_for(lock, stop, closing_patience, [&] {
      return pending_.size() < before || failures_ >= closing_failures || store_failure_;
    });
  }
  if (store_failure_) std::rethrow_exception(store_failure_);
  return pending_.size();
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
  if (!url_ || states_[topic] != State::not_stored || !may_be_signature(topic) ||
      pending_.size() >= most_pending)
    return;
  states_[topic] = State::pending;
  queue_.push_back(topic);
  pending_[topic] = Clock::now() + batch_patience;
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

std::vector<Hash32> SignatureCache::ours_to_ask(std::vector<Hash32> topics, Awaited& awaited) {
  if (topics.empty()) return topics;
  const std::vector<Hash32> ours = store_.begin_lookups(topics);
  for (const StoredSignature& stored : store_.find(topics)) {
    catalog_.add_signature(stored);
    if (std::ranges::count(ours, stored.topic) > 0) store_.end_lookups({stored.topic});
    std::erase(topics, stored.topic);
    awaited.erase(stored.topic);
    settle(stored.topic);
  }
  // The other process may be frozen.
  std::erase_if(topics, [&](const Hash32& topic) {
    return std::ranges::count(ours, topic) == 0 &&
           Clock::now() - awaited.try_emplace(topic, Clock::now()).first->second < patience_with_others;
  });
  for (const Hash32& topic : topics) awaited.erase(topic);
  return topics;
}

void SignatureCache::look_up(const std::stop_token& stop) {
  net::HttpClient http;
  std::map<size_t, Hash32> asked;
  Awaited awaited;
  size_t tickets = 0;
  while (!stop.stop_requested()) {
    std::vector<Hash32> due;
    for (const auto& [topic, since] : awaited) due.push_back(topic);
    while (asked.size() + due.size() < most_in_flight) {
      const std::optional<Hash32> topic = take_due(asked.empty() && due.empty(), stop);
      if (!topic) break;
      due.push_back(*topic);
    }
    for (const Hash32& topic : ours_to_ask(std::move(due), awaited)) {
      asked[++tickets] = topic;
      http.start(tickets, lookup_request(*url_, topic));
    }
    std::map<Hash32, Lookup> lookups;
    for (auto reply = http.next(poll_interval); reply;
         reply = http.next(asked.empty() ? 0ms : wait_for_next_answer)) {
      const Hash32 topic = asked.extract(reply->ticket).mapped();
      lookups.emplace(topic, read_lookup(*reply, topic));
    }
    if (!lookups.empty()) take_answers(lookups);
  }
}

void SignatureCache::take_answers(const std::map<Hash32, Lookup>& lookups) {
  using enum Lookup::Outcome;
  std::vector<Hash32> topics;
  std::vector<StoredSignature> answers;
  for (const auto& [topic, lookup] : lookups) {
    topics.push_back(topic);
    if (lookup.outcome == wrong) {
      log::warning("4byte gave a wrong signature for {}; ignoring it", to_hex(topic));
    } else if (lookup.outcome != outage) {
      answers.push_back({topic, lookup.outcome == found ? std::optional(lookup.text) : std::nullopt});
    }
  }
  if (!answers.empty()) store_.remember_lookups(answers);
  for (const StoredSignature& answer : answers) catalog_.add_signature(answer);
  for (const auto& [topic, lookup] : lookups)
    lookup.outcome == outage ? note_outage(topic, lookup.text) : settle(topic);
  store_.end_lookups(topics);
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
  pending_.erase(topic);
  settled_at_ = Clock::now();
  failures_ = 0;
  changed_.notify_all();
}

}  // namespace ethidx::signatures
