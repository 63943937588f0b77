#include "ethidx/projection/tokens.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "ethidx/base/text.hpp"
#include "layouts.hpp"

namespace ethidx::projection {
namespace {

Hash32 topic_of_signature(std::string_view signature) {
  return abi::topic_of(abi::parse_declaration(signature));
}

/// Such as `indexed_1_3`.
std::string name_of(const Layout& layout) {
  std::string name = "indexed";
  for (size_t i = 0; i < layout.size(); ++i) name += layout[i] ? fmt::format("_{}", i + 1) : "";
  return name;
}

/// Only its last parameter's name tells an NFT's Transfer from that of a token with an unusual layout.
bool moves_an_nft(const abi::Declaration& event) {
  const std::string name = to_lower(event.parameters.back().name);
  if (std::ranges::count(layout_of(event), false) > 0) return name.ends_with("id");
  return std::ranges::none_of(std::array{"value", "amount", "wad", "tokens", "quantity"},
                              [&](const char* word) { return name.find(word) != std::string::npos; });
}

/// The handler's SQL for the events that have `layout`.
std::string for_layout(const Handler& handler, const Layout& layout, const std::vector<AbiEvent>& given) {
  abi::Declaration event = handler.event;
  for (size_t i = 0; i < layout.size(); ++i) event.parameters[i].indexed = layout[i];
  const bool is_usual = layout == layout_of(handler.event);
  return with_condition(
      is_usual ? handler.sql : fmt::format("-- event: {}\n{}", abi::to_string(event), handler.sql),
      layout_condition(layout, given, is_usual));
}

bool takes_transfers(const Filter& filter) {
  return filter.topics[0].empty() ||
         filter.topics[0].contains(topic_of_signature("Transfer(address,address,uint256)"));
}

}  // namespace

const TokenStandard* token_standard(std::string_view source) {
  const auto* const found = std::ranges::find(token_standards, source, &TokenStandard::source);
  return found == token_standards.end() ? nullptr : found;
}

bool moves_tokens(const Filter& filter) {
  return takes_transfers(filter) ||
         filter.topics[0].contains(
             topic_of_signature("TransferSingle(address,address,address,uint256,uint256)")) ||
         filter.topics[0].contains(
             topic_of_signature("TransferBatch(address,address,address,uint256[],uint256[])"));
}

std::optional<Filter> missing_deposits(const Filter& filter) {
  if (filter.topics[0].empty() || !takes_transfers(filter) || !filter.accounts.empty()) return std::nullopt;
  for (size_t position = 1; position < max_topics; ++position) {
    if (!filter.topics.at(position).empty()) return std::nullopt;
  }
  Filter missing{filter.addresses};
  for (const char* signature : {"Deposit(address,uint256)", "Withdrawal(address,uint256)"}) {
    if (const Hash32 topic = topic_of_signature(signature); !filter.topics[0].contains(topic))
      missing.topics[0].insert(topic);
  }
  return missing.topics[0].empty() ? std::nullopt : std::optional(missing);
}

Files token_files(const TokenStandard& standard) {
  Files files = embedded_folder(standard.files());
  if (standard.source == erc20_source) return files;
  // erc20 notes more of each contract, and so has tables and functions of its own for that.
  Files common = embedded_folder(nft_files());
  for (auto& [name, sql] : common) {
    boost::replace_all(sql, "STANDARD", standard.source);
    boost::replace_all(sql, "HOLDINGS", standard.holdings);
  }
  files[std::string(tables_file)] += "\n\n" + common.at("holdings.sql");
  files[std::string(functions_file)] += "\n\n" + common.at("note_token.sql");
  return files;
}

Files token_sql(pg::Connection& db, const TokenStandard& standard, const Definition& definition) {
  Files files = token_files(standard);
  for (const Handler& handler : read_handlers(files, false)) {
    const Layout usual = layout_of(handler.event);
    std::vector<AbiEvent> given = abi_events(db, definition, abi::topic_of(handler.event));
    std::erase_if(given, [&](const AbiEvent& one) {
      return one.event.name == "Transfer" && moves_an_nft(one.event) == (standard.source == erc20_source);
    });
    files[handler.file] = for_layout(handler, usual, given);
    for (const AbiEvent& one : given) {
      const Layout layout = layout_of(one.event);
      if (layout != usual)
        files[fmt::format("{}.{}{}", handler.event.name, name_of(layout),
                          handler.file.substr(handler.file.find('.')))] = for_layout(handler, layout, given);
    }
  }
  return files;
}

}  // namespace ethidx::projection
