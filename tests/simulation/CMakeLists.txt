add_library(full_disk MODULE full_disk.cpp)
set_target_properties(full_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
# PostgreSQL loads it, and has no sanitizer's runtime.
target_compile_options(full_disk PRIVATE -fno-sanitize=all)
target_link_options(full_disk PRIVATE -fno-sanitize=all)
