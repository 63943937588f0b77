# The Debian package, which `cpack` makes in the build folder.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ethidx project <root@localhost>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "indexer of blockchain events for PostgreSQL")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"ethidx puts every event of a chain into PostgreSQL, decoded and proved against
the chain's receipts. It backfills, follows the head, and serves a dashboard.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The server is for the private cluster. A machine that has the client already goes without it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "ca-certificates, postgresql | postgresql-client, systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, dbus, rabbitmq-server")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/deploy/debian/*")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
