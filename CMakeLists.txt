cmake_minimum_required(VERSION 3.22)
project(cinnabar C)

set(SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")
set(SANITIZED_SPEED -O1 CACHE STRING "How far to optimise a build with sanitizers")
option(COVERAGE "Count the lines that run" OFF)
option(LTO "Optimise across files" ON)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Handlers share one signature, and table rows leave out the fields that they do not need.
add_compile_options(-g -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-unused-parameter -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE)

find_package(Threads REQUIRED)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(programs|cli)/")
add_library(cinnabar STATIC ${library_sources})
target_include_directories(cinnabar PUBLIC src)
target_link_libraries(cinnabar PUBLIC Threads::Threads)

if(SANITIZE)
  target_compile_options(cinnabar PUBLIC ${SANITIZED_SPEED} -fno-omit-frame-pointer
                                         -fsanitize=${SANITIZE} -fno-sanitize-recover=all)
  target_link_options(cinnabar PUBLIC -fsanitize=${SANITIZE})
  if(CMAKE_C_COMPILER_ID STREQUAL Clang AND SANITIZE MATCHES address)
    # Clang lacks GCC's macro, and objects to adding zero to the null pointer of an empty vector.
    target_compile_options(cinnabar PUBLIC -D__SANITIZE_ADDRESS__ -fno-sanitize=pointer-overflow)
  endif()
else()
  # Linked statically, because a call through the PLT for each allocation shows in profiles.
  find_library(JEMALLOC libjemalloc_pic.a REQUIRED)
  target_compile_options(cinnabar PUBLIC -O3 -fno-plt)
  target_compile_definitions(cinnabar PRIVATE USE_JEMALLOC)
  target_link_libraries(cinnabar PUBLIC ${JEMALLOC})
  if(LTO)
    # Fat objects let the many small test programs link without it.
    target_compile_options(cinnabar PRIVATE -flto -ffat-lto-objects)
    # The default budget for inlining runs out before it reaches the small steps of a lookup.
    set(program_link_options -flto=auto -O3 --param=inline-unit-growth=150)
  endif()
endif()

if(COVERAGE)
  target_compile_options(cinnabar PUBLIC -O0 --coverage -fprofile-update=atomic)
  target_link_options(cinnabar PUBLIC --coverage)
endif()

find_path(LUA_HEADERS lua-cjson.h PATH_SUFFIXES lua5.1 REQUIRED)
target_include_directories(cinnabar SYSTEM PUBLIC ${LUA_HEADERS})
target_link_libraries(cinnabar PUBLIC liblua5.1-cjson.a liblua5.1-bitop.a liblua5.1.a ssl crypto lzf m)

add_executable(cinnabar-server src/programs/server_main.c)
target_link_libraries(cinnabar-server cinnabar)
target_link_options(cinnabar-server PRIVATE ${program_link_options})

add_executable(cinnabar-check src/programs/check_main.c)
target_link_libraries(cinnabar-check cinnabar)
target_link_options(cinnabar-check PRIVATE -fno-lto)

add_subdirectory(src/cli)
add_subdirectory(bench)
add_subdirectory(tests/fuzz)

enable_testing()
add_custom_target(unit-tests)
add_library(faults MODULE EXCLUDE_FROM_ALL tests/support/faults.c)
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY unit)
add_dependencies(unit-tests faults)
file(GLOB_RECURSE unit_test_sources CONFIGURE_DEPENDS tests/unit/test_*.c)
foreach(source ${unit_test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE tests/unit)
  target_link_libraries(${name} cinnabar cmocka)
  target_link_options(${name} PRIVATE -fno-lto)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
