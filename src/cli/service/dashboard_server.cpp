#include "dashboard_server.hpp"

#include "ethidx/api/service.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/endpoint_entry.hpp"

namespace ethidx::cli {
namespace {

std::optional<std::string> token_in_environment() {
  const char* const variable = std::getenv("ETHIDX_API_TOKEN");
  const std::string_view token = trim(variable == nullptr ? "" : variable);
  if (token.empty()) return std::nullopt;
  // A browser cannot send others in a header.
  if (!std::ranges::all_of(token, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    throw UsageError("ETHIDX_API_TOKEN: it may hold only printable ASCII characters");
  return std::string(token);
}

}  // namespace

DashboardSettings::DashboardSettings(const Settings& settings) {
  const Value listen = settings.get("listen");
  if (listen.text == "off") return;
  token = token_in_environment();
  may_move = !settings.has("listen");
  address = net::parse_listen_address(trim(listen.text));
  if (!address) throw listen.wrong("give an IP address and a port, such as 127.0.0.1:8547, or off");
  if (!token && !net::is_loopback(address->host))
    throw listen.wrong("other hosts can reach {}, so set a token in ETHIDX_API_TOKEN", address->host);
}

DashboardServer::DashboardServer(const DashboardSettings& settings, const pg::Database& database) {
  if (!settings.address) return;
  service_ = api::make_service({ETHIDX_VERSION, settings.token, config::parse_endpoint_entry}, database,
                               stopping_.get_token());
  try {
    server_.emplace(*settings.address, *service_);
  } catch (const net::AddressInUse& error) {
    if (!settings.may_move)
      throw Error("{}; give --listen another port, 0 for a free one, or off", error.what());
    server_.emplace(net::ListenAddress{settings.address->host, 0}, *service_);
  }
  log::info("the dashboard is at {}", server_->url());
}

}  // namespace ethidx::cli
