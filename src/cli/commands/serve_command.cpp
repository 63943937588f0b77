#include "commands.hpp"
#include "service/dashboard_server.hpp"
#include "service/service_manager.hpp"

namespace ethidx::cli {

int serve_command(const Invocation& invocation, const std::stop_token& stop) {
  const DashboardSettings settings(invocation.settings);
  if (!settings.address)
    throw invocation.settings.find("listen").value().wrong("with off there is nothing to serve");
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  const DashboardServer dashboard(settings, storage);
  announce_ready();
  while (sleep_for(1h, stop)) continue;
  return exit_done;
}

}  // namespace ethidx::cli
