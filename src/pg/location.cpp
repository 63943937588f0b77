#include "ethidx/pg/location.hpp"

#include <libpq-fe.h>

namespace ethidx::pg {
namespace {

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("-._").find(letter) != std::string_view::npos;
    encoded += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string take(LocationOptions& options, const char* key) {
  const auto option = options.extract(key);
  return option ? percent_encoded(option.mapped()) : "";
}

}  // namespace

LocationOptions parse_location(const std::string& location) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(location.c_str(), nullptr), PQconninfoFree);
  LocationOptions options;
  for (const PQconninfoOption* option = parsed.get(); option != nullptr && option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr) options[option->keyword] = option->val;
  }
  // An unescaped @ or / in a password shifts part of it into other options, which libpq's errors would quote.
  const auto holds = [&](const char* key, const char* letters) {
    return options.contains(key) && options.at(key).find_first_of(letters, 1) != std::string::npos;
  };
  if (!parsed || holds("host", "@") || holds("port", "@") ||
      (location.starts_with("postgres") && holds("dbname", "@"))) {
    throw UsageError(
        "the database setting is not a PostgreSQL URL; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with "
        "special characters in the password percent-encoded");
  }
  return options;
}

LocationOptions client_options(const Database& database) {
  LocationOptions options = parse_location(database.location);
  if (database.schema == "public") return options;
  std::string& server_options = options["options"];
  server_options += server_options.empty() ? "-csearch_path=" : " -csearch_path=";
  for (const char letter : quote_identifier(database.schema)) {
    if (letter == ' ' || letter == '\\') server_options += '\\';
    server_options += letter;
  }
  return options;
}

std::string to_url(LocationOptions options) {
  std::string url = "postgresql://";
  // Other drivers expect these before the path. Lists of hosts fit only in the query, and so does a socket's
  // folder, since SQLAlchemy does not decode a host or a database's name.
  const auto is_plain = [&](const char* key) {
    return options.contains(key) && percent_encoded(options[key]) == options[key];
  };
  if (is_plain("host") && !options["host"].empty()) {
    if (options.contains("user")) {
      url += take(options, "user");
      url += options.contains("password") ? ":" + take(options, "password") + "@" : "@";
    }
    url += take(options, "host");
    if (options.contains("port")) url += ":" + take(options, "port");
  }
  url += "/" + (is_plain("dbname") ? take(options, "dbname") : "");
  for (char separator = '?'; const auto& [key, value] : options) {
    url += fmt::format("{}{}={}", separator, key, percent_encoded(value));
    separator = '&';
  }
  return url;
}

}  // namespace ethidx::pg
