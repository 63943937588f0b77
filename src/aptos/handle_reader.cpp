#include "handle_reader.hpp"

#include <fmt/core.h>

#include "ethidx/aptos/names.hpp"
#include "ethidx/base/text.hpp"
#include "scan.hpp"

namespace ethidx::aptos {
namespace {

// A 500 may be a passing fault, and a 410 may come from another node behind a load balancer. Taking either
// for this node's pruning would skip events.
constexpr int confirmations_of_edge = 4;

std::string path_of(std::string_view route, const Handle& handle) {
  std::string path = fmt::format("/accounts/{}/{}/", handle.account, route);
  for (const char letter : handle.resource) {
    const bool is_plain = std::string_view("<>, ").find(letter) == std::string_view::npos;
    path += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<int>(letter));
  }
  return path;
}

std::variant<HandleState, std::string> state_in(const Reply& reply, const Handle& handle) {
  if (reply.error_code() == "resource_not_found" || reply.error_code() == "account_not_found") {
    return fmt::format("the account {} holds no {}; the holder may differ from the module's address",
                       handle.account, handle.resource);
  }
  simdjson::dom::object fields;
  if (member(reply.json(), "data").get(fields) != simdjson::SUCCESS) refuse_malformed("data");
  std::vector<std::string> others;
  for (const auto [name, value] : fields) {
    Json id;
    if (value["guid"]["id"].get(id) != simdjson::SUCCESS || !is_identifier(name)) continue;
    if (name == handle.field)
      return HandleState{{address_at(id, "addr"), number_at(id, "creation_num")},
                         position_at(value, "counter")};
    others.emplace_back(name);
  }
  const auto nearest = nearest_word(handle.field, others);
  return fmt::format("{} has no event handle '{}'; {}", handle.resource, handle.field,
                     nearest          ? fmt::format("did you mean {}?", *nearest)
                     : others.empty() ? "it has none at all"
                                      : "it has " + printable(join(others, ", "), 1000));
}

}  // namespace

HandleReader::HandleReader(RestClient& client, EndpointAccess& endpoint, ChainId chain_id,
                           const Handle& handle, BlockNumber version)
    : client_(client), endpoint_(endpoint), chain_id_(chain_id), handle_(handle), reach_(version) {
  const Reply reply = client.get(endpoint, path_of("resource", handle));
  const auto found = state_in(reply, handle);
  if (const auto* why = std::get_if<std::string>(&found)) throw Refused(RefusalKind::method, *why);
  require_reach(reply.ledger(), chain_id, version);
  if (std::get<HandleState>(found).id != handle.id)
    throw Refused(RefusalKind::method,
                  fmt::format("{} now holds another handle; start ethidx again", handle.field));
  counter_ = std::get<HandleState>(found).counter;
  oldest_ = reply.ledger().oldest;
  reach_ = reply.ledger().version;
}

HandleReader::Page HandleReader::try_page(int64_t start, int64_t limit) {
  const Reply reply = client_.get(
      endpoint_,
      fmt::format("{}/{}?start={}&limit={}", path_of("events", handle_), handle_.field, start, limit));
  const std::optional<Refusal>& refusal = reply.refusal();
  if (refusal && (refusal->kind == RefusalKind::pruned || reply.error_code() == "internal_error"))
    return {.refusal = refusal};
  Page page;
  for (const Json event : list_in(reply.json())) {
    const Listed listed{position_at(event, "sequence_number"), position_at(event, "version")};
    const auto count = static_cast<int64_t>(page.events.size());
    if (count == limit) break;
    if (listed.sequence_number != start + count || handle_of(event) != handle_.id ||
        (count > 0 && listed.version < page.events.back().version)) {
      throw Refused(RefusalKind::wrong, fmt::format("it gave another event in place of number {} of {}",
                                                    start + count, handle_.field));
    }
    page.events.push_back(listed);
  }
  // Behind a load balancer, an empty page may come from a node that is behind the one that gave the counter.
  require_reach(reply.ledger(), chain_id_, page.events.empty() ? reach_ : 0);
  oldest_ = std::max(oldest_, reply.ledger().oldest);
  return page;
}

