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

AbiContents parse_whole_abi(std::string_view content) {
  const std::string_view text = trim(content);
  AbiContents found;
  if (is_script(text)) {
    read_script_abi(content, found);
  } else if (text.starts_with('[') || text.starts_with('{') || text.starts_with('"')) {
    read_json_abi(content, found);
  } else if (text.starts_with(solc_banner) || text.find(fmt::format("\n{}", solc_banner)) != text.npos) {
    read_solc_console(content, found);
  } else {
    read_text_abi(content, found);
  }
  if (found.events.empty() && found.functions.empty()) throw NoEvents("{}", no_event);
  return {distinct(std::move(found.events)), distinct(std::move(found.functions))};
}

std::vector<Declaration> parse_abi_file(std::string_view content) {
  AbiContents found = parse_whole_abi(content);
  if (found.events.empty()) throw NoEvents("{}", no_event);
  return std::move(found.events);
}

}  // namespace ethidx::abi
