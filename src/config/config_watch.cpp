#include "ethidx/config/config_watch.hpp"

#include <sys/stat.h>

#include <utility>

#include "ethidx/base/log.hpp"
#include "requests/abi_input.hpp"

namespace ethidx::config {
namespace {

void warn_of_process_settings(const Settings& before, const Settings& fresh) {
  for (const Option& option : option_table) {
    const auto text = [&](const Settings& settings) { return settings.find(option).value_or(Value{}).text; };
    if (option.reload == Option::Reload::at_next_start && text(before) != text(fresh))
      log::warning("the new value of {} takes effect at the next start", option.name);
  }
}

}  // namespace

ConfigWatch::ConfigWatch(const Invocation& invocation) : first_(invocation) {
  watch_files_of(invocation);
  // A pipe can be read only once.
  is_fixed_ = std::ranges::any_of(files_, [](const auto& file) {
    std::error_code ignored;
    return std::filesystem::is_other(file, ignored);
  });
  watch_projections_of(invocation);
  read_ = seen_ = stamps();
}

void ConfigWatch::watch_files_of(const Invocation& invocation) {
  for (const Settings& stream : invocation.streams) {
    for (const Option& option : option_table) {
      if (option.reload != Option::Reload::with_its_file) continue;
      for (const Value& file : stream.all(option)) files_.insert(file.path());
    }
    std::error_code of_single_file;
    for (const Value& abi : stream.all("abi")) files_.merge(abi_paths_in(abi.path(), of_single_file));
  }
}

void ConfigWatch::watch_projections_of(const Invocation& invocation) {
  std::vector<Value> uses;
  for (const Invocation& part : invocation.chains) {
    for (const Settings& stream : part.streams)
      std::ranges::copy(stream.all("projection"), std::back_inserter(uses));
    for (const Settings& section : part.projections) {
      uses.push_back(section.find("use").value());
      if (const auto mapping = section.find("mapping")) files_.insert(mapping->path());
    }
  }
  for (const Value& use : uses) {
    files_.insert(use.path());
    std::error_code of_built_in;
    for (const auto& entry : std::filesystem::directory_iterator(use.path(), of_built_in)) {
      if (entry.path().extension() == ".sql") files_.insert(entry.path());
    }
  }
}

ConfigWatch::Stamps ConfigWatch::stamps() const {
  Stamps found;
  for (const std::filesystem::path& file : files_) {
    struct stat status {};
    stat(file.c_str(), &status);
    found[file] = fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                              status.st_ctim.tv_nsec);
  }
  return found;
}

void ConfigWatch::check(const Accept& accept) {
  if (is_fixed_) return;
  // A file that is still being written would read as a shorter one.
  const Stamps now = stamps();
  if (std::exchange(seen_, now) == now && now != read_) read(accept);
}

void ConfigWatch::reload(const Accept& accept) {
  seen_ = stamps();
  if (is_fixed_) {
    log::warning("keeping the settings as they are: some came from a pipe, which can be read only once");
  } else if (read(accept)) {
    log::info("reloaded the settings");
  }
}

bool ConfigWatch::read(const Accept& accept) {
  read_ = seen_;
  try {
    const Invocation fresh = read_invocation(first_.line);
    // The files are watched even if the settings are refused, since the user may fix the error in one of
    // them.
    watch_files_of(fresh);
    watch_projections_of(fresh);
    read_.merge(stamps());
    accept(fresh);
    warn_of_process_settings(first_.settings, fresh.settings);
    return true;
  } catch (const UsageError& error) {
    log::warning("keeping the settings as they are: {}", error.what());
    return false;
  }
}

endpoints::EndpointLists watched_endpoints(const Invocation& invocation, const FetchSettings& settings) {
  warn_of_skipped(settings.named, {});
  return [watch = ConfigWatch(invocation), good = settings.named]() mutable {
    watch.check([&](const Invocation& fresh) {
      const NamedEndpoints named = named_endpoints(fresh.settings);
      require_endpoints_stay(good, named);
      warn_of_skipped(named, std::exchange(good, named));
    });
    return good.lists;
  };
}

void require_endpoints_stay(const NamedEndpoints& before, const NamedEndpoints& fresh) {
  if (fresh.lists.empty() && !before.lists.empty())
    throw UsageError("the config file no longer names an endpoint");
}

void warn_of_skipped(const NamedEndpoints& fresh, const NamedEndpoints& before) {
  if (fresh.warnings == before.warnings) return;
  for (const std::string& warning : fresh.warnings) log::warning("{}", warning);
}

}  // namespace ethidx::config
