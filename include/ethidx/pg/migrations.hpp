#pragma once

#include "ethidx/pg/database.hpp"
#include "ethidx/pg/flyway.hpp"

namespace ethidx::pg {

/// Applies what is pending, as Flyway would, and returns their file names.
/// A schema that is another program's, or a newer ethidx's, is refused untouched.
std::vector<std::string> migrate(Session& session, const std::vector<Migration>& migrations);

/// The first migration that is not applied, or null. It refuses the same schemas, and writes nothing.
const Migration* first_pending(Session& session, const std::vector<Migration>& migrations);

}  // namespace ethidx::pg
