#pragma once

#include <toml++/toml.h>

#include <string_view>
#include <vector>

#include "ethidx/base/errors.hpp"

namespace ethidx {

/// Throws UsageError, with `file` and the line, if `text` is not TOML or has a key of over 16 parts.
toml::table parse_toml(std::string_view text, std::string_view file);

/// The error for a key that is none of `allowed`.
UsageError unknown_key(const toml::key& key, std::string_view file, const std::vector<std::string>& allowed);

}  // namespace ethidx
