#include "live.hpp"

#include <boost/json.hpp>

#include "problem.hpp"

namespace ethidx::api {
namespace {

constexpr size_t most_live_clients = 256;
// Proxies close a reply that is silent for long.
constexpr auto longest_silence = 15s;
constexpr auto wait_for_listening = 2s;

}  // namespace

net::ServerReply LiveUpdates::subscribe() {
  std::call_once(started_, [this] {
    announcements_.emplace(database_);
    thread_ = std::jthread([this](const std::stop_token& stop) { relay(stop); });
  });
  for (const Instant end = Clock::now() + wait_for_listening; !announcements_.value().is_listening();) {
    if (Clock::now() > end || !sleep_for(10ms, stop_))
      throw Problem(database_unavailable, "PostgreSQL cannot be reached");
  }
  const auto feeds = feeds_.lock();
  std::erase_if(*feeds, [](const auto& feed) { return feed.expired(); });
  if (feeds->size() >= most_live_clients) throw Problem(busy, "{} clients are listening", most_live_clients);
  const auto feed = std::make_shared<net::Feed>();
  feeds->push_back(feed);
  return {200, {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}}, "retry: 1000\n\n", feed};
}

// Any role may send a notification, so it is written anew and cannot break out of its line.
std::string LiveUpdates::events_of(const std::vector<std::string>& payloads) const {
  std::string events;
  for (const std::string& payload : payloads) {
    boost::json::error_code ignored;
    const boost::json::value json = boost::json::parse(payload, ignored);
    const boost::json::value* const schema = json.find_pointer("/schema", ignored);
    if (schema != nullptr && schema->is_string() && schema->get_string() == database_.schema)
      events += fmt::format("data: {}\n\n", boost::json::serialize(json));
  }
  return events;
}

void LiveUpdates::relay(const std::stop_token& stop) {
  for (Instant sent_at = Clock::now(); !stop.stop_requested();) {
    const auto payloads = announcements_.value().take(1s, stop);
    std::string text = payloads ? events_of(*payloads) : "";
    if (text.empty() && Clock::now() - sent_at > longest_silence) text = ":\n\n";
    if (payloads && text.empty()) continue;
    sent_at = Clock::now();
    for (const auto& weak : feeds_.copy()) {
      const auto feed = weak.lock();
      if (feed && !stop_.stop_requested()) payloads ? feed->append(text) : feed->end();
    }
  }
}

}  // namespace ethidx::api
