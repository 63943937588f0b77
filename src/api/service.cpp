#include "ethidx/api/service.hpp"

#include "access.hpp"
#include "ethidx/base/embedded.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "live.hpp"
#include "routes.hpp"
#include "transaction.hpp"

namespace ethidx::api {
namespace {

using net::ServerReply;
using net::ServerRequest;

constexpr std::string_view any_id = "{id}";
constexpr std::string_view tables_path = "/api/tables";
constexpr std::string_view table_path = "/api/tables/{name}";
constexpr std::string_view sql_path = "/api/sql";
constexpr std::string_view live_path = "/api/live";

/// Readers may be strangers, so their requests wait apart from those of operators and monitors.
enum Queue { usual_queue, table_queue, sql_queue };

struct Route {
  std::string_view method;
  std::string_view path;
  Handler* handler;  ///< Null for a route that needs no transaction of ethidx's own login.
  std::vector<std::string> parameters;
  bool is_for_monitors = false;

  [[nodiscard]] Access access() const {
    if (method != "GET") return Access::writes;
    return is_for_monitors ? Access::monitors : Access::reads;
  }
};

constexpr bool for_monitors = true;

const std::vector<Route>& routes() {
  static const std::vector<Route> all{
      {"GET", "/api/status", get_status, {"chain"}, for_monitors},
      {"GET", "/api/coverage", get_coverage, {"chain", "stream", "task", "segments", "limit", "gap_offset"}},
      {"GET", "/api/history", get_history, {"chain", "run", "seconds", "points"}},
      {"GET",
       "/api/workers",
       get_workers,
       {"chain", "run", "current", "status", "sort", "order", "limit", "offset"}},
      {"GET", "/api/errors", get_errors, {"chain", "run", "cause", "rpc", "before", "limit"}},
      {"GET", "/api/rpcs", get_endpoints, {"chain"}},
      {"POST", "/api/rpcs", add_endpoint},
      {"PATCH", "/api/rpcs/{id}", switch_endpoint},
      {"DELETE", "/api/rpcs/{id}", remove_endpoint},
      {"GET",
       "/api/events",
       get_events,
       {"chain", "contract", "event", "transaction", "from_block", "to_block", "order", "cursor", "limit"}},
      {"GET", "/api/dead-tasks", get_dead_tasks, {"chain", "limit", "offset"}},
      {"POST", "/api/dead-tasks/retry", retry_dead_tasks, {"chain"}},
      {"GET", tables_path, get_tables},
      {"GET", table_path, get_table, {"select", "order", "limit", "cursor", Parameters::any_other}},
      {"POST", sql_path},
      {"GET", live_path, nullptr, {"token"}},
      {"GET", "/metrics", get_metrics, {}, for_monitors},
      {"GET", "/readyz", get_readiness, {"chain", "max_lag"}, for_monitors},
  };
  return all;
}

/// The replies that never change, by path.
std::map<std::string, ServerReply, std::less<>> fixed_replies() {
  const std::map<std::string_view, std::string> types{{"html", "text/html; charset=utf-8"},
                                                      {"js", "text/javascript; charset=utf-8"},
                                                      {"css", "text/css; charset=utf-8"},
                                                      {"svg", "image/svg+xml"}};
  std::map<std::string, ServerReply, std::less<>> replies{
      {"/healthz", json_reply({{"status", "ok"}})},
      {"/api/openapi.json", json_text_reply(std::string(openapi_files().at(0).content))}};
  for (const auto& [name, content] : web_files()) {
    replies[name == "index.html" ? "/" : fmt::format("/{}", name)] = {
        200, {{"Content-Type", types.at(name.substr(name.rfind('.') + 1))}}, std::string(content)};
  }
  return replies;
}

ServerReply secured(ServerReply reply) {
  reply.headers.insert({
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src data:; "
       "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
      {"Cache-Control", "no-store"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
  });
  return reply;
}

ServerReply reply_to(const Problem& problem) {
  const auto [status, code] = problem.kind();
  const boost::json::object error{{"code", code}, {"message", clean_json_string(problem.what())}};
  ServerReply reply = json_reply({{"error", error}}, status);
  if (status == unauthorized.status) reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

/// What a request asks for.
struct Target {
  explicit Target(const ServerRequest& request) : method(request.method == "HEAD" ? "GET" : request.method) {
    const size_t mark = std::min(request.target.find('?'), request.target.size());
    path = request.target.substr(0, mark);
    query = request.target.substr(std::min(mark + 1, request.target.size()));
    const size_t last_part = path.rfind('/') + 1;
    const auto number = parse_integer(std::string_view(path).substr(last_part));
    id = number.value_or(0);
    pattern = number ? path.substr(0, last_part).append(any_id) : path;
    if (path.substr(0, last_part) != fmt::format("{}/", tables_path)) return;
    pattern = table_path;
    name = path.substr(last_part);
  }

  [[nodiscard]] Audience audience() const {
    if (pattern == tables_path || pattern == table_path || pattern == sql_path || pattern == live_path)
      return Audience::readers;
    return path.starts_with("/api/") || path == "/metrics" ? Audience::operators : Audience::anyone;
  }

  [[nodiscard]] const Route* route() const {
    const auto found = std::ranges::find_if(
        routes(), [&](const Route& one) { return one.path == pattern && one.method == method; });
    return found == routes().end() ? nullptr : &*found;
  }

  std::string method;
  std::string path;
  std::string query;
  std::string pattern;
  int64_t id = 0;
  std::string name;
};

class Service : public net::HttpService {
 public:
  Service(Options options, pg::Database database, std::stop_token stop)
      : options_(std::move(options)), database_(std::move(database)), stop_(std::move(stop)) {}

  std::optional<ServerReply> answer_at_once(const ServerRequest& request) override {
    try {
      const Target target(request);
      require_known_site(request, target.audience(), options_);
      // A browser asks this before it sends a token.
      if (target.method == "OPTIONS" && target.audience() == Audience::readers)
        return finished(request, {204});
      require_token(
          request, target.audience(), options_,
          target.path == live_path ? Parameters(target.query, {"token"}).text("token") : std::nullopt);
      if (target.route() != nullptr) return std::nullopt;
      const auto fixed = fixed_.find(target.path);
      return finished(
          request, fixed != fixed_.end() && target.method == "GET" ? fixed->second : lack_of_route(target));
    } catch (const Problem& problem) {
      return finished(request, reply_to(problem));
    }
  }

  [[nodiscard]] std::vector<size_t> queue_threads() const override { return {4, 3, 2}; }

  [[nodiscard]] size_t queue_of(const ServerRequest& request) const override {
    const Target target(request);
    if (target.audience() != Audience::readers) return usual_queue;
    return target.path == sql_path ? sql_queue : table_queue;
  }

  ServerReply answer(const ServerRequest& request) override {
    const Target target(request);
    try {
      const Instant asked_at = Clock::now();
      ServerReply reply = finished(request, call(target, request.body));
      // Of those who ask for the status, only a page names a referrer.
      if (target.path == "/api/status" && request.headers.contains("referer") && options_.on_status_for_page)
        options_.on_status_for_page(asked_at);
      return reply;
    } catch (const Problem& problem) {
      const bool is_unready = target.path == "/readyz" && problem.kind().status >= internal.status;
      return finished(request, is_unready ? readiness_reply({problem.what()}) : reply_to(problem));
    } catch (const UsageError& mistake) {
      return finished(request, reply_to(Problem(bad_request, "{}", mistake.what())));
    } catch (const std::exception& failure) {
      log::warning("a request for {} failed: {}", target.pattern, failure.what());
      return finished(request, reply_to(Problem(internal, "the request failed; the log has the cause")));
    }
  }

  ServerReply refusal(int status, const std::string& cause, const ServerRequest& request) override {
    constexpr std::array kinds{bad_request, request_timeout, body_too_large, headers_too_large, busy};
    const auto* const kind = std::ranges::find(kinds, status, &ProblemKind::status);
    return finished(request, reply_to(Problem(kind == kinds.end() ? internal : *kind, "{}", cause)));
  }

 private:
  [[nodiscard]] ServerReply finished(const ServerRequest& request, ServerReply reply) const {
    if (Target(request).audience() == Audience::readers)
      reply.headers.merge(sharing_headers(request, options_));
    return secured(std::move(reply));
  }

  ServerReply call(const Target& target, const std::string& body) {
    const Route& route = *target.route();
    const Parameters parameters(target.query, route.parameters);
    if (route.path == live_path) return live_.subscribe();
    if (route.path == sql_path) return run_sql(user_sql(), body, stop_);
    ServerReply reply;
    transact(database_, route.access(), stop_, [&](pg::Connection& db) {
      reply =
          route.handler({parameters, body, target.id, decoded_text(target.name), db, coverage_, options_});
    });
    return reply;
  }

  query::UserSql& user_sql() {
    if (!options_.sql_login)
      throw Problem(no_reader,
                    "SQL needs a login that only reads; make one with `ethidx reader NAME`, and give its URL "
                    "to --reader-db");
    const auto sql = user_sql_.lock();
    if (*sql) return **sql;
    query::UserSql::Login login;
    transact(database_, Access::writes, stop_, [&](pg::Connection& db) { login = options_.sql_login(db); });
    return sql->emplace(login, database_.schema);
  }

  [[nodiscard]] ServerReply lack_of_route(const Target& target) const {
    std::vector<std::string> methods;
    if (fixed_.contains(target.path)) methods.emplace_back("GET");
    for (const Route& route : routes()) {
      if (route.path == target.pattern) methods.emplace_back(route.method);
    }
    if (methods.empty())
      return reply_to(
          Problem(not_found, "there is no route {}; see /api/openapi.json", printable(target.path, 80)));
    ServerReply reply = reply_to(Problem(method_not_allowed, "this route takes {}", join(methods, " or ")));
    reply.headers["Allow"] = join(methods, ", ");
    return reply;
  }

  Options options_;
  pg::Database database_;
  std::stop_token stop_;
  query::CoverageCache coverage_;
  Guarded<std::optional<query::UserSql>> user_sql_;
  LiveUpdates live_{database_, stop_};
  std::map<std::string, ServerReply, std::less<>> fixed_ = fixed_replies();
};

}  // namespace

std::unique_ptr<net::HttpService> make_service(Options options, const pg::Database& database,
                                               const std::stop_token& stop) {
  return std::make_unique<Service>(std::move(options), database, stop);
}

}  // namespace ethidx::api
