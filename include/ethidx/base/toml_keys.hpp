#pragma once

#include <string_view>

namespace ethidx {

/// Throws UsageError for a key of over 16 parts. toml++ limits only the nesting of values, and overflows
/// its stack on a very long dotted key.
void check_toml_keys(std::string_view toml, std::string_view file);

}  // namespace ethidx
