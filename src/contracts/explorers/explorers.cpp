#include "ethidx/contracts/explorers.hpp"

#include "ethidx/base/hex.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"
#include "replies.hpp"

namespace ethidx::contracts {
namespace {

// Sourcify states no limit, and a free key of Etherscan has three calls a second.
constexpr Duration between_sourcify_requests = 50ms;
constexpr Duration between_etherscan_requests = 350ms;
// Etherscan's reply has all the source code too.
constexpr size_t most_explorer_reply_bytes = 16 << 20;
constexpr Duration longest_wait_for_turn = 2s;
constexpr Duration time_to_end = 5s;
constexpr Duration patience_when_ending = 2s;
constexpr int tries_when_told_to_wait = 2;

}  // namespace

Explorers::Explorers(const ExplorerSettings& settings, ChainId chain_id)
    : chain_id_(chain_id), key_(settings.etherscan_key) {
  if (settings.sourcify_url) services_.push_back({true, *settings.sourcify_url});
  if (settings.etherscan_url) services_.push_back({false, *settings.etherscan_url});
}

std::optional<ExplorerContract> Explorers::look_up(const Address& address, Duration patience,
                                                   const std::stop_token& stop) {
  std::optional<ExplorerContract> unverified;
  bool all_have_answered = true;
  for (Service& service : services_) {
    std::optional<ExplorerContract> answer = ask(service, Question::abi, address, patience, stop);
    if (answer && answer->is_verified()) return answer;
    all_have_answered &= answer || service.has_refused;
    if (answer) unverified = std::move(answer);
  }
  return all_have_answered ? unverified : std::nullopt;
}

std::optional<ExplorerContract> Explorers::deployment_of(const Address& address, Duration patience,
                                                         const std::stop_token& stop) {
  for (Service& service : services_) {
    std::optional<ExplorerContract> answer = ask(service, Question::deployment, address, patience, stop);
    if (answer && (answer->deployed_in || answer->deployed_by)) return answer;
  }
  return std::nullopt;
}

Instant Explorers::ready_at() const {
  Instant ready = Instant::max();
  for (const Service& service : services_) {
    if (!service.has_refused) ready = std::min(ready, service.next_turn);
  }
  return std::max(ready, Clock::now()) < ends_at_.load() ? ready : Instant::max();
}

void Explorers::end_soon() {
  ends_at_ = std::min(ends_at_.load(), Clock::now() + time_to_end);
}

std::optional<ExplorerContract> Explorers::ask(Service& service, Question question, const Address& address,
                                               Duration patience, const std::stop_token& stop) {
  for (int tries = 0; tries < tries_when_told_to_wait && !service.has_refused; ++tries) {
    const Instant turn = std::max(service.next_turn, Clock::now());
    if (turn > Clock::now() + longest_wait_for_turn || turn >= ends_at_.load()) break;
    if (!sleep_for(turn - Clock::now(), stop)) throw Cancelled();
    service.next_turn = turn + (service.is_sourcify ? between_sourcify_requests : between_etherscan_requests);
    const net::HttpReply http = get(url_of(service, question, address), patience, stop);
    ExplorerReply reply = service.is_sourcify ? read_sourcify(http, address) : read_etherscan(http, address);
    if (reply.outcome == ExplorerReply::Outcome::answered) {
      service.failures = 0;
      reply.contract.explorer = url_host(service.url);
      return std::move(reply.contract);
    }
    note_trouble(service, reply);
    if (reply.outcome != ExplorerReply::Outcome::wait) break;
  }
  return std::nullopt;
}

std::string Explorers::url_of(const Service& service, Question question, const Address& address) const {
  if (service.is_sourcify) {
    return fmt::format("{}/v2/contract/{}/{}?fields={}",
                       service.url.substr(0, service.url.find_last_not_of('/') + 1), chain_id_,
                       to_hex(address),
                       question == Question::abi ? "abi,compilation.name,proxyResolution" : "deployment");
  }
  return fmt::format(
      "{}{}chainid={}&module=contract&action={}={}{}{}", service.url,
      service.url.find('?') == std::string::npos ? '?' : '&', chain_id_,
      question == Question::abi ? "getsourcecode&address" : "getcontractcreation&contractaddresses",
      to_hex(address), key_.empty() ? "" : "&apikey=", key_);
}

net::HttpReply Explorers::get(const std::string& url, Duration patience, const std::stop_token& stop) {
  const Instant began = Clock::now();
  http_.start(0, {.url = url, .max_reply_bytes = most_explorer_reply_bytes, .max_time = patience});
  const auto is_too_late = [&] {
    const Instant end = ends_at_;
    return end != Instant::max() && Clock::now() > std::min(end, began + patience_when_ending);
  };
  while (!stop.stop_requested() && !is_too_late()) {
    if (std::optional<net::HttpReply> reply = http_.next(50ms)) return std::move(*reply);
  }
  http_.abandon_all();
  if (stop.stop_requested()) throw Cancelled();
  return {.failure = net::HttpFailure::timeout, .error = "it had not answered when the run ended"};
}

void Explorers::note_trouble(Service& service, const ExplorerReply& reply) const {
  const bool must_wait = reply.outcome == ExplorerReply::Outcome::wait;
  service.has_refused = reply.outcome == ExplorerReply::Outcome::refused;
  service.next_turn =
      Clock::now() + std::clamp<Duration>(reply.wait.value_or(0s),
                                          backoff(must_wait ? 1s : 3s, service.failures, 10min), 1h);
  const std::string cause = printable(redact(reply.message, service.url, {"key: " + key_}, 4));
  if (service.has_refused) {
    log::warning("{} is not asked again in this run: {}", url_host(service.url), cause);
  } else if (service.failures++ == (must_wait ? 1 : 0)) {
    log::warning("{} does not answer for now ({}); indexing goes on without it", url_host(service.url),
                 cause);
  }
}

}  // namespace ethidx::contracts
