# The libFuzzer targets. Every build describes them, for clang-tidy, but only Clang's can link them.
add_library(fuzz-support OBJECT EXCLUDE_FROM_ALL rig.c values.c)
target_link_libraries(fuzz-support PUBLIC cinnabar)
# rig.c stands in for these.
target_link_options(fuzz-support INTERFACE
                    LINKER:--wrap=clock_unix_us,--wrap=pipeline_serve_others,--wrap=process_fail
                    LINKER:--wrap=socket,--wrap=getaddrinfo,--wrap=fsync)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} fuzz-support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz_commands PRIVATE command_mutator.c)
