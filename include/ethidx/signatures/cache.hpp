#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "ethidx/abi/catalog.hpp"
#include "ethidx/base/time.hpp"

namespace ethidx::signatures {

struct Lookup;

/// False for a topic 0 that is plainly a value of an anonymous event, which no service can name.
bool may_be_signature(const Hash32& topic);

/// Fills a catalog with the signatures of the topics that turn up: from the store, else by one look-up each.
class SignatureCache {
 public:
  /// With no URL, only the store is asked.
  SignatureCache(abi::Catalog& catalog, SignatureStore& store, std::optional<std::string> fourbyte_url);

  /// Gets the catalog ready for `logs`. Unless they are urgent it waits briefly for look-ups, since decoding
  /// a row later costs more.
  void prepare(std::span<const Log> logs, const std::stop_token& stop, bool urgent = false);
  /// Starts look-ups for those that the store does not know.
  void request(const std::vector<Hash32>& topics);

  /// Waits for the look-ups for as long as the service answers. Returns how many are left.
  size_t finish(const std::stop_token& stop);

 private:
  enum class State { not_stored, pending, settled };
  /// The topics that other processes are looking up, and since when.
  using Awaited = std::map<Hash32, Instant>;

  void load(const std::vector<Hash32>& topics);
  void enqueue(const Hash32& topic);
  std::vector<Hash32> ours_to_ask(std::vector<Hash32> topics, Awaited& awaited);
  void take_answers(const std::map<Hash32, Lookup>& lookups);
  void look_up(const std::stop_token& stop);
  std::optional<Hash32> take_due(bool wait, const std::stop_token& stop);
  void note_outage(const Hash32& topic, const std::string& cause);
  void settle(const Hash32& topic);

  abi::Catalog& catalog_;
  SignatureStore& store_;
  std::optional<std::string> url_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::unordered_map<Hash32, State, BytesHash> states_;
  std::deque<Hash32> queue_;
  std::unordered_map<Hash32, Instant, BytesHash> pending_;  ///< With the time until which rows wait for each.
  int failures_ = 0;                                        ///< In a row.
  Instant next_lookup_;
  Instant settled_at_;
  std::exception_ptr store_failure_;
  std::jthread thread_;
};

}  // namespace ethidx::signatures
