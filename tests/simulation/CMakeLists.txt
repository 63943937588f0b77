add_library(full_disk MODULE full_disk.cpp)
set_target_properties(full_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
