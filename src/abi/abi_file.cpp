#include "ethidx/abi/abi_file.hpp"

#include <unordered_set>

#include "abi_sources.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::abi {
namespace {

/// Equal for declarations that differ only in the names of their parameters.
std::string identity_of(const Declaration& event) {
  std::string identity = signature_of(event) + (event.anonymous ? "a" : "");
  for (const Parameter& parameter : event.parameters) identity += parameter.indexed ? '1' : '0';
  return identity;
}

}  // namespace

Declarations distinct(Declarations events) {
  std::unordered_set<std::string> seen;
  Declarations firsts;
  for (Declaration& event : events) {
    if (seen.insert(identity_of(event)).second) firsts.push_back(std::move(event));
  }
  return firsts;
}

std::vector<Declaration> parse_abi_file(std::string_view content) {
  const std::string_view text = trim(content);
  Declarations events;
  if (is_script(text)) {
    read_script_abi(content, events);
  } else if (text.starts_with('[') || text.starts_with('{') || text.starts_with('"')) {
    read_json_abi(content, events);
  } else if (text.starts_with(solc_banner) || text.find(fmt::format("\n{}", solc_banner)) != text.npos) {
    read_solc_console(content, events);
  } else {
    read_text_abi(content, events);
  }
  if (events.empty()) throw NoEvents("it declares no event; for a proxy, use the ABI of its implementation");
  return distinct(std::move(events));
}

}  // namespace ethidx::abi
