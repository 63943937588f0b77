# What `cmake --install` puts in place. The Debian package holds the same files.
find_program(HELP2MAN help2man REQUIRED)

# Made from --help, so that it cannot fall behind the binary.
set(man "${PROJECT_SOURCE_DIR}/deploy/man")
file(GLOB man_sources "${man}/*")
add_custom_command(TARGET ethidx POST_BUILD
  COMMAND env ETHIDX=$<TARGET_FILE:ethidx>
          "${HELP2MAN}" --no-info "--include=${man}/ethidx.h2m" --output=ethidx.1 "${man}/sectioned-help"
  COMMAND cp "${man}/ethidxctl.8" .
  COMMAND gzip --force --best --no-name ethidx.1 ethidxctl.8
  VERBATIM)
set_property(TARGET ethidx APPEND PROPERTY LINK_DEPENDS ${man_sources})

install(TARGETS ethidx)
install(FILES "${PROJECT_BINARY_DIR}/ethidx.1.gz" DESTINATION share/man/man1)
install(FILES "${PROJECT_BINARY_DIR}/ethidxctl.8.gz" DESTINATION share/man/man8)
install(FILES deploy/completion.bash DESTINATION share/bash-completion/completions RENAME ethidx)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME ethidx.conf)
# As in the source tree, so that the manual's links hold.
install(FILES README.md DESTINATION share/doc/ethidx)
install(DIRECTORY conf docs DESTINATION share/doc/ethidx)
install(FILES deploy/alerts.yml DESTINATION share/doc/ethidx/deploy)
install(DIRECTORY sql DESTINATION share/ethidx)

install(CODE "cmake_policy(VERSION 3.25)")
install(CODE "set(deploy [[${PROJECT_SOURCE_DIR}/deploy]])")
install(SCRIPT cmake/InstallService.cmake)
