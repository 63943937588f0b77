#include "commands.hpp"
#include "panel.hpp"
#include "service_manager.hpp"

namespace ethidx::app {

int serve_command(const Invocation& invocation, const std::stop_token& stop) {
  const PanelSettings settings(invocation.settings);
  if (!settings.address)
    throw invocation.settings.find("listen").value().wrong("with off there is nothing to serve");
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  const Panel panel(settings, storage.database());
  announce_ready();
  while (sleep_for(1h, stop)) continue;
  return exit_done;
}

}  // namespace ethidx::app
