# ethidx_write_embedded(SOURCE FUNCTION PATH...) writes a C++ file that holds those files, behind a function that
# include/ethidx/base/embedded.hpp declares.
function(ethidx_write_embedded source function)
  set(entries "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME name)
    file(SIZE "${path}" size)
    file(READ "${path}" hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND entries "    {\"${name}\", {\"${escaped}\", ${size}}},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "ethidx/base/embedded.hpp"
std::vector<ethidx::EmbeddedFile> ethidx::@function@() {
  return {
@entries@  };
}
]])
endfunction()

# ethidx_embed(TARGET FUNCTION PATTERN) compiles the matching files of the source tree into TARGET.
function(ethidx_embed target function pattern)
  file(GLOB paths CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${pattern}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(source "${PROJECT_BINARY_DIR}/embedded/${function}.cpp")
  ethidx_write_embedded("${source}" ${function} ${paths})
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# ethidx_embed_commit(TARGET) compiles the name of the commit into TARGET.
function(ethidx_embed_commit target)
  set(source "${PROJECT_BINARY_DIR}/embedded/built_commit.cpp")
  add_custom_target(ethidx_commit BYPRODUCTS "${source}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${source}" "-DFOLDER=${PROJECT_SOURCE_DIR}" -P "${PROJECT_SOURCE_DIR}/cmake/Commit.cmake")
  add_dependencies(${target} ethidx_commit)
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
