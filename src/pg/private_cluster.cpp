#include "ethidx/pg/private_cluster.hpp"

#include <fcntl.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <fstream>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/files.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/time.hpp"
#include "ethidx/pg/location.hpp"

namespace ethidx::pg {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view socket_name = ".s.PGSQL.5432";
constexpr auto longest_start = 10min;  // Recovery after a crash can take minutes.

constexpr std::string_view settings = R"(
# Set by ethidx. With no port, the folder's permissions are what keeps other users out.
listen_addresses = ''
port = 5432
unix_socket_directories = '.'
unix_socket_permissions = 0700
max_connections = 300
shared_buffers = 512MB
max_wal_size = 8GB
# The log's files are kept for reuse, since filling a new one with zeros holds up every writer.
min_wal_size = 1GB
wal_buffers = 32MB
checkpoint_timeout = 15min
timezone = 'UTC'
log_checkpoints = off
)";

constexpr int64_t restrained_memory_bytes = 512 << 20;

// They go before initdb's rules, which refuse every host. The first rule that fits decides.
constexpr std::string_view tcp_rules = R"(# Set by ethidx, for --db-listen.
host all      ethidx all reject
host postgres all    all scram-sha-256
)";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// PostgreSQL refuses to run as root.
std::optional<Account> server_account() {
  if (geteuid() != 0) return std::nullopt;
  for (const char* name : {"postgres", "nobody"}) {
    if (const passwd* entry = getpwnam(name)) return Account{entry->pw_uid, entry->pw_gid};
  }
  throw Error(
      "PostgreSQL cannot run as root, and there is no user postgres; add one, or name a database with --db");
}

/// The service keeps its cluster there too, and could not use what root would leave.
fs::path data_dir_of_root() {
  fs::path folder = "/var/lib/ethidx";
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0 || status.st_uid == 0) return folder;
  throw UsageError(
      "{} belongs to the service; put `ethidxctl` in place of `ethidx` to use its settings, or give --db or "
      "--data-dir",
      folder.string());
}

/// Only one process at a time may create, start or stop the cluster.
class ControlLock {
 public:
  explicit ControlLock(const fs::path& folder) : file_(folder / "control.lock", O_RDWR | O_CREAT) {
    flock(file_.get(), LOCK_EX);
  }

 private:
  FileDescriptor file_;
};

}  // namespace

fs::path default_data_dir() {
  if (const fs::path data_home = environment("XDG_DATA_HOME"); data_home.is_absolute())
    return data_home / "ethidx";
  if (geteuid() == 0) return data_dir_of_root();
  const fs::path home = environment("HOME");
  if (home.empty())
    throw UsageError("HOME is not set; name a folder with --data-dir, or a database with --db");
  return home / ".local/share/ethidx";
}

fs::path postgres_program(const std::string& name, std::optional<int64_t> major) {
  // Debian keeps the server's programs off the PATH, one folder a version.
  std::map<int64_t, fs::path> installed;
  std::error_code none_there;
  for (const auto& entry : fs::directory_iterator("/usr/lib/postgresql", none_there)) {
    const auto version = parse_integer(entry.path().filename().string());
    if (version && fs::exists(entry.path() / "bin" / name)) installed[*version] = entry.path() / "bin" / name;
  }
  if (major && installed.contains(*major)) return installed[*major];
  if (!major && !installed.empty()) return installed.rbegin()->second;
  const std::string search_path = environment("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    if (fs::path path = fs::path(folder) / name; path.is_absolute() && access(path.c_str(), X_OK) == 0)
      return path;
  }
  throw Error(
      "PostgreSQL's {} is not installed; run `apt install postgresql{}`, or name a database with --db", name,
      major ? fmt::format("-{}", *major) : "");
}

bool PrivateCluster::exists(const fs::path& data_dir) {
  // A folder that cannot be entered may hold one.
  std::error_code unreadable;
  return fs::exists(data_dir / "postgres", unreadable) || unreadable;
}

