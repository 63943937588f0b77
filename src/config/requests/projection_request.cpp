#include "ethidx/config/projection_request.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/chain_choice.hpp"
#include "ethidx/config/known_events.hpp"
#include "ethidx/projection/tokens.hpp"
#include "mapping_request.hpp"

namespace ethidx::config {
namespace {

constexpr size_t longest_name = 200;

const std::vector<std::string> built_ins{"erc20", "erc721", "erc1155", "marketplace"};

bool is_built_in(const Value& use) {
  return std::ranges::find(built_ins, use.text) != built_ins.end();
}

abi::Declaration only_event_called(const std::string& name, const Value& place,
                                   const std::vector<abi::Abi>& abis, std::string_view example) {
  const std::vector<KnownEvent> found = events_called(name, place, abis, true);
  std::map<std::string, std::string> views;
  for (const auto& [declaration, view] : found) views.emplace(abi::to_string(*declaration), view);
  if (views.size() == 1) return *found.front().declaration;
  throw place.wrong(
      "{} different events are named {}; choose one with a line such as `{}`", views.size(), name,
      fmt::format(fmt::runtime(example), printable(abi::to_string(*found.front().declaration))));
}

projection::Files built_in_files(const Value& use, const Settings& settings, bool on_aptos,
                                 const std::vector<abi::Abi>& abis) {
  if (const projection::TokenStandard* const standard = projection::token_standard(use.text)) {
    if (on_aptos) throw use.wrong("{} is for EVM chains", use.text);
    return projection::token_files(*standard);
  }
  const auto mapping = settings.find("mapping");
  if (!mapping)
    throw use.wrong("marketplace needs a mapping: a file, or one of {}",
                    join(marketplace::shipped_mappings(), ", "));
  const auto event_called = [&](const std::string& name, const std::string& origin) {
    return only_event_called(name, {.origin = origin}, abis, R"(event = "{}")");
  };
  return mapped_files(*mapping, {on_aptos, event_called});
}

ProjectionRequest read_request(const Invocation& part, const Value& name, const Value& use,
                               const Settings& settings, const std::vector<const StreamRequest*>& streams) {
  if (name.text.empty() || name.text != printable(name.text, longest_name))
    throw name.wrong("a projection's name must be one line of at most {} bytes", longest_name);
  ProjectionRequest request{name.text, projection_source(use)};
  std::vector<abi::Abi> abis;
  for (const StreamRequest* stream : streams) {
    if (!stream->tasks.contains(TaskCode::events))
      throw name.wrong("the stream {} stores no events; add events to its tasks", stream->name);
    request.streams.insert(stream->name);
    if (use.text == projection::erc20_source && projection::missing_deposits(stream->filter))
      request.streams.insert(deposits_stream_name(stream->name));
    std::ranges::copy(stream->abis, std::back_inserter(abis));
  }
  const bool on_aptos = is_aptos(chosen_chain(part.settings).value_or(Chain{}).id);
  request.files = projection_files(use, settings, on_aptos, abis);
  if (on_aptos && use.text == "marketplace") {
    for (const StreamRequest* stream : streams)
      require_rule_for(*stream, request.files, settings.find("mapping").value());
  }
  request.needs_whole_history = projection::token_standard(use.text) != nullptr && !settings.is_on("partial");
  return request;
}

ProjectionRequest read_section(const Invocation& part, const Settings& section,
                               const std::vector<StreamRequest>& streams) {
  const Value use = section.find("use").value();
  const auto mapping = section.find("mapping");
  if (mapping && use.text != "marketplace" && !part.line.flags.contains("mapping"))
    throw mapping->wrong("only marketplace takes a mapping");
  std::vector<const StreamRequest*> own;
  for (const Value& name : section.all("streams"))
    own.push_back(&*std::ranges::find(streams, name.text, &StreamRequest::name));
  return read_request(part, section.find("section").value(), use, section, own);
}

/// Makes one projection for each built-in, mapping or folder, which reads all the streams that name it.
std::vector<ProjectionRequest> read_flags(const Invocation& part, const std::vector<StreamRequest>& streams) {
  struct Asked {
    Value use;
    const Settings* settings;
    std::vector<const StreamRequest*> streams;
  };
  std::map<std::pair<std::string, std::string>, Asked> by_source;
  for (size_t i = 0; i < streams.size(); ++i) {
    const Values uses = part.streams[i].all("projection");
    const auto mapping = part.streams[i].find("mapping");
    if (mapping && std::ranges::count(uses, "marketplace", &Value::text) == 0)
      throw mapping->wrong("only marketplace takes a mapping; add --projection marketplace");
    for (const Value& use : uses) {
      const std::string variant = mapping && use.text == "marketplace" ? mapping->text : "";
      by_source.try_emplace({projection_source(use), variant}, Asked{use, &part.streams[i]})
          .first->second.streams.push_back(&streams[i]);
    }
  }
  std::vector<ProjectionRequest> requests;
  for (const auto& [source, asked] : by_source) {
    const Value name{std::filesystem::path(source.first).filename().string(), asked.use.origin};
    requests.push_back(read_request(part, name, asked.use, *asked.settings, asked.streams));
    if (is_built_in(asked.use)) requests.back().if_taken = projection::IfTaken::take_another;
  }
  return requests;
}

}  // namespace

std::string deposits_stream_name(const std::string& stream) {
  return stream + ":deposits";
}

std::string projection_source(const Value& use) {
  if (is_built_in(use)) return use.text;
  std::error_code failure;
  const std::filesystem::path folder = std::filesystem::canonical(use.path(), failure);
  if (!failure && std::filesystem::is_directory(folder, failure)) return folder.string();
  if (std::ranges::count(marketplace::shipped_mappings(), use.text) > 0)
    throw use.wrong("{0} is a mapping; give --projection marketplace --mapping {0}", use.text);
  const auto nearest = nearest_word(use.text, built_ins);
  throw use.wrong("'{}' is neither a folder nor a built-in projection; {}", printable(use.text),
                  nearest ? fmt::format("did you mean {}?", *nearest) : "those are " + join(built_ins, ", "));
}

projection::Files projection_files(const Value& use, const Settings& settings, bool on_aptos,
                                   const std::vector<abi::Abi>& abis) {
  projection::Files files = is_built_in(use) ? built_in_files(use, settings, on_aptos, abis)
                                             : projection::read_folder(projection_source(use));
  if (!on_aptos) {
    projection::spell_out_events(files, [&](const std::string& file, const std::string& event) {
      return only_event_called(event, {.origin = (use.path() / file).string()}, abis, "-- event: {}");
    });
  }
  try {
    projection::read_handlers(files, on_aptos);
  } catch (const UsageError& error) {
    throw UsageError("{}/{}", use.path().string(), error.what());
  }
  return files;
}

std::vector<ProjectionRequest> read_projection_requests(const Invocation& part,
                                                        const std::vector<StreamRequest>& streams) {
  std::vector<ProjectionRequest> requests = read_flags(part, streams);
  for (const Settings& section : part.projections) requests.push_back(read_section(part, section, streams));
  return requests;
}

}  // namespace ethidx::config
