#pragma once

#include "ethidx/net/http_server.hpp"

namespace ethidx::api {

/// Throws a Problem if the request comes from another site's page, or, with no token to stop it, under a name
/// that another site may have pointed at this host.
void require_own_site(const net::ServerRequest& request, const std::optional<std::string>& token);

/// True if there is no token, or the request bears it.
bool is_authorized(const net::ServerRequest& request, const std::optional<std::string>& token);

}  // namespace ethidx::api
