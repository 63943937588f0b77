#include "ethidx/config/invocation.hpp"

#include <set>

#include "ethidx/base/text.hpp"
#include "ethidx/config/config_file.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx::config {
namespace {

std::optional<std::string> text_in(const Layer& layer, OptionName name) {
  const auto value = Settings({layer}).find(name);
  return value ? std::optional(value->text) : std::nullopt;
}

/// A key that is the same for every name of one chain: its id, if that is known.
std::string identity_of(const ConfigFile& file, const std::string& name) {
  const auto section = file.chains.find(name);
  const auto id = section == file.chains.end() ? std::nullopt : text_in(section->second, "id");
  const std::optional<Chain> known = chain_named(trim(name));
  return id ? *id : known ? std::to_string(known->id) : name;
}

/// The chain's section, under whichever of its names.
Layer layer_of(const ConfigFile& file, const Value& name) {
  for (const auto& [key, section] : file.chains) {
    if (identity_of(file, key) == identity_of(file, name.text)) return section;
  }
  return {{"chain", {name}}};
}

void require_distinct_chains(const ConfigFile& file) {
  std::map<std::string, std::string> names;
  for (const auto& [name, section] : file.chains) {
    const auto [first, is_new] = names.emplace(identity_of(file, name), name);
    if (!is_new)
      throw section.at("chain").front().wrong("it is the same chain as {}; join the two",
                                              printable(first->second));
  }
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
        wanted_chain && identity_of(file, text_in(stream, "chain").value_or(*wanted_chain)) !=
                            identity_of(file, *wanted_chain);
    if (!other_chain && wanted_stream.value_or(name) == name) streams.push_back(std::move(stream));
  }
  return streams;
}

/// The chains that the run names, by `identity_of`. It is empty if the endpoints are to tell the chain.
std::map<std::string, Value> chains_of_run(const ConfigFile& file, const CommandLine& line,
                                           const std::vector<Layer>& streams) {
  std::map<std::string, Value> named;
  const auto add = [&](const Layer& layer) {
    if (const auto chain = Settings({layer}).find("chain"))
      named.emplace(identity_of(file, chain->text), *chain);
  };
  add(line.flags);
  if (named.empty()) std::ranges::for_each(streams, add);
  if (named.empty()) add(file.top);
  if (named.empty()) {
    for (const auto& [name, chain] : file.chains) add(chain);
  }
  return named;
}

void require_streams_of_one_chain(const ConfigFile& file, const Layer& projection) {
  const Value& name = projection.at("section").front();
  if (!projection.contains("use")) throw name.wrong("give it `use`: a built-in projection or a folder");
  if (!projection.contains("streams"))
    throw name.wrong("give it `streams`: the names of those that it reads");
  std::set<std::string> chains;
  for (const Value& stream : projection.at("streams")) {
    if (!file.streams.contains(stream.text))
      throw stream.wrong("the file has no [streams.{}]", printable(stream.text));
    const auto chain = Settings({file.streams.at(stream.text), file.top}).find("chain");
    if (chain) chains.insert(identity_of(file, chain->text));
    if (chains.size() > 1) throw stream.wrong("a projection's streams must be of one chain");
  }
}

/// A projection is left out if the flags leave out any of its streams.
void add_projections(const ConfigFile& file, Invocation& part) {
  for (const auto& [name, projection] : file.projections) {
    require_streams_of_one_chain(file, projection);
    const auto is_run = [&](const Value& wanted) {
      return std::ranges::any_of(part.streams, [&](const Settings& stream) {
        return stream.find("section").value_or(Value{}).text == wanted.text;
      });
    };
    if (std::ranges::all_of(projection.at("streams"), is_run))
      part.projections.emplace_back(Settings({part.line.flags, projection}));
  }
}

/// With `--stream`, a run has only some of the rows that a webhook is to send, and would move its cursor past
/// the rest.
void add_webhooks(const ConfigFile& file, const std::string& identity, Invocation& part) {
  const std::map<std::string, Value> chains = chains_of_run(file, {}, chosen_streams(file, {}));
  for (const auto& [name, webhook] : file.webhooks) {
    const auto chain = Settings({webhook}).find("webhook.chain");
    if (!chain && chains.size() > 1) throw webhook.at("section").front().wrong("say which chain it is on");
    if (chain && !chains.contains(identity_of(file, chain->text)))
      throw chain->wrong("the file has no stream on the chain {}", printable(chain->text));
    const bool lacks_streams = file.streams.size() > 1 && part.line.flags.contains("stream");
    if (!lacks_streams && (!chain || identity_of(file, chain->text) == identity))
      part.webhooks.emplace_back(Settings({webhook}));
  }
}

}  // namespace

Invocation read_invocation(const CommandLine& line) {
  const auto path = Settings({line.flags}).find("config");
  const ConfigFile file = path ? read_config_file(path->path()) : ConfigFile();
  require_distinct_chains(file);
  std::vector<std::string> warnings;
  Layer environment = read_environment();
  for (const OptionName name : OptionNames{"from", "to", "rpc"}) {
    if (file.chains.empty() || !environment.contains(name)) continue;
    warnings.push_back(environment[name].front().origin +
                       " is ignored, since the config file names its chains");
    environment.erase(name);
  }

  std::vector<Layer> streams = chosen_streams(file, line.flags);
  if (streams.empty() && !file.streams.empty() && line.words.empty()) {
    throw UsageError("no stream in {} has that --chain or --stream", path.value().text);
  }
  const std::map<std::string, Value> named = chains_of_run(file, line, streams);
  if (streams.empty()) streams.emplace_back();

  Invocation whole{line, Settings({line.flags, environment, file.top}), {}, std::move(warnings)};
  const auto add_chain = [&](const std::string& identity, const Layer& chain) {
    Invocation& part =
        whole.chains.emplace_back(Invocation{line, Settings({line.flags, environment, chain, file.top})});
    for (const Layer& stream : streams) {
      const auto own = Settings({stream}).find("chain");
      if (!own && named.size() > 1 && stream.contains("stream"))
        throw stream.at("stream").front().wrong("say which chain it is on");
      if (own && identity_of(file, own->text) != identity) continue;
      whole.streams.push_back(
          part.streams.emplace_back(Settings({line.flags, environment, stream, chain, file.top})));
    }
    add_projections(file, part);
    add_webhooks(file, identity, part);
  };
  for (const auto& [identity, name] : named) add_chain(identity, layer_of(file, name));
  if (named.empty()) add_chain("", {});
  if (whole.chains.size() == 1) whole.settings = whole.chains.front().settings;

  if (named.size() > 1 && command_of(line).takes_one_chain) {
    throw UsageError("the config file names {} chains, and `ethidx {}` takes one; choose it with --chain",
                     named.size(), line.words.front());
  }
  return whole;
}

}  // namespace ethidx::config
