#include "decoding_inputs.hpp"

#include "ethidx/derive/function_catalog.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/functions.hpp"
#include "ethidx/store/catalog/parameters.hpp"
#include "ethidx/store/catalog/signature_tables.hpp"

namespace ethidx::cli {
namespace {

constexpr size_t imported_per_statement = 10'000;

std::vector<DeclarationRecord> records_of(const abi::Abi& abi) {
  std::vector<DeclarationRecord> records;
  records.reserve(abi.events.size());
  for (const abi::Declaration& event : abi.events) records.push_back(abi::record_of(event, "abi", abi.name));
  return records;
}

}  // namespace

void check_abis(pg::Session& session, const std::vector<const StreamRequest*>& requests) {
  std::map<std::string, abi::Abi> merged;
  for (const StreamRequest* request : requests) {
    for (const abi::Abi& abi : request->abis)
      merged.try_emplace(abi.name, abi)
          .first->second.addresses.insert(abi.addresses.begin(), abi.addresses.end());
  }
  session.transaction([&](pg::Connection& db) {
    for (const auto& [name, abi] : merged)
      store::require_same_subject(db, name, records_of(abi), abi.addresses);
  });
}

store::BlocksMode blocks_mode(const Settings& stream, const CommandLine& line) {
  const auto is_flag = [&](OptionName name) { return line.flags.contains(name); };
  const bool is_whole_file =
      stream.has("section") && std::ranges::none_of(OptionNames{"from", "to", "stream"}, is_flag);
  return is_whole_file ? store::BlocksMode::replace : store::BlocksMode::add;
}

void register_decoding(pg::Session& session, ChainId chain_id, const std::vector<StreamDecoding>& streams) {
  for (const StreamDecoding& stream : streams) import_declarations(session, stream.request->signatures);
  // An ABI and its blocks commit together, or another process could apply it to the wrong blocks.
  session.transaction([&](pg::Connection& db) {
    std::vector<store::AbiUse> uses;
    for (const auto& [request, factory_id, blocks, mode] : streams) {
      for (const abi::Abi& abi : request->abis) {
        store::register_abi(db, abi.name, records_of(abi), chain_id, abi.addresses, factory_id);
        std::vector<Selector> selectors;
        std::ranges::transform(abi.functions, std::back_inserter(selectors), derive::selector_of);
        store::register_functions(db, abi.name, abi::texts_of(abi.functions), selectors, chain_id);
        uses.push_back({abi.name, abi.addresses, factory_id, blocks, mode});
      }
    }
    store::assign_abi_blocks(db, chain_id, uses);
  });
  for (const StreamDecoding& stream : streams) {
    for (const ParameterIndex& index : stream.request->indexes)
      session.run([&](pg::Connection& db) { store::request_index(db, chain_id, index); });
  }
}

int64_t import_declarations(pg::Session& session, const std::vector<abi::Declaration>& declarations) {
  std::map<Hash32, StoredSignature> by_topic;
  for (const abi::Declaration& declaration : declarations) {
    const Hash32 topic = abi::topic_of(declaration);
    auto& known = by_topic.try_emplace(topic, StoredSignature{topic, abi::signature_of(declaration)})
                      .first->second.declarations;
    if (abi::is_bare(declaration)) continue;
    std::string text = abi::to_string(declaration);
    if (std::ranges::find(known, text) == known.end()) known.push_back(std::move(text));
  }
  int64_t news = 0;
  while (!by_topic.empty()) {
    std::vector<StoredSignature> part;
    while (!by_topic.empty() && part.size() < imported_per_statement)
      part.push_back(std::move(by_topic.extract(by_topic.begin()).mapped()));
    news += session.run([&](pg::Connection& db) { return store::import_signatures(db, part); });
  }
  return news;
}

}  // namespace ethidx::cli
