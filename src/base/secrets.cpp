#include "ethidx/base/secrets.hpp"

#include <algorithm>

namespace ethidx {
namespace {

struct UrlParts {
  std::string_view scheme;  // with "://"
  std::string_view credentials;
  std::string_view host;
  std::string_view rest;
};

UrlParts cut(std::string_view url) {
  UrlParts parts;
  if (const size_t mark = url.find("://"); mark != std::string_view::npos)
    parts.scheme = url.substr(0, mark + 3);
  url.remove_prefix(parts.scheme.size());
  const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
  parts.credentials = authority.substr(0, authority.rfind('@') + 1);
  parts.host = authority.substr(parts.credentials.size());
  parts.rest = url.substr(authority.size());
  return parts;
}

void add_pieces(std::vector<std::string_view>& pieces, std::string_view text) {
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("/?#&=:@ ,;"), text.size());
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

}  // namespace

std::string url_host(std::string_view url) {
  return std::string(cut(url).host);
}

std::string mask_url(std::string_view url) {
  const UrlParts parts = cut(url);
  return std::string(parts.scheme).append(parts.host).append(parts.rest.size() > 1 ? "/***" : "");
}

std::string redact(std::string text, std::string_view url, const std::vector<std::string>& headers,
                   size_t shortest_key) {
  const UrlParts parts = cut(url);
  std::vector<std::string_view> keys{parts.rest, parts.credentials};
  add_pieces(keys, parts.credentials);
  add_pieces(keys, parts.rest);
  for (const std::string& header : headers)
    add_pieces(keys, std::string_view(header).substr(header.find(':') + 1));

  std::erase_if(keys, [&](std::string_view key) { return key.size() < shortest_key; });
  std::ranges::sort(keys, std::greater(), &std::string_view::size);
  for (const std::string_view key : keys) {
    for (size_t at = 0; (at = text.find(key, at)) != std::string::npos; at += 3)
      text.replace(at, key.size(), "***");
  }
  return text;
}

}  // namespace ethidx
