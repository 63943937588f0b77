#include "ethidx/base/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <functional>
#include <thread>

#include "ethidx/base/errors.hpp"

namespace ethidx {
namespace {

constexpr int cannot_run = 127;

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> entries;
  entries.reserve(command.environment.size());
  for (const auto& [name, value] : command.environment) entries.push_back(fmt::format("{}={}", name, value));
  for (char** entry = environ; command.output == nullptr && *entry != nullptr; ++entry) {
    if (!command.environment.contains(std::string(*entry, std::strcspn(*entry, "="))))
      entries.emplace_back(*entry);
  }
  return entries;
}

// The next ones run after a fork, where only system calls are safe.

bool become(const std::optional<Account>& account) {
  return !account ||
         (setgroups(0, nullptr) == 0 && setgid(account->group) == 0 && setuid(account->user) == 0);
}

bool confine_to_last_core(pid_t process) {
  cpu_set_t cores;
  if (sched_getaffinity(process, sizeof cores, &cores) != 0) return false;
  for (int core = 0; CPU_COUNT(&cores) > 1; ++core) CPU_CLR(core, &cores);
  return sched_setaffinity(process, sizeof cores, &cores) == 0;
}

bool lower_priority(pid_t process, const char* session_file) {
  // Linux may share the processor among sessions first, and takes ten changes of their weights a second.
  const int session = open(session_file, O_WRONLY);
  for (int tries = 0; session >= 0 && write(session, "19", 2) < 0 && errno == EAGAIN && tries < 5; ++tries)
    usleep(100'000);

  // As the kernel's sched_attr, which glibc lacks. With the shortest slice, others that wake need not wait
  // for it.
  struct {
    uint32_t size = 48;
    uint32_t policy = SCHED_BATCH;
    uint64_t flags = 0;
    int32_t nice = 19;
    uint32_t priority = 0;
    uint64_t slice_ns = 100'000;
    std::array<uint64_t, 2> unused{};
  } attributes;
  return syscall(SYS_sched_setattr, process, &attributes, 0) == 0;
}

bool prepare_child(const Command& command) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGPIPE, SIG_DFL);
  if (command.output != nullptr) {
    const int nothing = open("/dev/null", O_RDONLY);
    if (setsid() < 0 || chdir("/") != 0 || dup2(nothing, STDIN_FILENO) < 0) return false;
    if (dup2(command.output->get(), STDOUT_FILENO) < 0 || dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
      return false;
    // A server that outlives us must not hold our caller's pipes and locks.
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  }
  if (command.inherited != nullptr && fcntl(command.inherited->get(), F_SETFD, 0) != 0) return false;
  return become(command.account);
}

/// Returns the exit status of a child that calls `work`, or 128 plus the signal that killed it.
int run_in_child(std::string_view name, const std::function<int()>& work) {
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start {}: {}", name, std::strerror(errno));
  if (child == 0) _exit(work());
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error("lost {}: {}", name, std::strerror(errno));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

FileDescriptor::FileDescriptor(const std::filesystem::path& path, int flags)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0600)) {
  if (descriptor_ < 0) throw Error("cannot open {}: {}", path.string(), std::strerror(errno));
}

FileDescriptor::~FileDescriptor() {
  close(descriptor_);
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

// By default glibc gives each thread a heap and moves ever larger buffers into it, so every heap grows to its
// own worst moment and stays there.
void tune_allocator() {
  constexpr int least_mapped_bytes = 8 << 20;
  constexpr int most_idle_bytes = 16 << 20;
  mallopt(M_MMAP_THRESHOLD, least_mapped_bytes);
  mallopt(M_TRIM_THRESHOLD, most_idle_bytes);
  mallopt(M_ARENA_MAX, std::max(1, static_cast<int>(std::thread::hardware_concurrency() / 2)));
}

int run_command(const Command& command) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = environment_of(command);
  const std::vector<char*> word_pointers = pointers_to(words);
  const std::vector<char*> environment_pointers = pointers_to(environment);

  return run_in_child(words.front(), [&] {
    if (prepare_child(command)) execve(word_pointers[0], word_pointers.data(), environment_pointers.data());
    return cannot_run;
  });
}

bool restrain_process(pid_t process, const std::optional<Account>& account, size_t memory_bytes) {
  const std::string session_file = fmt::format("/proc/{}/autogroup", process);
  const rlimit memory{memory_bytes, memory_bytes};
  return run_in_child("a process", [&] {
           const bool is_done = become(account) && prlimit(process, RLIMIT_DATA, &memory, nullptr) == 0 &&
                                confine_to_last_core(process) &&
                                lower_priority(process, session_file.c_str());
           return is_done ? 0 : cannot_run;
         }) == 0;
}

}  // namespace ethidx
