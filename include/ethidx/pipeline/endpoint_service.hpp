#pragma once

#include "ethidx/base/threads.hpp"
#include "ethidx/endpoints/quorum.hpp"
#include "ethidx/store/database.hpp"
#include "ethidx/store/endpoints.hpp"

namespace ethidx::pipeline {

/// The endpoints that the user names now. With none, those that are active in the database serve.
using EndpointLists = std::function<std::vector<store::EndpointList>()>;

/// Keeps a chain's pool probed, and in step with the user's lists, the table `rpcs` and other processes.
class EndpointService {
 public:
  EndpointService(const store::Database& database, Chain chain, EndpointLists lists,
                  SourceFactory make_source, StopGroup& group);
  ~EndpointService();
  EndpointService(const EndpointService&) = delete;
  EndpointService& operator=(const EndpointService&) = delete;

  pool::Pool& pool() { return pool_; }
  [[nodiscard]] const endpoints::Quorum& quorum() const { return quorum_; }
  [[nodiscard]] const Chain& chain() const { return chain_; }
  [[nodiscard]] std::unique_ptr<ChainSource> make_source() const { return make_source_(chain_); }

  /// Stores what has happened to the endpoints since the last time.
  void save_reports(store::Session& session);
  /// Call it before a task is settled: a planner in another process may then end, and must have heard of a
  /// lie.
  void save_lies(const std::stop_token& stop);

 private:
  void keep(const std::stop_token& stop);
  /// Returns the ids of the endpoints that the pool now has.
  std::vector<RpcId> load(store::Session& session);

  Chain chain_;
  EndpointLists lists_;
  SourceFactory make_source_;
  store::Database database_;
  pool::Pool pool_;
  endpoints::Quorum quorum_{pool_, chain_, make_source_};
  std::vector<store::EndpointList> registered_;
  std::vector<RpcId> ids_;
  std::mutex saving_;
  std::deque<EndpointReport> unsaved_;
  std::map<RpcId, EndpointState> saved_states_;
  std::jthread keeper_;
  std::jthread prober_;
};

/// Whether it is active, takes calls and is not on another chain.
bool may_serve(const pool::Endpoint& endpoint);

/// For a process that goes on for ever. A new one would give them another chance too, and every reply is
/// verified still.
void release_if_all_are_quarantined(pool::Pool& pool);

/// One line for each endpoint, saying what holds it up.
std::vector<std::string> describe_endpoints(const pool::Pool& pool);

}  // namespace ethidx::pipeline