std::vector<Listed> HandleReader::page(int64_t start) {
  Page read = try_page(start, std::min(page_size, counter_ - start));
  if (!read.events.empty()) return std::move(read.events);
  throw Refused(RefusalKind::passing,
                fmt::format("it does not give event {} of {}, whose counter is {}{}", start, handle_.field,
                            counter_, read.refusal ? ": " + read.refusal->message : ""));
}

HandleReader::Start HandleReader::find(BlockNumber version, int64_t floor) {
  Start start{std::max(floor, counter_)};
  std::optional<Refusal> edge;  // The answer for the event before `low`, if it lacks that.
  for (int64_t low = floor, probe = low; low < start.sequence_number;) {
    const Page read = try_page(probe, std::min(page_size, start.sequence_number - probe));
    const auto wanted =
        std::ranges::lower_bound(read.events, std::max(version, oldest_), {}, &Listed::version);
    if (read.refusal) {
      low = probe + 1;
      start.follows_pruned = true;
      edge = read.refusal;
    } else if (read.events.empty()) {
      // It means that every event from there on is pruned, which the earlier pages must not have denied.
      if (probe > floor) throw Refused(RefusalKind::passing, "it lists the handle's events only in part");
      low = counter_;
      edge = {RefusalKind::pruned, "it gave an empty page"};
      start.follows_pruned = true;
    } else if (wanted != read.events.begin()) {
      low = std::prev(wanted)->sequence_number + 1;
      start.follows_pruned = std::prev(wanted)->version >= version;
      edge.reset();
    }
    if (wanted != read.events.end()) {
      start.sequence_number = wanted->sequence_number;
      start.page.assign(wanted, read.events.end());
    }
    const int64_t unknown = start.sequence_number - low;
    probe = low + (unknown <= page_size && !edge ? 0 : unknown / 2);
  }
  if (edge) confirm_edge(start.sequence_number, *edge);
  if (start.follows_pruned && oldest_ == 0) {
    throw Refused(RefusalKind::passing, fmt::format("it has pruned nothing, yet lacks event {} of {}",
                                                    start.sequence_number - 1, handle_.field));
  }
  return start;
}

// Pruning refuses an event every time, and with a 500 only while a later one is served.
void HandleReader::confirm_edge(int64_t first_held, const Refusal& refusal) {
  const bool holds_any = first_held < counter_;
  if (!holds_any && refusal.kind != RefusalKind::pruned)
    throw Refused(RefusalKind::method, refusal.message + "; its event index may be off");
  const auto is_refused = [&](int64_t number) { return try_page(number, 1).events.empty(); };
  for (int round = 0; round < confirmations_of_edge; ++round) {
    // Three requests a round, so that a balancer which alternates shows both its nodes.
    for (const int64_t number : {first_held - 1, first_held - 1, holds_any ? first_held : first_held - 1}) {
      if (is_refused(number) != (number < first_held)) throw Refused(RefusalKind::passing, refusal.message);
    }
  }
  // A 410 has no headers, so nothing may yet have told how much the node that sent it has pruned.
  if (!holds_any) oldest_ = std::max(oldest_, client_.ledger(endpoint_).oldest);
}

std::variant<HandleState, std::string> look_up(EndpointAccess& endpoint, const Handle& handle) {
  RestClient client;
  return state_in(client.get(endpoint, path_of("resource", handle)), handle);
}

int64_t earliest_event(EndpointAccess& endpoint, ChainId chain_id, const Handle& handle) {
  RestClient client;
  return HandleReader(client, endpoint, chain_id, handle, 0).find(0, 0).sequence_number;
}

std::optional<BlockNumber> version_of(EndpointAccess& endpoint, ChainId chain_id, const Handle& handle,
                                      int64_t sequence_number) {
  RestClient client;
  const HandleReader::Start start =
      HandleReader(client, endpoint, chain_id, handle, 0).find(0, sequence_number);
  if (start.page.empty() || start.follows_pruned) return std::nullopt;
  return start.page.front().version;
}

}  // namespace ethidx::aptos
