# Runs during `cmake --install`, since only then is the prefix known that these files name.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
string(REGEX REPLACE "/$" "" prefix "${prefix}")
if(prefix MATCHES "^/usr(/local)?$")
  set(etc /etc/ethidx)
else()
  set(etc "${prefix}/etc/ethidx")
endif()

macro(install_filled_in template path)
  message(STATUS "Installing: $ENV{DESTDIR}${path}")
  configure_file("${deploy}/${template}" "$ENV{DESTDIR}${path}" @ONLY FILE_PERMISSIONS ${ARGN})
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${path}")
endmacro()

set(private OWNER_READ OWNER_WRITE)
set(readable ${private} GROUP_READ WORLD_READ)
install_filled_in(ethidxctl "${prefix}/sbin/ethidxctl" ${readable} OWNER_EXECUTE GROUP_EXECUTE WORLD_EXECUTE)

set(role "indexer")
set(command "ethidx")
install_filled_in(systemd/unit.in "${prefix}/lib/systemd/system/ethidx.service" ${readable})
set(role "worker")
set(command "ethidx worker")
install_filled_in(systemd/unit.in "${prefix}/lib/systemd/system/ethidx-worker.service" ${readable})

# Settings that are there already are the user's.
if(NOT EXISTS "$ENV{DESTDIR}${etc}/ethidx.toml")
  install_filled_in(etc/ethidx.toml "${etc}/ethidx.toml" ${readable})
endif()
if(NOT EXISTS "$ENV{DESTDIR}${etc}/ethidx.env")
  install_filled_in(etc/ethidx.env "${etc}/ethidx.env" ${private})
endif()
