#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/projection/definition.hpp"

namespace ethidx::projection {

/// All that a projection's state depends on, besides the events.
struct Definition {
  std::string name;
  ChainId chain_id = 0;
  std::string source;  ///< A built-in's name, or a folder's whole path.
  Files files;
  std::map<StreamId, BlockNumber> first_blocks;

  bool operator==(const Definition&) const = default;
};

/// What to do when a projection's name is stored for wholly other streams.
enum class IfTaken { redefine, take_another };

/// Checks the SQL and stores it. If it differs from what is stored, a rebuild begins. Returns the name.
std::string register_projection(pg::Session& session, const Definition& definition, IfTaken if_taken);
/// The same, and a rebuild begins in any case.
void begin_rebuild(pg::Session& session, const Definition& definition);
/// Begins a rebuild of each stored projection of tokens of the chain whose SQL an upgrade or an ABI has
/// outdated. Returns the names of all that are in a rebuild.
std::vector<std::string> update_token_projections(pg::Session& session, ChainId chain_id);

/// Removes it with its rows, and with the tables that no other projection shares.
void remove_projection(pg::Session& session, const std::string& name);

std::optional<Definition> stored_definition(pg::Connection& db, const std::string& name);
std::vector<std::string> stored_names(pg::Connection& db, std::optional<ChainId> chain_id);
std::vector<std::string> table_names(pg::Connection& db, const std::string& name);

/// Call it when the user drops the blocks from `from` on, so that a rebuild does not wait for them.
void give_up_blocks(pg::Connection& db, ChainId chain_id, BlockNumber from);

}  // namespace ethidx::projection
