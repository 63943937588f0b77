#include "ethidx/abi/lookalike.hpp"

#include <algorithm>

#include "ethidx/abi/decode.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::abi {

Lookalike::Lookalike(std::string_view text) {
  constexpr std::string_view where = " where ";
  const size_t end = text.find(where);
  if (end == text.npos) throw SyntaxError("expected `where`");
  declaration_ = parse_declaration(text.substr(0, end));
  const std::vector<Parameter>& parameters = declaration_.parameters;
  for (const std::string_view condition : split(text.substr(end + where.size()), ' ')) {
    const auto sides = split(condition, '=');
    const auto parameter = std::ranges::find(parameters, sides.front(), &Parameter::name);
    const auto ends = split(sides.back(), '.');
    const auto least = parse_integer(ends.front());
    const auto most = parse_integer(ends.back());
    if (parameter == parameters.end() || !least || !most)
      throw SyntaxError("expected PARAMETER=LEAST..MOST at `{}`", condition);
    bounds_.push_back({static_cast<size_t>(parameter - parameters.begin()), *least, *most});
  }
}

bool Lookalike::matches(const LogBody& log) const {
  Params params;
  return decode(declaration_, log, Fit::canonical, params) &&
         std::ranges::all_of(bounds_, [&](const Bounds& bounds) {
           const std::optional<int64_t> value = parse_integer(params[bounds.place]);
           return value && bounds.least <= *value && *value <= bounds.most;
         });
}

}  // namespace ethidx::abi
