#include "connect.hpp"

#include <future>

#include "ethidx/base/guarded.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/time.hpp"
#include "ethidx/pg/location.hpp"

namespace ethidx::pg {
namespace {

// A run opens about ten connections, and each would wait for a silent host again. After this long the hosts
// are tried in the user's order, in case the first is back.
constexpr auto failover_lifetime = 1min;

struct Failover {
  size_t host = 0;  ///< The place in the location's list of the host that answered.
  Instant until;
};

/// By location.
Guarded<std::map<std::string, Failover>>& failovers() {
  static Guarded<std::map<std::string, Failover>> known;
  return known;
}

std::vector<std::string> list_in(const LocationOptions& options, const std::string& key) {
  if (!options.contains(key)) return {};
  const std::vector<std::string_view> items = split(options.at(key), ',');
  return {items.begin(), items.end()};
}

void put_host_first(LocationOptions& options, size_t host) {
  for (const char* key : {"host", "hostaddr", "port"}) {
    std::vector<std::string> items = list_in(options, key);
    if (host >= items.size()) continue;
    std::ranges::rotate(items, items.begin() + static_cast<ptrdiff_t>(host));
    options[key] = join(items, ",");
  }
}

size_t host_that_answered(const LocationOptions& options, const PGconn* connection) {
  const std::vector<std::string> hosts = list_in(options, options.contains("host") ? "host" : "hostaddr");
  const std::vector<std::string> ports = list_in(options, "port");
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (hosts[i] == PQhost(connection) && (ports.size() != hosts.size() || ports[i] == PQport(connection)))
      return i;
  }
  return 0;
}

std::shared_ptr<PGconn> connect_blocking(LocationOptions options) {
  // The location may override these. The keep-alives find a server that has vanished within a minute.
  options.insert({{"fallback_application_name", "ethidx"},
                  {"keepalives_idle", "20"},
                  {"keepalives_interval", "10"},
                  {"keepalives_count", "3"},
                  {"tcp_user_timeout", "60000"}});
  if (std::getenv("PGCONNECT_TIMEOUT") == nullptr) options.emplace("connect_timeout", "10");
  options["client_encoding"] = "UTF8";
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  values.push_back(nullptr);
  return {PQconnectdbParams(keys.data(), values.data(), 0), PQfinish};
}

/// At exit, libraries such as Kerberos free their state, which a thread that is still connecting may be
/// using.
void skip_cleanup_at_exit() {
  const auto end_now = [](int status, void* /*argument*/) {
    std::fflush(nullptr);
    std::_Exit(status);
  };
  static std::once_flag registered;
  std::call_once(registered, on_exit, +end_now, nullptr);
}

}  // namespace

// Only libpq's blocking call gives up a silent host for the next, so it runs in a thread that can be left.
std::shared_ptr<PGconn> connect_to(const std::string& location, const std::stop_token& stop) {
  const LocationOptions options = parse_location(location);
  LocationOptions ordered = options;
  const Failover earlier = (*failovers().lock())[location];
  const size_t first = Clock::now() < earlier.until ? earlier.host : 0;
  put_host_first(ordered, first);

  std::packaged_task<std::shared_ptr<PGconn>(LocationOptions)> attempt(connect_blocking);
  std::future<std::shared_ptr<PGconn>> outcome = attempt.get_future();
  std::thread(std::move(attempt), std::move(ordered)).detach();
  while (outcome.wait_for(100ms) != std::future_status::ready) {
    if (!stop.stop_requested()) continue;
    skip_cleanup_at_exit();
    throw Cancelled();
  }
  std::shared_ptr<PGconn> connection = outcome.get();
  if (PQstatus(connection.get()) != CONNECTION_OK) return connection;
  if (const size_t host = host_that_answered(options, connection.get()); host != first)
    (*failovers().lock())[location] = {host, Clock::now() + failover_lifetime};
  return connection;
}

}  // namespace ethidx::pg
