// The routes that list what runs have done.
#include "ethidx/query/activity.hpp"
#include "routes.hpp"

namespace ethidx::api {

net::ServerReply get_history(const Call& call) {
  constexpr int64_t ten_years = int64_t{3650} * 86400;
  const auto seconds = call.parameters.number("seconds", 1, ten_years);
  const int64_t points = call.parameters.number("points", 2, 1000).value_or(300);
  return json_text_reply(query::history_json(call.db, {call.chain(), call.run()}, seconds, points));
}

net::ServerReply get_workers(const Call& call) {
  const Parameters& given = call.parameters;
  const query::ExecutionSearch search{
      .status = given.choice("status", {"processing", "completed", "failed"}),
      .of_current_runs = given.choice("current", {"true", "false"}) == "true",
      .sort = given.choice("sort", query::ExecutionSearch::sort_keys()).value_or("started_at"),
      .descending = given.descending(),
      .page = {given.limit(), given.offset()}};
  return json_text_reply(query::executions_json(call.db, {call.chain(), call.run()}, search));
}

net::ServerReply get_errors(const Call& call) {
  const Parameters& given = call.parameters;
  const query::FailureSearch search{.cause = given.text("cause"),
                                    .rpc_id = given.number("rpc", 1, INT64_MAX),
                                    .before_id = given.number("before", 1, INT64_MAX).value_or(INT64_MAX),
                                    .limit = given.limit()};
  return json_text_reply(query::failures_json(call.db, {call.chain(), call.run()}, search));
}

net::ServerReply get_dead_tasks(const Call& call) {
  const query::Page page{call.parameters.limit(), call.parameters.offset()};
  return json_text_reply(query::dead_tasks_json(call.db, call.chain(), page));
}

}  // namespace ethidx::api
