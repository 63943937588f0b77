#include "ethidx/config/fetch_settings.hpp"

#include "ethidx/config/broker_settings.hpp"
#include "ethidx/config/stream_request.hpp"
#include "ethidx/signatures/fourbyte.hpp"

namespace ethidx::config {
namespace {

std::optional<int> workers_in(const Settings& settings) {
  const std::optional<int64_t> count = settings.number("workers");
  if (count == 0 && !broker_settings(settings))
    throw settings.find("workers").value().wrong(
        "with 0 a run only plans, which needs --broker or RABBITMQ_URL");
  return count;
}

}  // namespace

sync::DecodingOptions decoding_options(const Settings& settings) {
  sync::DecodingOptions options{uses_library(settings), std::string(signatures::public_fourbyte_url)};
  const auto service = settings.find("fourbyte");
  if (!service) return options;
  options.fourbyte_url = service->text == "off" ? std::nullopt : std::optional(service->text);
  if (const auto problem = options.fourbyte_url ? net::http_url_problem(service->text) : std::nullopt) {
    throw service->wrong("give a URL or off: {}", *problem);
  }
  return options;
}

FetchSettings::FetchSettings(const Settings& settings)
    : source(settings),
      named(named_endpoints(settings)),
      decoding(decoding_options(settings)),
      workers(workers_in(settings)),
      writers(settings.number("writers")),
      patience(std::chrono::seconds(settings.number("give-up-after").value())) {}

}  // namespace ethidx::config
