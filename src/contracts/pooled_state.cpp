#include "ethidx/contracts/pooled_state.hpp"

#include <numeric>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::contracts {
namespace {

// As many as one source has in flight: four batches of a hundred.
constexpr int64_t queries_per_chunk = 400;
constexpr int most_chunks_at_once = 20;
constexpr int growth_of_width = 5;
constexpr double seconds_of_rate_per_chunk = 3;
constexpr auto state_patience = 10s;
constexpr auto lack_of_method_lasts = 10min;
constexpr auto lack_of_state_lasts = 1min;
constexpr auto failure_lasts = 30s;
constexpr int tries_with_full_effort = 8;
constexpr int tries_in_background = 2;

int64_t chunk_size_for(const pool::Contact& contact) {
  const std::optional<double> rate = contact.limits().calls_per_second;
  const int64_t by_rate = rate ? static_cast<int64_t>(*rate * seconds_of_rate_per_chunk) : queries_per_chunk;
  return std::clamp<int64_t>(std::min(by_rate, contact.calls_left()), 1, queries_per_chunk);
}

}  // namespace

/// One call of `read_each`. It goes in rounds, in each of which every endpoint gets as much as it is trusted
/// with.
class PooledState::Reading {
 public:
  Reading(PooledState& state, std::span<const StateQuery> queries, const std::stop_token& stop)
      : state_(state), queries_(queries), stop_(stop), pending_(queries.size()) {
    std::iota(pending_.begin(), pending_.end(), 0);
  }

  void run(const std::function<void(Answers&)>& take) {
    for (int failures = 0; !pending_.empty(); Heartbeat::beat()) {
      Answers settled;
      std::list<Chunk> chunks = start_round(settled);
      bool has_progressed = !settled.empty();
      if (has_progressed) take(settled);
      for (Chunk& chunk : chunks) {
        Answers answers = finish(chunk, has_progressed);
        if (!answers.empty()) take(answers);
      }
      std::ranges::sort(pending_);
      failures = has_progressed ? 0 : failures + 1;
      if (failures > 0) state_.wait_after(failures, "a call to a contract", failure_, stop_);
    }
  }

 private:
  struct Chunk {
    std::unique_ptr<pool::Contact> contact;
    std::vector<size_t> indexes;
    std::future<std::vector<StateReply>> replies;
  };

  [[nodiscard]] bool may_serve(RpcId id, const Peer& peer, size_t index) const {
    const StateQuery& query = queries_[index];
    const auto lacks = peer.lacks_method_until.find(query.kind);
    if (lacks != peer.lacks_method_until.end() && began_ < lacks->second) return false;
    if (const auto gas = ran_out_of_gas_on_.find(index); gas != ran_out_of_gas_on_.end() && gas->second == id)
      return false;
    return query.at.or_later || query.at.block > peer.lacks_state_to || began_ > peer.lacks_state_until;
  }

  /// Throws NoState if a query has no endpoint left. One that has run out of gas on the only one is settled.
  void require_servers(std::span<const std::unique_ptr<pool::Contact>> contacts, Answers& settled) {
    const auto peers = state_.peers_.lock();
    std::erase_if(pending_, [&](size_t index) {
      const auto serves = [&](const auto& one) { return may_serve(one->id(), (*peers)[one->id()], index); };
      if (std::ranges::any_of(contacts, serves)) return false;
      if (!ran_out_of_gas_on_.contains(index)) {
        throw NoState("no endpoint has the state of block {} ({}: {}); name an archive node with --rpc",
                      queries_[index].at.block, contacts.front()->label(),
                      (*peers)[contacts.front()->id()].lack);
      }
      settled.emplace_back(index, std::nullopt);
      return true;
    });
  }

  std::list<Chunk> start_round(Answers& settled) {
    BlockNumber newest = 0;
    for (const size_t index : pending_) newest = std::max(newest, queries_[index].at.block);
    const auto contacts = state_.contacts_for(newest, stop_);
    std::list<Chunk> chunks;
    if (contacts.empty()) {
      failure_ = fmt::format("none that is up has block {}", newest);
      return chunks;
    }
    require_servers(contacts, settled);
    for (int layer = 0; layer < most_chunks_at_once; ++layer) {
      for (const auto& contact : contacts) {
        if (state_.effort_ == Effort::background && !chunks.empty()) return chunks;
        start_chunk(*contact, layer, chunks);
      }
    }
    return chunks;
  }

