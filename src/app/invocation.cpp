#include "ethidx/app/invocation.hpp"

#include <set>

#include "ethidx/app/config_file.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::app {
namespace {

std::optional<std::string> text_in(const Layer& layer, std::string_view name) {
  const auto value = Settings({layer}).find(name);
  return value ? std::optional(value->text) : std::nullopt;
}

/// The file's streams that the flags select, each with its chain named if the file tells.
std::vector<Layer> chosen_streams(const ConfigFile& file, const Layer& flags) {
  const auto wanted_stream = text_in(flags, "stream");
  const auto wanted_chain = text_in(flags, "chain");
  std::vector<Layer> streams;
  for (auto [name, stream] : file.streams) {
    if (!stream.contains("chain") && file.top.contains("chain")) stream["chain"] = file.top.at("chain");
    if (!stream.contains("chain") && file.chains.size() == 1)
      stream["chain"] = file.chains.begin()->second.at("chain");
    if (!stream.contains("chain") && !file.chains.empty())
      throw stream["stream"].front().wrong("say which chain it is on");
    const bool other_chain =
        wanted_chain && text_in(stream, "chain").value_or(*wanted_chain) != *wanted_chain;
    if (!other_chain && wanted_stream.value_or(name) == name) streams.push_back(std::move(stream));
  }
  return streams;
}

std::optional<Value> chain_of_run(const ConfigFile& file, const CommandLine& line,
                                  const std::vector<Layer>& streams) {
  if (auto flagged = Settings({line.flags}).find("chain")) return flagged;
  std::map<std::string, Value> named;
  for (const Layer& stream : streams) {
    if (const auto chain = Settings({stream}).find("chain")) named.emplace(chain->text, *chain);
  }
  if (named.empty() && file.top.contains("chain")) return file.top.at("chain").front();
  if (named.empty()) {
    for (const auto& [name, chain] : file.chains) named.emplace(name, chain.at("chain").front());
  }
  if (named.size() == 1) return named.begin()->second;
  const std::set<std::string> about_the_database{"status",   "sql",        "migrate",
                                                 "redecode", "signatures", "drop"};
  if (named.empty() || (!line.words.empty() && about_the_database.contains(line.words.front())))
    return std::nullopt;
  throw UsageError("the config file names {} chains, and a run takes one; choose it with --chain",
                   named.size());
}

}  // namespace

Invocation read_invocation(const CommandLine& line) {
  const auto path = Settings({line.flags}).find("config");
  const ConfigFile file = path ? read_config_file(path->path()) : ConfigFile();
  std::vector<std::string> warnings;
  Layer environment = read_environment();
  for (const char* name : {"from", "to", "rpc"}) {
    if (file.chains.empty() || !environment.contains(name)) continue;
    warnings.push_back(environment[name].front().origin +
                       " is ignored, since the config file names its chains");
    environment.erase(name);
  }

  std::vector<Layer> streams = chosen_streams(file, line.flags);
  if (streams.empty() && !file.streams.empty() && line.words.empty()) {
    throw UsageError("no stream in {} has that --chain or --stream", path.value().text);
  }
  Layer chain;
  if (const auto name = chain_of_run(file, line, streams)) {
    chain = file.chains.contains(name->text) ? file.chains.at(name->text) : Layer{{"chain", {*name}}};
  }
  if (streams.empty()) streams.emplace_back();

  Invocation invocation{line, Settings({line.flags, environment, chain, file.top}), {}, std::move(warnings)};
  for (const Layer& stream : streams)
    invocation.streams.push_back(Settings({line.flags, environment, stream, chain, file.top}));
  return invocation;
}

}  // namespace ethidx::app