PrivateCluster::PrivateCluster(const fs::path& data_dir, IfAbsent if_absent, std::optional<TcpAddress> tcp)
    : folder_(fs::absolute(data_dir).lexically_normal()),
      cluster_(folder_ / "postgres"),
      account_(server_account()),
      tcp_(std::move(tcp)) {
  if (if_absent == IfAbsent::fail && !exists(folder_)) {
    throw Error("there is no private cluster in {}; index a range first, or name a database with --db",
                folder_.string());
  }
  std::error_code problem;
  if (fs::create_directories(folder_, problem)) fs::permissions(folder_, fs::perms::owner_all);
  if (problem || access(folder_.c_str(), W_OK | X_OK) != 0) {
    throw Error("cannot use {}: {}; name a folder of your own with --data-dir", folder_.string(),
                problem ? problem.message() : "Permission denied");
  }

  const ControlLock lock(folder_);
  if (!fs::exists(cluster_)) create();
  if (!has_lasting_url()) shortcut_.emplace(cluster_, O_RDONLY | O_DIRECTORY);
  flock(users_lock_.emplace(folder_ / "users.lock", O_RDWR | O_CREAT).get(), LOCK_SH);
  start();
}

PrivateCluster::~PrivateCluster() {
  try {
    const ControlLock lock(folder_);
    const bool last_user = flock(users_lock_->get(), LOCK_EX | LOCK_NB) == 0;
    users_lock_.reset();
    if (!last_user || fs::exists(folder_ / "keep-running") || !running()) return;
    stop();
  } catch (const std::exception& failure) {
    log::warning("could not stop the private cluster: {}", failure.what());
  }
}

bool PrivateCluster::has_lasting_url() const {
  const std::string socket = cluster_ / socket_name;
  return socket.size() < sizeof(sockaddr_un::sun_path) && socket.find(',') == std::string::npos;
}

std::string PrivateCluster::url() const {
  const std::string host =
      shortcut_ ? fmt::format("/proc/{}/fd/{}", getpid(), shortcut_->get()) : cluster_.string();
  return to_url({{"host", host}, {"port", "5432"}, {"user", "ethidx"}, {"dbname", "postgres"}});
}

std::optional<PrivateCluster::TcpAddress> PrivateCluster::tcp_address() const {
  // The fourth line has the port, and the sixth the address.
  const std::string text = read_text_file(cluster_ / "postmaster.pid", 1 << 16);
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.size() < 6 || lines[5].empty()) return std::nullopt;
  return TcpAddress{std::string(lines[5]), parse_integer(lines[3]).value()};
}

void PrivateCluster::restrain(int64_t process_id) const {
  if (!restrain_process(static_cast<pid_t>(process_id), account_, restrained_memory_bytes))
    log::warning("could not limit the memory and priority of the server process that runs SQL from the API");
}

void PrivateCluster::start_if_stopped() const {
  const ControlLock lock(folder_);
  start();
}

void PrivateCluster::keep_running(bool keep) const {
  if (keep) {
    const FileDescriptor marker(folder_ / "keep-running", O_WRONLY | O_CREAT);
  } else {
    fs::remove(folder_ / "keep-running");
  }
}

// Made under another name, so that a kill leaves either a whole cluster or none.
void PrivateCluster::create() const {
  log::info("creating a private PostgreSQL cluster in {}", folder_.string());
  std::error_code still_in_use;  // by the initdb of a killed process
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (entry.path().filename().string().starts_with("postgres.new-"))
      fs::remove_all(entry.path(), still_in_use);
  }
  const fs::path fresh = folder_ / fmt::format("postgres.new-{}", getpid());
  fs::create_directory(fresh);
  fs::permissions(fresh, fs::perms::owner_all);
  if ((account_ && chown(fresh.c_str(), account_->user, account_->group) != 0) ||
      run_tool(fresh, {"initdb", "--username=ethidx", "--auth-local=trust", "--auth-host=reject",
                       "--encoding=UTF8", "--locale=C.UTF-8"}) != 0) {
    throw Error("cannot create a PostgreSQL cluster in {}: {}", folder_.string(), last_logged());
  }
  std::ofstream(fresh / "postgresql.conf", std::ios::app) << settings;
  fs::rename(fresh, cluster_);
}