  void start_chunk(const pool::Contact& contact, int layer, std::list<Chunk>& chunks) {
    if (pending_.empty() || layer >= (contact.limits().calls_per_second ? 1 : contact.config().slots)) return;
    Chunk chunk{state_.endpoints_.pool().contact(contact.id(), state_patience, stop_)};
    if (!chunk.contact) return;
    const int64_t size = chunk_size_for(contact);
    std::vector<StateQuery> asked;
    {
      const auto peers = state_.peers_.lock();
      const Peer& peer = (*peers)[contact.id()];
      if (layer >= peer.width) return;
      std::erase_if(pending_, [&](size_t index) {
        if (std::ssize(asked) == size || !may_serve(contact.id(), peer, index)) return false;
        chunk.indexes.push_back(index);
        asked.push_back(queries_[index]);
        return true;
      });
    }
    if (asked.empty()) return;
    chunk.replies =
        std::async(std::launch::async, [this, asked = std::move(asked), own = chunk.contact.get()] {
          std::vector<StateReply> replies;
          const auto refusal =
              state_.ask(*own, stop_, [&](ChainSource& source) { replies = source.read_state(*own, asked); });
          return refusal ? std::vector<StateReply>(asked.size(), *refusal) : replies;
        });
    chunks.push_back(std::move(chunk));
  }

  /// Puts back the queries that got no answer. To learn that an endpoint cannot give one is progress too.
  Answers finish(Chunk& chunk, bool& has_progressed) {
    std::vector<StateReply> replies = chunk.replies.get();
    const RpcId id = chunk.contact->id();
    const auto peers = state_.peers_.lock();
    Peer& peer = (*peers)[id];
    Answers answers;
    bool has_failed = false;
    for (size_t i = 0; i < replies.size(); ++i) {
      const size_t index = chunk.indexes[i];
      const auto* const refusal = std::get_if<Refusal>(&replies[i]);
      if (refusal == nullptr) {
        answers.emplace_back(index, std::move(std::get<Bytes>(replies[i])));
      } else if (refusal->kind == RefusalKind::reverted || (refusal->kind == RefusalKind::out_of_gas &&
                                                            !ran_out_of_gas_on_.emplace(index, id).second)) {
        answers.emplace_back(index, std::nullopt);
      } else {
        pending_.push_back(index);
        const bool has_taught = learn(peer, queries_[index], *refusal);
        has_progressed |= has_taught;
        has_failed |= !has_taught;
        if (!has_taught) failure_ = fmt::format("{}: {}", chunk.contact->label(), describe(*refusal));
      }
    }
    has_progressed |= !answers.empty();
    if (has_failed) peer.failed_at = Clock::now();
    if (has_failed) peer.width = 1;
    // Each chunk of a round adds its share, so the width is multiplied with each round that goes well.
    if (std::ssize(answers) == queries_per_chunk)
      peer.width = std::min(most_chunks_at_once, peer.width + growth_of_width - 1);
    return answers;
  }

  /// Returns false for a failure that may not happen again.
  static bool learn(Peer& peer, const StateQuery& query, const Refusal& refusal) {
    if (lacks_method(refusal)) {
      peer.lacks_method_until[query.kind] = Clock::now() + lack_of_method_lasts;
    } else if (refusal.kind == RefusalKind::pruned && !query.at.or_later) {
      if (Clock::now() > peer.lacks_state_until) peer.lacks_state_to = -1;
      peer.lacks_state_to = std::max(peer.lacks_state_to, query.at.block);
      peer.lacks_state_until = Clock::now() + lack_of_state_lasts;
    } else {
      return refusal.kind == RefusalKind::out_of_gas;
    }
    peer.lack = refusal.message;
    return true;
  }

  PooledState& state_;
  std::span<const StateQuery> queries_;
  const std::stop_token& stop_;
  Instant began_ = Clock::now();
  std::vector<size_t> pending_;
  /// An endpoint may allow less gas than was asked for without saying so. So a second one is tried.
  std::map<size_t, RpcId> ran_out_of_gas_on_;
  std::string failure_;
};

