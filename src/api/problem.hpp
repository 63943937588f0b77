#pragma once

#include "ethidx/base/errors.hpp"

namespace ethidx::api {

struct ProblemKind {
  int status = 0;
  std::string_view code;
};

constexpr ProblemKind bad_request{400, "bad_request"};
constexpr ProblemKind unauthorized{401, "unauthorized"};
constexpr ProblemKind forbidden{403, "forbidden"};
constexpr ProblemKind not_found{404, "not_found"};
constexpr ProblemKind method_not_allowed{405, "method_not_allowed"};
constexpr ProblemKind request_timeout{408, "request_timeout"};
constexpr ProblemKind conflict{409, "conflict"};
constexpr ProblemKind body_too_large{413, "body_too_large"};
constexpr ProblemKind headers_too_large{431, "headers_too_large"};
constexpr ProblemKind internal{500, "internal"};
constexpr ProblemKind busy{503, "busy"};
constexpr ProblemKind database_unavailable{503, "database_unavailable"};
constexpr ProblemKind no_reader{503, "no_reader"};
constexpr ProblemKind query_timeout{503, "query_timeout"};

/// Why a request is answered with an error. The client sees the message.
class Problem : public Error {
 public:
  template <class... Args>
  Problem(ProblemKind kind, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), kind_(kind) {}

  [[nodiscard]] ProblemKind kind() const { return kind_; }

 private:
  ProblemKind kind_;
};

}  // namespace ethidx::api
