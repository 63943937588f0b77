#pragma once

#include <curl/curl.h>

#include <memory>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/time.hpp"

namespace ethidx::net {

using CurlMulti = std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)>;
using CurlEasy = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using CurlUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

inline CurlMulti new_multi() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw Error("cannot start libcurl: {}", curl_easy_strerror(started));
  return {curl_multi_init(), curl_multi_cleanup};
}

inline long to_ms(Duration duration) {
  return std::chrono::ceil<std::chrono::milliseconds>(duration).count();
}

}  // namespace ethidx::net
