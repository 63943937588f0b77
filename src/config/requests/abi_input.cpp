#include "abi_input.hpp"

#include "ethidx/abi/abi_file.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::config {
namespace {

constexpr size_t most_abi_bytes = 128 << 20;

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

/// `build-info` has every ABI again, beside all the sources. Foundry's tests and scripts are never deployed,
/// and may declare a contract's events in another way.
bool is_passed_over(std::string_view name) {
  return name.starts_with('.') || name == "build-info" || name == "node_modules" ||
         ends_with_any(name, {".t.sol", ".s.sol", ".dbg.json", ".d.ts"});
}

/// Foundry builds its test library into every project's `out`. The first key of this object is the source
/// file.
bool is_of_forge_std(std::string_view artifact) {
  const size_t target = artifact.find(R"("compilationTarget":)");
  if (target == artifact.npos) return false;
  return artifact.substr(target, artifact.find('}', target) - target).find("forge-std/") != artifact.npos;
}

std::string abi_name(std::filesystem::path path) {
  path = std::filesystem::absolute(path).lexically_normal();
  std::filesystem::path name = (path.has_filename() ? path : path.parent_path()).filename();
  for (const char* ending : {".gz", ".json", ".ts", ".mts", ".js", ".mjs", ".cjs", ".txt", ".sol", ".abi"}) {
    if (to_lower(name.extension().string()) == ending) name = name.stem();
  }
  return printable(name.string());
}

abi::AbiContents contents_of_file(const Value& file, bool is_of_folder) {
  const std::string content = file.read_file(most_abi_bytes);
  if (is_of_folder && is_of_forge_std(content)) return {};
  try {
    return abi::parse_whole_abi(content);
  } catch (const abi::SyntaxError& error) {
    if (is_of_folder && dynamic_cast<const abi::NoEvents*>(&error) != nullptr) return {};
    throw file.wrong("{}: {}", file.path().string(), error.what());
  }
}

abi::AbiContents contents_of_folder(const Value& folder) {
  std::error_code failure;
  const std::set<std::filesystem::path> paths = abi_paths_in(folder.path(), failure);
  if (failure) throw folder.wrong("cannot read all of {}: {}", folder.path().string(), failure.message());
  abi::AbiContents all;
  for (const std::filesystem::path& path : paths) {
    if (std::filesystem::is_directory(path, failure)) continue;
    abi::AbiContents own = contents_of_file({path.string(), folder.origin}, true);
    std::ranges::move(own.events, std::back_inserter(all.events));
    std::ranges::move(own.functions, std::back_inserter(all.functions));
  }
  return {abi::distinct(std::move(all.events)), abi::distinct(std::move(all.functions))};
}

}  // namespace

std::set<std::filesystem::path> abi_paths_in(const std::filesystem::path& folder, std::error_code& failure) {
  std::set<std::filesystem::path> paths;
  using Walk = std::filesystem::recursive_directory_iterator;
  for (Walk entry(folder, failure); !failure && entry != Walk(); entry.increment(failure)) {
    const std::string name = to_lower(entry->path().filename().string());
    std::error_code of_broken_link;
    if (is_passed_over(name)) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(of_broken_link) ||
               (entry->is_regular_file(of_broken_link) &&
                ends_with_any(name, {".json", ".abi", ".ts", ".mts", ".js", ".mjs", ".cjs"}))) {
      paths.insert(entry->path());
    }
  }
  return paths;
}

void warn_of_source_names(const std::vector<abi::Declaration>& events, const Value& place) {
  for (const abi::Declaration& event : events) {
    for (const std::string& name : abi::source_names(event)) {
      log::warning("{}: in {}, {} is taken for {}; if it is a struct, write its fields in parentheses",
                   place.origin, event.name, name, name.find('.') == name.npos ? "a contract" : "an enum");
    }
  }
}

abi::Abi read_abi(const Value& value, const std::set<Address>& addresses, bool needs_events) {
  std::error_code of_missing_file;
  const bool is_folder = !value.text.empty() && std::filesystem::is_directory(value.path(), of_missing_file);
  auto [events, functions] = is_folder ? contents_of_folder(value) : contents_of_file(value, false);
  if (events.empty() && (needs_events || functions.empty())) {
    if (!is_folder) throw value.wrong("{}: {}", value.path().string(), abi::no_event);
    throw value.wrong("no ABI file in {} declares an event; build the contracts first",
                      value.path().string());
  }
  if (addresses.empty() && std::ranges::any_of(events, &abi::Declaration::anonymous)) {
    log::warning("{} has anonymous events, which are decoded only for a contract named with --address",
                 value.text);
  }
  warn_of_source_names(events, value);
  return {.name = abi_name(value.path()),
          .events = std::move(events),
          .addresses = addresses,
          .functions = std::move(functions)};
}

}  // namespace ethidx::config
