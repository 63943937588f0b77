#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ethidx {

/// Puts "***" in `text` for each part of the URL's host name that looks like a key.
std::string hide_host_keys(std::string text, std::string_view url);

/// The host and port of a URL, without the user and password before them, and with any key hidden.
std::string url_host(std::string_view url);

/// With each %XX turned to its byte. A % that starts none stays.
std::string percent_decoded(std::string_view text);

/// Scheme, host and port, with "/***" in place of anything else: keys live in paths, queries and passwords.
std::string mask_url(std::string_view url);

/// Servers echo requests in their errors. This hides whatever in `text` may be a key from `url` or `headers`.
/// Shorter pieces, such as "v2" or "eth", are no keys, and hiding them would garble the text.
std::string redact(std::string text, std::string_view url, const std::vector<std::string>& headers = {},
                   size_t shortest_key = 6);

}  // namespace ethidx
