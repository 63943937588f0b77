#include "ethidx/base/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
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

// Runs between fork and exec, where only system calls are safe.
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
  return !command.account || (setgroups(0, nullptr) == 0 && setgid(command.account->group) == 0 &&
                              setuid(command.account->user) == 0);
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

  const pid_t child = fork();
  if (child < 0) throw Error("cannot start {}: {}", words.front(), std::strerror(errno));
  if (child == 0) {
    if (prepare_child(command)) execve(word_pointers[0], word_pointers.data(), environment_pointers.data());
    _exit(cannot_run);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error("lost {}: {}", words.front(), std::strerror(errno));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace ethidx
