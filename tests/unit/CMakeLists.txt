find_package(Catch2 2.13 REQUIRED)

# Optimising test code would double the build for nothing.
add_compile_options(-O0)
ethidx_precompile(ethidx_test_headers ${ETHIDX_COMMON_HEADERS} <catch2/catch.hpp>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(ethidx_test_support STATIC ${support_sources})
target_include_directories(ethidx_test_support PUBLIC .)
target_link_libraries(ethidx_test_support PUBLIC Catch2::Catch2 Boost::json ethidx_base)
target_compile_definitions(ethidx_test_support PUBLIC ETHIDX_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

set(queue_launcher node "${PROJECT_SOURCE_DIR}/tests/support/with-rabbitmq.mjs")

# Each folder named after a module is one test program.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *)
foreach(module IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp)
  if(TARGET ethidx_${module} AND sources)
    add_executable(${module}_tests ${sources})
    target_link_libraries(${module}_tests PRIVATE ethidx_test_support ethidx_${module})
    target_include_directories(${module}_tests PRIVATE "${PROJECT_SOURCE_DIR}/src/${module}")
    target_precompile_headers(${module}_tests REUSE_FROM ethidx_test_headers)
    set_target_properties(${module}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    add_test(NAME ${module} COMMAND ${${module}_launcher} $<TARGET_FILE:${module}_tests>)
  endif()
endforeach()
