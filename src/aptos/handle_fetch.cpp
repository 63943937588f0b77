#include "handle_fetch.hpp"

#include <fmt/core.h>

#include "handle_reader.hpp"
#include "landmarks.hpp"
#include "transaction.hpp"

namespace ethidx::aptos {
namespace {

// Each costs a request.
constexpr size_t most_transactions = 200;

/// The sequence numbers in each version.
using Listing = std::map<BlockNumber, BlockRange>;

class HandleFetch {
 public:
  HandleFetch(RestClient& client, EndpointAccess& endpoint, ChainId chain_id, const Handle& handle,
              const FetchRequest& request)
      : client_(client),
        endpoint_(endpoint),
        handle_(handle),
        request_(request),
        reader_(client, endpoint, chain_id, handle, request.blocks.to),
        landmarks_(endpoint.config().url, chain_id, handle) {}

  Fetched run() {
    const Landmark landmark = landmarks_.nearest_before(request_.blocks.from);
    const int64_t floor = std::max({request_.bookmark.next_sequence_number, landmark.next_sequence_number,
                                    handle_.first_sequence_number});
    HandleReader::Start start = reader_.find(request_.blocks.from, floor);
    if (start.follows_pruned) require_harmless({floor, start.sequence_number - 1}, landmark);
    read_transactions(list(std::move(start.page)));
    landmarks_.add({fetched_.cut_after.value_or(request_.blocks.to),
                    start.sequence_number + std::ssize(fetched_.move_events)});
    return std::move(fetched_);
  }

 private:
  /// Events that the node lacks can be passed over only if they are known to lie before the request.
  void require_harmless(BlockRange lacked, Landmark landmark) const {
    const std::string events =
        fmt::format("event{} {} of {}", lacked.size() == 1 ? "" : "s", to_string(lacked), handle_.field);
    if (landmark.version >= reader_.oldest() - 1 || request_.bookmark.is_covered_to(reader_.oldest() - 1))
      throw Refused(RefusalKind::passing, fmt::format("it lacks {}, and pruning cannot be why", events));
    if (reader_.oldest() <= request_.blocks.from) return;
    landmarks_.add({reader_.oldest() - 1, lacked.to + 1});
    throw Refused(RefusalKind::pruned,
                  fmt::format("it has pruned {}; name an archive node, or give the stream from = {}", events,
                              lacked.to + 1),
                  reader_.oldest());
  }

  Listing list(std::vector<Listed> page) {
    Listing listing;
    while (!page.empty()) {
      for (const auto [number, version] : page) {
        if (version > request_.blocks.to) return listing;
        if (!listing.empty() && version < listing.rbegin()->first)
          throw Refused(RefusalKind::wrong, fmt::format("the events of {} go back in time", handle_.field));
        if (listing.size() == most_transactions && !listing.contains(version)) {
          fetched_.cut_after = version - 1;
          return listing;
        }
        listing.try_emplace(version, BlockRange{number}).first->second.to = number;
      }
      const int64_t next = page.back().sequence_number + 1;
      page = next < reader_.counter() ? reader_.page(next) : std::vector<Listed>();
    }
    return listing;
  }

  // Only the transaction tells an event's time, hash and position.
  void read_transactions(const Listing& listing) {
    const std::vector<std::pair<BlockNumber, BlockRange>> wanted(listing.begin(), listing.end());
    std::vector<std::string> paths;
    paths.reserve(wanted.size());
    for (const auto& [version, numbers] : wanted)
      paths.push_back(fmt::format("/transactions/by_version/{}", version));
    std::vector<std::vector<MoveEvent>> found(wanted.size());
    try {
      client_.get_all(endpoint_, paths, [&](size_t index, const Reply& reply) {
        found[index] = listed_events(reply, wanted[index].first, wanted[index].second);
      });
    } catch (const Refused& refused) {
      // A window may allow fewer calls than the task needs, so what was read is kept.
      if (refused.refusal().kind != RefusalKind::rate || found.front().empty()) throw;
    }
    for (size_t index = 0; index < wanted.size(); ++index) {
      if (found[index].empty()) {
        fetched_.cut_after = wanted[index].first - 1;
        return;
      }
      std::ranges::move(found[index], std::back_inserter(fetched_.move_events));
    }
  }

  [[nodiscard]] std::vector<MoveEvent> listed_events(const Reply& reply, BlockNumber version,
                                                     BlockRange numbers) const {
    std::vector<MoveEvent> events = events_of(reply.json(), version, request_.filter.move);
    int64_t expected = numbers.from;
    const auto is_next = [&](const MoveEvent& event) { return event.sequence_number == expected++; };
    if (std::ranges::all_of(events, is_next) && expected == numbers.to + 1) return events;
    throw Refused(RefusalKind::wrong,
                  fmt::format("{} lists events {} at version {}, and that transaction has others",
                              handle_.field, to_string(numbers), version),
                  version);
  }

  RestClient& client_;
  EndpointAccess& endpoint_;
  const Handle& handle_;
  const FetchRequest& request_;
  HandleReader reader_;
  Landmarks landmarks_;
  Fetched fetched_;
};

}  // namespace

Fetched fetch_handle(RestClient& client, EndpointAccess& endpoint, ChainId chain_id, const Handle& handle,
                     const FetchRequest& request) {
  return HandleFetch(client, endpoint, chain_id, handle, request).run();
}

}  // namespace ethidx::aptos
