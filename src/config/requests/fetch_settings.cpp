#include "ethidx/config/fetch_settings.hpp"

#include "ethidx/base/text.hpp"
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

/// Nothing for `off`.
std::optional<std::string> service_url(const Settings& settings, OptionName name, std::string_view usual) {
  const std::optional<Value> service = settings.find(name);
  if (!service) return std::string(usual);
  if (service->text == "off") return std::nullopt;
  if (const auto problem = net::http_url_problem(service->text))
    throw service->wrong("give a URL or off: {}", *problem);
  return service->text;
}

}  // namespace

sync::DecodingOptions decoding_options(const Settings& settings) {
  return {uses_library(settings), service_url(settings, "fourbyte", signatures::public_fourbyte_url)};
}

contracts::ContractOptions contract_options(const Settings& settings) {
  contracts::ExplorerSettings explorers{service_url(settings, "explorer", contracts::public_sourcify_url)};
  const std::optional<Value> key = settings.find("etherscan-api-key");
  // Many shells have a key for other tools, so `--explorer off` is not undone by that alone.
  if (settings.has("etherscan") || (key && explorers.sourcify_url))
    explorers.etherscan_url = service_url(settings, "etherscan", contracts::public_etherscan_url);
  if (key && explorers.etherscan_url) {
    explorers.etherscan_key = trim(key->text);
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
    };
    if (!std::ranges::all_of(explorers.etherscan_key, is_plain))
      throw key->wrong("a key has only letters, digits, - and _; copy it again");
  }
  return {explorers, settings.is_switched_on("metadata")};
}

FetchSettings::FetchSettings(const Settings& settings)
    : source(settings),
      named(named_endpoints(settings)),
      decoding(decoding_options(settings)),
      workers(workers_in(settings)),
      writers(settings.number("writers")),
      patience(std::chrono::seconds(settings.number("give-up-after").value())) {}

}  // namespace ethidx::config
