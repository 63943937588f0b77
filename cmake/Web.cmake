# ethidx_embed_web(TARGET) bundles the dashboard and compiles it into TARGET, behind web_files().
function(ethidx_embed_web target)
  find_program(NODE node REQUIRED)
  set(web "${PROJECT_SOURCE_DIR}/web")
  set(bundle "${PROJECT_BINARY_DIR}/web")
  set(source "${PROJECT_BINARY_DIR}/embedded/web_files.cpp")
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS "${web}/src/*")

  add_custom_command(
    OUTPUT "${web}/node_modules/.package-lock.json"
    COMMAND "${PROJECT_SOURCE_DIR}/scripts/install-node-modules" web
    DEPENDS "${web}/package-lock.json"
    COMMENT "Installing the dashboard's npm packages"
    VERBATIM)
  add_custom_command(
    OUTPUT "${source}"
    COMMAND "${NODE}" "${web}/bundle.mjs" "${bundle}"
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${source}" -DFUNCTION=web_files "-DFOLDER=${bundle}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedFolder.cmake"
    DEPENDS ${inputs} "${web}/bundle.mjs" "${web}/recipes.mjs" "${PROJECT_SOURCE_DIR}/docs/guides/recipes.md"
            "${web}/tsconfig.json" "${web}/node_modules/.package-lock.json"
    COMMENT "Bundling the dashboard"
    VERBATIM)
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
