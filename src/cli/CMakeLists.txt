# The command-line client.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_executable(cinnabar-cli ../programs/cli_main.c ${cli_sources})
target_link_libraries(cinnabar-cli cinnabar edit)
target_link_options(cinnabar-cli PRIVATE -fno-lto)
set_target_properties(cinnabar-cli PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
