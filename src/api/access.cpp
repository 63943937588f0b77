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

}  // namespace

void require_own_site(const net::ServerRequest& request, const std::optional<std::string>& token) {
  const std::string host = to_lower(header(request, "host").value_or(""));
  if (!token && !host.empty() && !names_loopback(host)) {
    throw Problem(forbidden,
                  "the Host '{}' is not loopback; to serve under other names, set ETHIDX_API_TOKEN",
                  printable(host, 80));
  }
  const auto origin = header(request, "origin");
  if (origin && to_lower(*origin) != "http://" + host && to_lower(*origin) != "https://" + host) {
    throw Problem(forbidden, "the Origin '{}' is not this server, whose Host is '{}'", printable(*origin, 80),
                  printable(host, 80));
  }
}

bool is_authorized(const net::ServerRequest& request, const std::optional<std::string>& token) {
  if (!token) return true;
  constexpr std::string_view scheme = "bearer ";
  const std::string given = header(request, "authorization").value_or("");
  // Hashes are compared, so that the time taken says nothing of the token.
  return to_lower(given).starts_with(scheme) &&
         keccak256(trim(std::string_view(given).substr(scheme.size()))) == keccak256(*token);
}

}  // namespace ethidx::api
