#include "ethidx/signatures/library.hpp"

#include "ethidx/base/embedded.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::signatures {
namespace {

/// A file holds `[protocol]` headers, `#` comments and one declaration a line. A line that starts with `~` is
/// a lookalike of the declaration before it.
void read_file(const EmbeddedFile& file, std::vector<LibraryEntry>& entries) {
  std::string protocol;
  for (const std::string_view line : lines_of(file.content)) {
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      protocol = line.substr(1, line.size() - 2);
      continue;
    }
    try {
      if (line.starts_with('~') && !entries.empty()) {
        entries.back().lookalikes.emplace_back(line.substr(1));
      } else {
        entries.push_back({protocol, abi::parse_declaration(line)});
      }
    } catch (const abi::SyntaxError& error) {
      throw Error("the built-in {} is broken at `{}`: {}", file.name, printable(line, 60), error.what());
    }
  }
}

}  // namespace

const std::vector<LibraryEntry>& library() {
  static const std::vector<LibraryEntry> all = [] {
    std::vector<LibraryEntry> entries;
    for (const EmbeddedFile& file : library_files()) read_file(file, entries);
    return entries;
  }();
  return all;
}

std::vector<abi::Declaration> library_functions() {
  std::vector<LibraryEntry> entries;
  for (const EmbeddedFile& file : function_files()) read_file(file, entries);
  std::vector<abi::Declaration> functions;
  functions.reserve(entries.size());
  for (LibraryEntry& entry : entries) functions.push_back(std::move(entry.declaration));
  return functions;
}

}  // namespace ethidx::signatures
