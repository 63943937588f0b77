#include "ethidx/config/known_events.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/signatures/library.hpp"

namespace ethidx::config {

std::vector<KnownEvent> events_called(std::string_view name, const Value& value,
                                      const std::vector<abi::Abi>& abis, bool use_library) {
  std::vector<KnownEvent> found;
  std::vector<std::string> other_names;
  const auto consider = [&](const std::string& source, const abi::Declaration& event) {
    const std::string view = derive::plain_view_name(source, event.name);
    if (name == event.name || name == view) found.push_back({&event, view});
    other_names.insert(other_names.end(), {event.name, view});
  };
  for (const abi::Abi& abi : abis) {
    for (const abi::Declaration& event : abi.events) consider(abi.name, event);
  }
  if (found.empty() && use_library) {
    for (const auto& entry : signatures::library()) consider(entry.protocol, entry.declaration);
  }
  if (!found.empty()) return found;
  const auto nearest = nearest_word(name, other_names);
  throw value.wrong("no event in the stream's ABIs or the library is named '{}'; {}", printable(name, 80),
                    nearest ? fmt::format("did you mean {}?", *nearest)
                            : "give its ABI with --abi, or as an --event its declaration");
}

}  // namespace ethidx::config
