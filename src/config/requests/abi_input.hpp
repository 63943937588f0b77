#pragma once

#include "ethidx/abi/catalog.hpp"
#include "ethidx/config/settings.hpp"

namespace ethidx::config {

/// The file that `value` names, or all the ABIs below a folder as one, for the contracts `addresses`.
/// Unless it `needs_events`, one that has only functions will do.
abi::Abi read_abi(const Value& value, const std::set<Address>& addresses, bool needs_events);

/// The files below `folder` that may hold an ABI, and the folders that were searched, in the order of their
/// paths.
std::set<std::filesystem::path> abi_paths_in(const std::filesystem::path& folder, std::error_code& failure);

/// Warns of each type that was taken for an enum or a contract by its name, since it might be a struct.
void warn_of_source_names(const std::vector<abi::Declaration>& events, const Value& place);

}  // namespace ethidx::config
