# ethidx_embed(TARGET FUNCTION PATTERN) compiles the matching files into TARGET, behind a function that
# include/ethidx/base/embedded.hpp declares.
function(ethidx_embed target function pattern)
  file(GLOB paths CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${pattern}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME name)
    file(SIZE "${path}" size)
    file(READ "${path}" hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND entries "    {\"${name}\", {\"${escaped}\", ${size}}},\n")
  endforeach()
  set(source "${PROJECT_BINARY_DIR}/embedded/${function}.cpp")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "ethidx/base/embedded.hpp"
std::vector<ethidx::EmbeddedFile> ethidx::@function@() {
  return {
@entries@  };
}
]])
  target_sources(${target} PRIVATE "${source}")
endfunction()
