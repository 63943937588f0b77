#include "ethidx/config/endpoint_lists.hpp"

#include "ethidx/base/embedded.hpp"
#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/aptos_request.hpp"
#include "ethidx/config/endpoint_entry.hpp"

namespace ethidx::config {
namespace {

constexpr size_t most_file_bytes = 16 << 20;

std::string lasting_name(const std::filesystem::path& file) {
  return std::filesystem::absolute(file).lexically_normal().string();
}

store::EndpointList listed_in_file(const Value& setting, std::vector<std::string>& warnings) {
  if (setting.text.find("://") != std::string::npos)
    throw setting.wrong("it takes a file; give a URL with --rpc");
  const std::string content = setting.read_file(most_file_bytes);
  std::vector<std::string> skipped;
  store::EndpointList list{lasting_name(setting.path())};
  try {
    list.endpoints = parse_endpoint_file(content, skipped);
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", setting.path().string(), error.what());
  }
  for (const std::string& one : skipped)
    warnings.push_back(fmt::format("{}: skipping {}", setting.path().string(), one));
  return list;
}

store::EndpointList listed_directly(const Values& values, const Settings& settings) {
  store::EndpointList list;
  if (values.front().is_from_file) list.file = lasting_name(settings.find("config").value().path());
  for (const Value& value : values) {
    try {
      list.endpoints.push_back(value.endpoint ? *value.endpoint
                                              : checked_endpoint({.url = value.text, .slots = 0}));
    } catch (const UsageError& error) {
      throw value.wrong("{}", error.what());
    }
  }
  return list;
}

/// If several entries have the same URL, the last one is kept.
void drop_duplicates(std::vector<store::EndpointList>& lists) {
  std::map<std::string, int> entries_left;
  for (const auto& list : lists) {
    for (const EndpointConfig& endpoint : list.endpoints) ++entries_left[endpoint.url];
  }
  for (auto& list : lists)
    std::erase_if(list.endpoints, [&](const auto& endpoint) { return --entries_left[endpoint.url] > 0; });
}

void add_key(EndpointConfig& endpoint, const Value& key) {
  const std::string_view text = trim(key.text);
  if (text != printable(text, SIZE_MAX)) throw key.wrong("a key is one line of text");
  const auto is_own = [](const std::string& header) {
    return to_lower(header).starts_with("authorization:");
  };
  // A variable that is set and empty stands for no key.
  if (!text.empty() && std::ranges::none_of(endpoint.headers, is_own))
    endpoint.headers.push_back(fmt::format("Authorization: Bearer {}", text));
}

/// A key at the top of a file must not reach the providers of its other chains.
void fill_defaults(std::vector<EndpointConfig>& endpoints, const Settings& settings, bool takes_key) {
  const auto slots = static_cast<int>(settings.number("slots").value());
  const std::optional<Value> key = settings.find("api-key");
  for (EndpointConfig& endpoint : endpoints) {
    if (endpoint.slots == 0) endpoint.slots = slots;
    if (key && takes_key) add_key(endpoint, *key);
  }
}

}  // namespace

std::vector<EndpointConfig> NamedEndpoints::all() const {
  std::vector<EndpointConfig> endpoints;
  for (const auto& list : lists)
    endpoints.insert(endpoints.end(), list.endpoints.begin(), list.endpoints.end());
  return endpoints;
}

NamedEndpoints named_endpoints(const Settings& settings) {
  NamedEndpoints named;
  const Settings pool({settings.layer_with({"rpc", "rpcs"})});
  if (const auto file = pool.find("rpcs")) named.lists.push_back(listed_in_file(*file, named.warnings));
  if (pool.has("rpc")) named.lists.push_back(listed_directly(pool.all("rpc"), settings));
  drop_duplicates(named.lists);

  for (auto& list : named.lists)
    fill_defaults(list.endpoints, settings, !settings.has("chain") || names_aptos(settings));
  return named;
}

std::vector<EndpointConfig> built_in_endpoints(ChainId chain_id, const Settings& settings) {
  const std::vector<EmbeddedFile> files = endpoint_files();
  const auto file = std::ranges::find(files, chain_with_id(chain_id).name + ".txt", &EmbeddedFile::name);
  if (file == files.end()) return {};
  std::vector<std::string> skipped;
  std::vector<EndpointConfig> endpoints = parse_endpoint_file(file->content, skipped);
  fill_defaults(endpoints, settings, is_aptos(chain_id));
  return endpoints;
}

}  // namespace ethidx::config
