#include "ethidx/config/chain_choice.hpp"

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::config {

std::optional<Chain> chosen_chain(const Settings& settings, const std::vector<Chain>& stored) {
  const auto value = settings.find("chain");
  if (!value) return std::nullopt;
  const std::string_view text = trim(value->text);
  std::optional<Chain> known = chain_named(text);
  // Users give their own networks names such as "anvil", whatever id those have.
  const bool is_reserved = known && (known->standard_from != max_block || is_aptos(known->id));
  if (const auto given_id = settings.find("id")) {
    const ChainId id = given_id->number({1, INT64_MAX});
    if (is_reserved && known->id != id)
      throw value->wrong("{} is chain {}, not {}", known->name, known->id, id);
    Chain chain = chain_with_id(id);
    if (!known || known->id != id) chain.name = printable(text);
    return chain;
  }
  if (is_reserved) return known;
  if (const auto found = std::ranges::find(stored, text, &Chain::name); found != stored.end()) return *found;
  if (known) return known;
  const auto id = text.starts_with("0x") ? parse_quantity(text)
                                         : parse_integer(text.substr(text.starts_with("chain-") ? 6 : 0));
  if (id && *id > 0) return chain_with_id(*id);

  std::vector<std::string> names;
  std::ranges::transform(known_chains(), std::back_inserter(names), &Chain::name);
  const auto nearest = nearest_word(text, names);
  throw value->wrong("ethidx knows no chain '{}'; {}", printable(text),
                     nearest ? fmt::format("did you mean {}?", *nearest)
                             : "give its numeric id, or one of " + join(names, ", "));
}

}  // namespace ethidx::config
