# ethidx_module(NAME [USES module...] [LIBRARIES target...]) builds src/NAME as the library ethidx_NAME.
function(ethidx_module name)
  cmake_parse_arguments(ARG "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  list(TRANSFORM ARG_USES PREPEND ethidx_)
  add_library(ethidx_${name} STATIC ${sources})
  target_include_directories(ethidx_${name} PUBLIC "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(ethidx_${name} PUBLIC ${ARG_USES} ${ARG_LIBRARIES})
endfunction()
