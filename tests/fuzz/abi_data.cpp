// An input is a declaration on one line, a digit for the number of topics, those after the first, and the
// data.

#include "ethidx/abi/decode.hpp"
#include "ethidx/abi/infer.hpp"
#include "target.hpp"

namespace ethidx::fuzz {
namespace {

LogBody log_in(ByteView bytes) {
  LogBody log;
  if (bytes.empty()) return log;
  log.topic_count = static_cast<uint8_t>(static_cast<uint8_t>(bytes.front() - '0') % (max_topics + 1));
  bytes = bytes.subspan(1);
  for (size_t topic = 1; topic < log.topic_count && bytes.size() >= abi::word_size; ++topic) {
    std::ranges::copy(bytes.first(abi::word_size), log.topic_slots.at(topic).begin());
    bytes = bytes.subspan(abi::word_size);
  }
  log.data.assign(bytes.begin(), bytes.end());
  return log;
}

std::optional<Params> checked_params(const abi::Declaration& declaration, const LogBody& log, abi::Fit fit) {
  Params params;
  const bool fits = decode(declaration, log, fit, params);
  expect(params.size() == (fits ? declaration.parameters.size() : 0), "it gives every parameter or none");
  for (size_t index = 0; index < params.size(); ++index)
    expect(is_storable(params[index]), "a parameter can be stored");
  return fits ? std::optional(params) : std::nullopt;
}

}  // namespace

void try_input(std::string_view input) {
  const size_t line_end = input.find('\n');
  if (line_end == std::string_view::npos) return;
  const auto declaration =
      unless_rejected<abi::SyntaxError>([&] { return abi::parse_declaration(input.substr(0, line_end)); });
  if (!declaration) return;
  const LogBody log = log_in(as_bytes(input.substr(line_end + 1)));

  const auto canonical = checked_params(*declaration, log, abi::Fit::canonical);
  const auto tolerant = checked_params(*declaration, log, abi::Fit::tolerant);
  expect(!canonical || canonical == tolerant, "tolerance changes no value of a canonical log");

  if (declaration->anonymous) return;
  if (const auto inference = infer_layout(*declaration, log)) {
    expect(checked_params(with_layout(*declaration, inference->layout), log, abi::Fit::canonical).has_value(),
           "an inferred layout decodes the log");
  }
}

}  // namespace ethidx::fuzz