std::string PrivateCluster::prepare_tcp(const TcpAddress& tcp) const {
  const fs::path rules = cluster_ / "pg_hba.conf";
  if (const std::string old = read_text_file(rules, 1 << 20); old.find(tcp_rules) == std::string::npos)
    std::ofstream(rules) << tcp_rules << old;
  // The port is part of the socket's name, and URLs have the usual one. A server on that port replaces the
  // link.
  const std::string own_socket = fmt::format(".s.PGSQL.{}", tcp.port);
  fs::remove(cluster_ / socket_name);
  if (own_socket != socket_name) fs::create_symlink(own_socket, cluster_ / socket_name);
  return fmt::format("--options=-c listen_addresses={} -c port={}", tcp.host, tcp.port);
}

void PrivateCluster::stop() const {
  if (run_tool(cluster_, {"pg_ctl", "stop", "--mode=fast", "--timeout=600"}) != 0)
    throw Error("{}", last_logged());
}

// A server that a killed process was starting or stopping needs a moment, hence the repeats.
void PrivateCluster::start() const {
  if (tcp_ && running() && tcp_address() != tcp_) {
    log::info("restarting the private cluster, so that it listens on port {} of {}", tcp_->port, tcp_->host);
    stop();
  }
  constexpr int most_starts = 5;
  const Instant deadline = Clock::now() + longest_start;
  for (int starts = 0; PQping(url().c_str()) != PQPING_OK; sleep_for(50ms * starts, {})) {
    if (Clock::now() > deadline || starts == most_starts) {
      throw Error("the private cluster in {} does not start: {}", folder_.string(), last_logged());
    }
    if (running()) {
      sleep_for(100ms, {});
      continue;
    }
    std::vector<std::string> words{"pg_ctl", "start", "--timeout=600"};
    if (tcp_) words.push_back(prepare_tcp(*tcp_));
    if (run_tool(cluster_, words) == 0) return;
    ++starts;
  }
}

bool PrivateCluster::running() const {
  return PQping(url().c_str()) != PQPING_NO_RESPONSE;
}

int PrivateCluster::run_tool(const fs::path& cluster, std::vector<std::string> words) const {
  const fs::path version_file = cluster / "PG_VERSION";
  const auto major =
      fs::exists(version_file) ? parse_integer(trim(read_text_file(version_file, 100))) : std::nullopt;
  words.front() = postgres_program(words.front(), major);

  // Root's server runs as another user, who may not be able to pass through the folders above the cluster.
  // An inherited descriptor leads there without them.
  const FileDescriptor entrance(cluster, O_RDONLY | O_DIRECTORY);
  const std::string path = account_ ? fmt::format("/proc/self/fd/{}", entrance.get()) : cluster.string();
  const FileDescriptor output(folder_ / "postgres.log", O_WRONLY | O_CREAT | O_APPEND);
  return run_command({.words = std::move(words),
                      .environment = {{"PGDATA", path}, {"PATH", "/usr/bin:/bin"}},
                      .account = account_,
                      .output = &output,
                      .inherited = &entrance});
}

std::string PrivateCluster::last_logged() const {
  const fs::path path = folder_ / "postgres.log";
  std::ifstream file(path);
  std::string cause;
  for (std::string line; std::getline(file, line);) {
    if (line.find("FATAL:") != std::string::npos || line.find("error:") != std::string::npos)
      cause = line + "; ";
  }
  return fmt::format("{} see {}", printable(cause), path.string());
}

}  // namespace ethidx::pg
