#pragma once

#include "ethidx/config/invocation.hpp"
#include "ethidx/config/stream_request.hpp"
#include "ethidx/projection/registry.hpp"

namespace ethidx::config {

/// What the user asks of one projection, checked as far as it can be without the database.
struct ProjectionRequest {
  std::string name;
  std::string source;  ///< A built-in's name, or a folder's whole path.
  projection::Files files;
  std::set<std::string> streams;
  projection::IfTaken if_taken = projection::IfTaken::redefine;
  bool needs_whole_history = false;
};

/// Those of the config file's sections and of `--projection`, for a chain's part of the invocation and the
/// requests of its streams.
std::vector<ProjectionRequest> read_projection_requests(const Invocation& part,
                                                        const std::vector<StreamRequest>& streams);

/// The SQL of what `use` names. On an EVM chain its events are looked up in `abis`, and then in the library.
projection::Files projection_files(const Value& use, const Settings& settings, bool on_aptos,
                                   const std::vector<abi::Abi>& abis);

/// The name of the extra stream that fetches the deposits and withdrawals which erc20 needs and `stream`
/// leaves out.
std::string deposits_stream_name(const std::string& stream);

/// A built-in's name, or a folder's whole path.
std::string projection_source(const Value& use);

}  // namespace ethidx::config
