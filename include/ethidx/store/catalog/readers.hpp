// Logins that read the data, and no endpoint, error or setting.
#pragma once

#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

enum class ReaderLogin { by_password, by_socket };

/// Makes the role if there is none, and lets it read. Returns its new password, unless the password is not
/// ethidx's to set. It needs a transaction, and throws UsageError for a role that can do more than read.
std::optional<std::string> add_reader(pg::Connection& db, const std::string& name, ReaderLogin login);

/// Keeps other roles from taking ethidx's locks and from filling the disk. It changes the whole database, so
/// it is only for one that is ethidx's alone.
void restrict_other_roles(pg::Connection& db);

/// Call it for each new typed view and table of a projection.
void share_with_readers(pg::Connection& db, const std::string& relation);

/// What makes the role unfit to be a reader, such as "is a superuser", if anything does.
std::optional<std::string> excess_rights(pg::Connection& db, const std::string& role);

}  // namespace ethidx::store
