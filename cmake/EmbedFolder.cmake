# cmake -DSOURCE=... -DFUNCTION=... -DFOLDER=... -P EmbedFolder.cmake embeds files that the build itself made.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/Embed.cmake")

file(GLOB paths "${FOLDER}/*")
ethidx_write_embedded("${SOURCE}" ${FUNCTION} ${paths})
