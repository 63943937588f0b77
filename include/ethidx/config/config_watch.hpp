#pragma once

#include "ethidx/config/fetch_settings.hpp"
#include "ethidx/config/invocation.hpp"
#include "ethidx/endpoints/endpoint_service.hpp"

namespace ethidx::config {

/// Notices edits to the config file, and to the endpoint and ABI files that the settings name.
class ConfigWatch {
 public:
  explicit ConfigWatch(const Invocation& invocation);

  using Accept = std::function<void(const Invocation&)>;

  /// Once the edited files have stopped changing, calls `accept` with the settings as they now are. If they
  /// are broken, or `accept` throws UsageError, that is logged and the last good ones stay.
  void check(const Accept& accept);
  /// Reads the settings again at once, whether or not a file has changed, and logs the outcome.
  void reload(const Accept& accept);

 private:
  using Stamps = std::map<std::filesystem::path, std::string>;

  [[nodiscard]] Stamps stamps() const;
  /// Returns whether the settings were accepted.
  bool read(const Accept& accept);
  void watch_files_of(const Invocation& invocation);
  void watch_projections_of(const Invocation& invocation);

  Invocation first_;
  std::set<std::filesystem::path> files_;
  bool is_fixed_ = false;
  Stamps read_;
  Stamps seen_;
};

/// The endpoints of a command that takes one chain, following the edits to their files.
endpoints::EndpointLists watched_endpoints(const Invocation& invocation, const FetchSettings& settings);

/// Throws UsageError if `fresh` would fall back on public endpoints that the user did not ask for.
void require_endpoints_stay(const NamedEndpoints& before, const NamedEndpoints& fresh);

/// Logs the entries that were skipped, unless they are the same as before.
void warn_of_skipped(const NamedEndpoints& fresh, const NamedEndpoints& before);

}  // namespace ethidx::config