std::optional<Refusal> PooledState::ask(pool::Contact& contact, const std::stop_token& stop,
                                        const std::function<void(ChainSource&)>& question) {
  std::unique_ptr<ChainSource> source;
  {
    const auto peers = peers_.lock();
    std::vector<std::unique_ptr<ChainSource>>& idle = (*peers)[contact.id()].idle_sources;
    if (!idle.empty()) {
      source = std::move(idle.back());
      idle.pop_back();
    }
  }
  if (!source) source = endpoints_.make_source();
  std::optional<Refusal> refusal = endpoints::refusal_of(contact, stop, [&] { question(*source); });
  (*peers_.lock())[contact.id()].idle_sources.push_back(std::move(source));
  return refusal;
}

std::vector<std::unique_ptr<pool::Contact>> PooledState::contacts_for(BlockNumber block,
                                                                      const std::stop_token& stop) {
  auto contacts = endpoints_.pool().contacts(block, std::nullopt, state_patience, stop);
  std::map<RpcId, int> disfavour;
  for (const pool::Endpoint& endpoint : endpoints_.pool().snapshot()) {
    const bool has_failed = (*peers_.lock())[endpoint.id].failed_at > Clock::now() - failure_lasts;
    disfavour[endpoint.id] = (endpoint.health.must_prove ? 2 : 0) + (has_failed ? 1 : 0);
    if (endpoint.health.forks_at.value_or(max_block) <= block)
      std::erase_if(contacts, [&](const auto& one) { return one->id() == endpoint.id; });
  }
  std::ranges::stable_sort(contacts, {}, [&](const auto& one) { return disfavour[one->id()]; });
  return contacts;
}

void PooledState::wait_after(int failures, std::string_view subject, const std::string& cause,
                             const std::stop_token& stop) const {
  if (stop.stop_requested()) throw Cancelled();
  if (failures >= (effort_ == Effort::full ? tries_with_full_effort : tries_in_background))
    throw Unanswered("no endpoint answers {} ({}); try again, or name others with --rpc", subject, cause);
  if (!sleep_for(backoff(100ms, failures - 1, 5s), stop)) throw Cancelled();
}

void PooledState::read_each(std::span<const StateQuery> queries, const std::function<void(Answers&)>& take,
                            const std::stop_token& stop) {
  Reading(*this, queries, stop).run(take);
}

std::vector<BlockRef> PooledState::headers(const RangeSet& heights, const std::stop_token& stop) {
  std::map<BlockNumber, BlockRef> found;
  RangeSet left = heights;
  const auto read_some = [&](pool::Contact& contact, ChainSource& source) {
    const RangeSet asked = left.first(chunk_size_for(contact));
    for (const BlockRef& block : source.blocks_among(contact, asked)) {
      found[block.number] = block;
      left.remove(BlockRange{block.number, block.number});
    }
    const std::optional<BlockRange> absent = left.first_within(asked.span());
    if (!absent) return;
    std::vector<BlockRef> before;
    for (BlockNumber height = absent->from; before.empty() && height >= 0; --height)
      before = source.blocks(contact, {height, height});
    if (before.empty()) throw Refused(RefusalKind::pruned, "it has no block up to there");
    (found[absent->from] = before.front()).number = absent->from;
    left.remove(absent->first(1));
  };
  for (int failures = 0; !left.empty(); Heartbeat::beat()) {
    const int64_t count = left.block_count();
    std::string cause = "none that is up has it";
    for (const auto& contact : contacts_for(left.span().to, stop)) {
      const auto refusal = ask(*contact, stop, [&](ChainSource& source) { read_some(*contact, source); });
      if (!refusal || left.empty()) break;
      cause = fmt::format("{}: {}", contact->label(), describe(*refusal));
    }
    failures = left.block_count() < count ? 0 : failures + 1;
    if (failures > 0) wait_after(failures, fmt::format("for block {}", left.span().from), cause, stop);
  }
  std::vector<BlockRef> ascending;
  ascending.reserve(found.size());
  for (const auto& [height, block] : found) ascending.push_back(block);
  return ascending;
}

std::optional<Creation> PooledState::creation(const Hash32& transaction, const Address& contract,
                                              const std::stop_token& stop) {
  std::optional<Creation> found;
  for (const auto& contact : contacts_for(0, stop)) {
    ask(*contact, stop,
        [&](ChainSource& source) { found = source.creation(*contact, transaction, contract); });
    if (found) break;
  }
  return found;
}

}  // namespace ethidx::contracts
