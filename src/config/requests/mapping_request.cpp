#include "mapping_request.hpp"

#include <algorithm>

#include "ethidx/base/text.hpp"

namespace ethidx::config {
namespace {

std::string_view without_arguments(std::string_view type) {
  return type.substr(0, type.find('<'));
}

bool may_take(const projection::MoveSelector& rule, const StreamRequest& stream) {
  if (stream.handle) {
    const Handle& handle = stream.handle->handle;
    // A handle's event type is unknown until events are fetched, so it is assumed to be declared at the
    // resource's address.
    if (!rule.by_handle) return handle.resource.starts_with(rule.address);
    return rule.selects(fmt::format("{}.{}", without_arguments(handle.resource), handle.field));
  }
  const MoveFilter& scan = stream.filter.move;
  const auto is_selected = [&](const std::string& type) { return rule.selects(without_arguments(type)); };
  return !rule.by_handle && (scan.types.empty() || std::ranges::any_of(scan.types, is_selected)) &&
         (scan.addresses.empty() || rule.address.empty() || scan.addresses.contains(rule.address));
}

}  // namespace

projection::Files mapped_files(const Value& mapping, const marketplace::Target& target) {
  const std::vector<std::string> shipped = marketplace::shipped_mappings();
  if (std::ranges::find(shipped, mapping.text) != shipped.end())
    return marketplace::shipped_mapping(mapping.text, target);
  std::error_code ignored;
  if (!mapping.text.empty() && std::filesystem::exists(mapping.path(), ignored))
    return marketplace::read_mapping(mapping.path(), target);
  const auto nearest = nearest_word(mapping.text, shipped);
  throw mapping.wrong(
      "'{}' is neither a file nor a shipped mapping; {}", printable(mapping.text),
      nearest ? fmt::format("did you mean {}?", *nearest) : "those are " + join(shipped, ", "));
}

void require_rule_for(const StreamRequest& stream, const projection::Files& files, const Value& mapping) {
  for (const projection::Handler& handler : projection::read_handlers(files, true)) {
    if (may_take(handler.move, stream)) return;
  }
  throw mapping.wrong("no rule takes the events of the stream {}; compare their addresses and names",
                      stream.name);
}

}  // namespace ethidx::config
