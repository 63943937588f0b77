#pragma once

#include <filesystem>
#include <string>

namespace ethidx {

/// The content of a UTF-8 file, plain or gzip, less its byte-order mark.
/// Throws UsageError if it cannot be read, is not UTF-8, or unpacks to more than `max_bytes`.
std::string read_text_file(const std::filesystem::path& path, size_t max_bytes);

}  // namespace ethidx
