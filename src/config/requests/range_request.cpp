#include "ethidx/config/range_request.hpp"

#include "ethidx/config/aptos_request.hpp"

namespace ethidx::config {
namespace {

using Kind = BlockExpression::Kind;

Value required(const Settings& settings, OptionName name, std::string_view remedy) {
  if (auto value = settings.find(name)) return std::move(*value);
  const auto stream = settings.find("stream");
  throw UsageError("--{} is missing{}; {}", name.text(), stream ? " for the stream " + stream->text : "",
                   remedy);
}

bool names_contracts(const Settings& settings) {
  return (settings.has("address") || settings.has("factory")) && !names_aptos(settings);
}

Value from_in(const Settings& settings) {
  if (!settings.has("from") && names_contracts(settings)) return {"deployment", "--from"};
  return required(settings, "from",
                  "try `ethidx --from latest-100`, set ETHEREUM_START_BLOCK, or see ethidx --help");
}

BlockNumber height_of(const BlockExpression& block, const chain::Tip& tip) {
  if (block.kind == Kind::number) return block.amount;
  return std::max<BlockNumber>(0, (block.kind == Kind::latest ? tip.head : tip.finalized) - block.amount);
}

}  // namespace

RangeRequest::RangeRequest(const Settings& settings, End end)
    : from_text_(from_in(settings)),
      to_text_(end == End::optional ? settings.find("to")
                                    : required(settings, "to", "give the last block, or --to latest")),
      from_(parse_block_expression(from_text_)),
      to_(to_text_ ? parse_block_expression(*to_text_) : BlockExpression{Kind::number, max_block}) {
  if (from_.kind == Kind::count) throw from_text_.wrong("a count such as +1000 goes in --to");
  if (to_.kind == Kind::deployment) throw to_text_->wrong("deployment goes in --from");
  if (starts_at_deployment() && !names_contracts(settings))
    throw from_text_.wrong("deployment needs a contract of an EVM chain; name it with --address");
  if (from_.kind != to_.kind) return;
  const bool counts_back =
      from_.kind == Kind::age || from_.kind == Kind::latest || from_.kind == Kind::finalized;
  require_order(counts_back ? BlockRange{to_.amount, from_.amount} : BlockRange{from_.amount, to_.amount});
}

void RangeRequest::require_order(BlockRange blocks) const {
  if (!blocks.empty() || !to_text_) return;
  throw UsageError("the range is reversed: {} {} is after {} {}; swap them", from_text_.origin,
                   from_text_.text, to_text_->origin, to_text_->text);
}

std::string RangeRequest::spelling() const {
  const auto spelled = [](const BlockExpression& block) {
    constexpr std::array<std::string_view, 7> kinds{"",  "latest-", "finalized-", "@",
                                                    "+", "now-",    "deployment+"};
    return fmt::format("{}{}", kinds.at(static_cast<size_t>(block.kind)), block.amount);
  };
  return follows() ? spelled(from_) : fmt::format("{} to {}", spelled(from_), spelled(to_));
}

std::optional<BlockNumber> RangeRequest::fixed_start() const {
  return from_.kind == Kind::number ? std::optional(from_.amount) : std::nullopt;
}

std::optional<BlockNumber> RangeRequest::fixed_end() const {
  if (from_.kind != Kind::number || follows()) return std::nullopt;
  if (to_.kind == Kind::count) return from_.amount + to_.amount - 1;
  return to_.kind == Kind::number ? std::optional(to_.amount) : std::nullopt;
}

BlockRange RangeRequest::resolve(endpoints::ChainView& view, const chain::Tip& tip,
                                 std::optional<BlockNumber> deployed_in) const {
  BlockRange blocks;
  if (starts_at_deployment()) {
    if (!deployed_in) throw from_text_.wrong("this command does not look for a deployment; give a block");
    blocks.from = *deployed_in;
  } else {
    blocks.from =
        from_.is_time() ? view.first_block_since(from_.first_second(), tip.head) : height_of(from_, tip);
  }
  // A chain that has been idle for that long is followed from its next block.
  if (from_.kind == Kind::age && follows()) return {blocks.from, max_block};
  if (to_.is_time()) {
    blocks.to = view.first_block_since(to_.second_after(), tip.head) - 1;
  } else {
    blocks.to = to_.kind == Kind::count ? blocks.from + to_.amount - 1 : height_of(to_, tip);
  }
  if (to_text_ && blocks.to > tip.head) {
    throw to_text_->wrong("block {} is past the head, which is {}; give an earlier block, or latest",
                          blocks.to, tip.head);
  }
  if (blocks.from > tip.head) {
    throw from_text_.wrong("{} is past the head, which is block {}; start earlier", from_text_.text,
                           tip.head);
  }
  if (to_text_ && blocks.empty() && from_.is_time() && to_.is_time()) {
    throw UsageError("the chain has no block from {} to {}; give other dates", from_text_.text,
                     to_text_->text);
  }
  if (blocks.empty() && starts_at_deployment())
    throw to_text_->wrong("block {} is before the deployment, in block {}", blocks.to, blocks.from);
  require_order(blocks);
  return blocks;
}

}  // namespace ethidx::config
