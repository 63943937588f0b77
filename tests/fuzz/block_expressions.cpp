#include "ethidx/config/block_expression.hpp"
#include "ethidx/model/block_range.hpp"
#include "target.hpp"

namespace ethidx::fuzz {
namespace {

std::optional<config::BlockExpression> expression_in(const std::string& text) {
  return unless_rejected<UsageError>([&] { return config::parse_block_expression({text, "--from"}); });
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text(input);
  const auto expression = expression_in(text);
  if (!expression) return;
  expect(expression->amount >= 0 && expression->amount < max_block, "its amount can be a block");
  expect(expression_in(" " + to_lower(text) + "\r\n") == expression, "case and padding change nothing");
  if (expression->kind == config::BlockExpression::Kind::number)
    expect(expression_in(with_commas(expression->amount)) == expression, "a printed block reads back");
}

}  // namespace ethidx::fuzz
