#include "ethidx/base/files.hpp"

#include <simdjson.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx {

std::string read_text_file(const std::filesystem::path& path, size_t max_bytes) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw UsageError("cannot read {}: {}; check the path", path.string(), std::strerror(errno));

  std::string text;
  std::array<char, 65536> buffer{};
  for (int count = 0; (count = gzread(file.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<size_t>(count));
    if (text.size() > max_bytes) {
      throw UsageError("{} is over the limit of {} bytes; split it", path.string(),
                       with_commas(static_cast<int64_t>(max_bytes)));
    }
  }
  int status = Z_OK;
  const char* problem = gzerror(file.get(), &status);
  if (status != Z_OK) throw UsageError("cannot read {}; name a whole text or gzip file", problem);
  if (!simdjson::validate_utf8(text) || text.find('\0') != std::string::npos) {
    throw UsageError("{} is not UTF-8 text; save it as UTF-8", path.string());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace ethidx
