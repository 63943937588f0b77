#pragma once

#include "ethidx/api/service.hpp"

namespace ethidx::api {

/// Whom a route is for.
enum class Audience {
  anyone,     ///< It needs no token.
  readers,    ///< It serves data. The read token opens it, and pages of the allowed origins may use it.
  operators,  ///< It shows or changes endpoints, errors or settings.
};

/// Throws a Problem if the request comes from another site's page, or, with no token to stop it, under a name
/// that another site may have pointed at this host.
void require_known_site(const net::ServerRequest& request, Audience audience, const Options& options);

/// Throws a Problem unless the request bears a token for that audience, or none is set. `token_in_url` is for
/// clients that cannot send a header. URLs end up in logs, so it must be the read token.
void require_token(const net::ServerRequest& request, Audience audience, const Options& options,
                   const std::optional<std::string>& token_in_url);

/// The headers that let the request's page read the reply of a route for readers, if its origin is allowed.
std::map<std::string, std::string> sharing_headers(const net::ServerRequest& request, const Options& options);

}  // namespace ethidx::api
