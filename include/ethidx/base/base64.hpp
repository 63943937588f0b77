#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ethidx {

std::string to_base64(std::string_view bytes);
/// Nothing unless the text is just what `to_base64` gives, with or without the padding.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace ethidx
