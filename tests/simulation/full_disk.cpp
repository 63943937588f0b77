// Preloaded into PostgreSQL: while the file that FULL_DISK_FLAG names exists, no table or log can grow.
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  static const auto real = reinterpret_cast<decltype(&pwrite)>(dlsym(RTLD_NEXT, "pwrite"));
  static const char* const flag = std::getenv("FULL_DISK_FLAG");
  struct stat status {};
  if (access(flag, F_OK) == 0 && fstat(file, &status) == 0 &&
      offset + static_cast<off_t>(count) > status.st_size) {
    errno = ENOSPC;
    return -1;
  }
  return real(file, bytes, count, offset);
}
