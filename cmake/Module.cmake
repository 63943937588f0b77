# ethidx_module(NAME [USES module...] [LIBRARIES target...]) builds src/NAME as the library ethidx_NAME.
function(ethidx_module name)
  cmake_parse_arguments(ARG "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  list(TRANSFORM ARG_USES PREPEND ethidx_)
  add_library(ethidx_${name} STATIC ${sources})
  target_include_directories(ethidx_${name} PUBLIC "${PROJECT_SOURCE_DIR}/include"
                             PRIVATE "${PROJECT_SOURCE_DIR}/src/${name}")
  target_link_libraries(ethidx_${name} PUBLIC ${ARG_USES} ${ARG_LIBRARIES})
  target_precompile_headers(ethidx_${name} REUSE_FROM ethidx_headers)
  set_target_properties(ethidx_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${ETHIDX_FILES_TOGETHER})
endfunction()
