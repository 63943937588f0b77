#pragma once

#include "ethidx/endpoints/endpoints.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/pg/table_watch.hpp"
#include "ethidx/store/catalog/endpoints.hpp"

namespace ethidx::endpoints {

/// The endpoints that the user names now. With none, those that are active in the database serve.
using EndpointLists = std::function<std::vector<store::EndpointList>()>;

/// Keeps a chain's pool in step with the user's lists, the table `rpcs` and other processes.
class EndpointService : public Endpoints {
 public:
  EndpointService(const pg::Database& database, Chain chain, EndpointLists lists, SourceFactory make_source,
                  StopGroup& group);
  ~EndpointService();
  EndpointService(const EndpointService&) = delete;
  EndpointService& operator=(const EndpointService&) = delete;

  /// Stores what has happened to the endpoints since the last time.
  void save_reports(pg::Session& session);
  /// Call it before a task is settled: a planner in another process may then end, and must have heard of a
  /// lie.
  void save_lies(const std::stop_token& stop);

 private:
  void keep(const std::stop_token& stop);
  void load(pg::Session& session);

  EndpointLists lists_;
  pg::Database database_;
  pg::TableWatch watch_{database_, {"rpcs", "rpc_secrets"}, chain().id};
  std::vector<store::EndpointList> registered_;
  std::vector<RpcId> ids_;     ///< Of those lists.
  std::vector<RpcId> pooled_;  ///< With those that only the database names.
  std::mutex saving_;
  std::deque<EndpointReport> unsaved_;
  std::map<RpcId, EndpointState> saved_states_;
  std::jthread keeper_;
};

/// Whether it is active, takes calls and is not on another chain.
bool may_serve(const pool::Endpoint& endpoint);

/// For a process that goes on for ever. A new one would give them another chance too, and every reply is
/// verified still.
void release_if_all_are_quarantined(pool::Pool& pool);

/// One line for each endpoint, saying what holds it up.
std::vector<std::string> describe_endpoints(const pool::Pool& pool);

}  // namespace ethidx::endpoints
