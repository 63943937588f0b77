#include "access.hpp"

#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "problem.hpp"

namespace ethidx::api {
namespace {

std::optional<std::string> header(const net::ServerRequest& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::nullopt : std::optional(found->second);
}

/// Any port will do, since a tunnel may change it.
bool names_loopback(std::string_view host) {
  const auto with_port = net::parse_listen_address(host);
  return net::is_loopback(with_port ? with_port->host : host);
}

bool has_allowed_origin(const net::ServerRequest& request, const Options& options) {
  const auto origin = header(request, "origin");
  return origin &&
         (options.allowed_origins.contains(to_lower(*origin)) || options.allowed_origins.contains("*"));
}

std::optional<std::string> bearer_token(const net::ServerRequest& request) {
  constexpr std::string_view scheme = "bearer ";
  const std::string given = header(request, "authorization").value_or("");
  if (!to_lower(given).starts_with(scheme)) return std::nullopt;
  return std::string(trim(std::string_view(given).substr(scheme.size())));
}

// Hashes are compared, so that the time taken says nothing of the token.
bool is_token(const std::optional<std::string>& given, const std::optional<std::string>& token) {
  return given && token && keccak256(*given) == keccak256(*token);
}

}  // namespace

void require_known_site(const net::ServerRequest& request, Audience audience, const Options& options) {
  const std::string host = to_lower(header(request, "host").value_or(""));
  if (!options.has_token() && !host.empty() && !names_loopback(host)) {
    throw Problem(forbidden,
                  "the Host '{}' is not loopback; to serve under other names, set ETHIDX_API_TOKEN",
                  printable(host, 80));
  }
  const auto origin = header(request, "origin");
  if (!origin || to_lower(*origin) == "http://" + host || to_lower(*origin) == "https://" + host) return;
  if (audience == Audience::readers && has_allowed_origin(request, options)) return;
  throw Problem(forbidden, "the Origin '{}' is not this server, whose Host is '{}'{}", printable(*origin, 80),
                printable(host, 80), audience == Audience::readers ? "; allow it with --allow-origin" : "");
}

void require_token(const net::ServerRequest& request, Audience audience, const Options& options,
                   const std::optional<std::string>& token_in_url) {
  const std::optional<std::string> given = bearer_token(request);
  if (audience == Audience::anyone || !options.has_token() || is_token(given, options.token)) return;
  const bool is_reader = is_token(given, options.read_token) || is_token(token_in_url, options.read_token);
  if (is_reader && audience == Audience::readers) return;
  if (is_reader) throw Problem(forbidden, "the read token opens only /api/tables, /api/sql and /api/live");
  if (audience != Audience::readers && !options.token)
    throw Problem(unauthorized,
                  "this route is closed, since ETHIDX_READ_TOKEN is set and ETHIDX_API_TOKEN is not");
  throw Problem(
      unauthorized, "send the token of {} as `Authorization: Bearer TOKEN`",
      audience == Audience::readers && options.read_token ? "ETHIDX_READ_TOKEN" : "ETHIDX_API_TOKEN");
}

std::map<std::string, std::string> sharing_headers(const net::ServerRequest& request,
                                                   const Options& options) {
  if (!has_allowed_origin(request, options)) return {};
  std::map<std::string, std::string> headers{{"Access-Control-Allow-Origin", request.headers.at("origin")},
                                             {"Vary", "Origin"}};
  if (request.method != "OPTIONS") return headers;
  headers.insert(
      {{"Access-Control-Allow-Methods", "GET, POST"},
       {"Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID, Cache-Control"},
       {"Access-Control-Allow-Private-Network", "true"},
       {"Access-Control-Max-Age", "600"}});
  return headers;
}

}  // namespace ethidx::api
