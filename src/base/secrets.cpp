#include "ethidx/base/secrets.hpp"

#include <algorithm>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"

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

/// Some providers give each customer a host name with the key in it. Names that people choose are short words
/// between hyphens, with hardly a digit. The migration that masked the stored rows has the same rule.
bool looks_like_key(std::string_view label) {
  constexpr size_t longest_word = 15;
  constexpr size_t longest_with_digits = 11;
  const auto digit_count = std::ranges::count_if(label, [](char one) { return one >= '0' && one <= '9'; });
  return (label.size() > longest_with_digits && digit_count >= 3) ||
         std::ranges::any_of(split(label, '-'), [](auto word) { return word.size() > longest_word; });
}

void hide(std::string& text, const std::string& key) {
  for (size_t at = 0; (at = text.find(key, at)) != std::string::npos; at += 3)
    text.replace(at, key.size(), "***");
}

}  // namespace

std::string hide_host_keys(std::string text, std::string_view url) {
  const std::string_view host = cut(url).host;
  for (const std::string_view label : split(host.substr(0, host.find(':')), '.')) {
    if (!looks_like_key(label)) continue;
    // A server that echoes the key leaves out the words around it, as in `eth-KEY`.
    std::vector<std::string_view> keys{label};
    std::ranges::copy_if(split(label, '-'), std::back_inserter(keys), looks_like_key);
    for (const std::string_view key : keys) {
      hide(text, std::string(key));
      hide(text, to_lower(key));
    }
  }
  return text;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' ? parse_hex("0x" + std::string(text.substr(at + 1, 2))) : std::nullopt;
    const bool is_escape = byte && byte->size() == 1;
    decoded += is_escape ? static_cast<char>(byte->front()) : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

std::string url_host(std::string_view url) {
  return hide_host_keys(std::string(cut(url).host), url);
}

std::string mask_url(std::string_view url) {
  const UrlParts parts = cut(url);
  return std::string(parts.scheme).append(url_host(url)).append(parts.rest.size() > 1 ? "/***" : "");
}

std::string redact(std::string text, std::string_view url, const std::vector<std::string>& headers,
                   size_t shortest_key) {
  const UrlParts parts = cut(url);
  std::vector<std::string_view> pieces{parts.rest, parts.credentials};
  add_pieces(pieces, parts.credentials);
  add_pieces(pieces, parts.rest);
  for (const std::string& header : headers)
    add_pieces(pieces, std::string_view(header).substr(header.find(':') + 1));

  std::vector<std::string> keys(pieces.begin(), pieces.end());
  std::ranges::transform(pieces, std::back_inserter(keys), percent_decoded);
  // A user and password travel encoded, in a header.
  constexpr std::string_view basic = "Basic ";
  for (size_t at = 0; !parts.credentials.empty() && (at = text.find(basic, at)) != std::string::npos;) {
    at += basic.size();
    keys.push_back(text.substr(at, text.find_first_of(" \"'\\,;<\r\n", at) - at));
  }
  std::erase_if(keys, [&](const std::string& key) { return key.size() < shortest_key; });
  std::ranges::sort(keys, std::greater(), &std::string::size);
  for (const std::string& key : keys) hide(text, key);
  return hide_host_keys(std::move(text), url);
}

}  // namespace ethidx
