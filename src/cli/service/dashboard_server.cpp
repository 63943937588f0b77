#include "dashboard_server.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/config/endpoint_entry.hpp"
#include "ethidx/pg/location.hpp"
#include "ethidx/store/catalog/readers.hpp"

namespace ethidx::cli {
namespace {

std::optional<std::string> token_in_environment(const char* name) {
  const char* const variable = std::getenv(name);
  const std::string_view token = trim(variable == nullptr ? "" : variable);
  if (token.empty()) return std::nullopt;
  // A browser cannot send others in a header.
  if (!std::ranges::all_of(token, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    throw UsageError("{}: it may hold only printable ASCII characters", name);
  return std::string(token);
}

/// As a browser sends it: with no slash at the end, and without its scheme's usual port.
std::string origin_in(const Value& value) {
  std::string origin = to_lower(trim(value.text));
  if (origin == "*") return origin;
  if (origin.ends_with('/')) origin.pop_back();
  const size_t mark = origin.find("://");
  if (mark == std::string::npos || mark == 0 ||
      origin.find_first_of("/?#@*, ", mark + 3) != std::string::npos)
    throw value.wrong("give a scheme, a host and any port, such as http://localhost:5173, or *");
  if ((origin.starts_with("http:") && origin.ends_with(":80")) ||
      (origin.starts_with("https:") && origin.ends_with(":443")))
    origin.resize(origin.rfind(':'));
  return origin;
}

query::UserSql::Login private_sql_login(pg::Connection& db, const pg::PrivateCluster& cluster) {
  const std::string role = "ethidx_api";
  store::restrict_other_roles(db);
  store::add_reader(db, role, store::ReaderLogin::by_socket);
  pg::LocationOptions location = pg::parse_location(cluster.url());
  location["user"] = role;
  return {pg::to_url(location), [&cluster](int64_t process_id) { cluster.restrain(process_id); }};
}

}  // namespace

DashboardSettings::DashboardSettings(const Settings& settings) {
  const Value listen = settings.get("listen");
  if (listen.text == "off") return;
  options = {.version = ETHIDX_VERSION,
             .token = token_in_environment("ETHIDX_API_TOKEN"),
             .read_token = token_in_environment("ETHIDX_READ_TOKEN"),
             .parse_endpoint = config::parse_endpoint_entry};
  if (options.token && options.token == options.read_token)
    throw UsageError("ETHIDX_READ_TOKEN: it is the same as ETHIDX_API_TOKEN, and so would open everything");
  for (const Value& origin : settings.all("allow-origin")) options.allowed_origins.insert(origin_in(origin));
  if (const auto reader = settings.find("reader-db")) {
    pg::parse_location(reader->text);
    options.sql_login = [location = reader->text](pg::Connection& /*db*/) {
      return query::UserSql::Login{location};
    };
  }
  may_move = !settings.has("listen");
  address = net::parse_listen_address(trim(listen.text));
  if (!address) throw listen.wrong("give an IP address and a port, such as 127.0.0.1:8547, or off");
  if (!options.has_token() && !net::is_loopback(address->host))
    throw listen.wrong("other hosts can reach {}, so set a token in ETHIDX_API_TOKEN", address->host);
}

DashboardServer::DashboardServer(const DashboardSettings& settings, const Storage& storage) {
  if (!settings.address) return;
  api::Options options = settings.options;
  if (const pg::PrivateCluster* const cluster = storage.cluster(); cluster != nullptr && !options.sql_login)
    options.sql_login = [cluster](pg::Connection& db) { return private_sql_login(db, *cluster); };
  options.on_status_for_page = [this](Instant asked_at) { page_asked_at_ = asked_at; };
  service_ = api::make_service(std::move(options), storage.database(), stopping_.get_token());
  try {
    server_.emplace(*settings.address, *service_);
  } catch (const net::AddressInUse& error) {
    if (!settings.may_move)
      throw Error("{}; give --listen another port, 0 for a free one, or off", error.what());
    server_.emplace(net::ListenAddress{settings.address->host, 0}, *service_);
  }
  log::info("the dashboard is at {}", server_->url());
}

void DashboardServer::show_end(const std::stop_token& stop) const {
  constexpr auto longest_between_polls = 5s;
  // Each page asks for the status and the coverage once a second, and there may be several pages.
  constexpr auto time_for_all_pages = 2s;
  const Instant ended_at = Clock::now();
  if (page_asked_at_.load() < ended_at - longest_between_polls) return;
  while (page_asked_at_.load() < ended_at && Clock::now() < ended_at + longest_between_polls &&
         sleep_for(20ms, stop)) {
  }
  sleep_for(time_for_all_pages, stop);
}

}  // namespace ethidx::cli
