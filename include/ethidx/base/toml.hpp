#pragma once

#include <toml++/toml.h>

#include <string_view>

namespace ethidx {

/// Throws UsageError, with `file` and the line, if `text` is not TOML or has a key of over 16 parts.
toml::table parse_toml(std::string_view text, std::string_view file);

}  // namespace ethidx
