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
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-unused-parameter -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE)
# Line numbers are enough for a test's report, and save a fifth of the time.
add_compile_options(-g1)
# A fused multiply-add, as on arm64, rounds once and not twice. That moves GEO's coordinates.
add_compile_options(-ffp-contract=off)

find_package(Threads REQUIRED)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(programs|cli|check)/")
find_path(LUA_HEADERS lua-bitop.h PATH_SUFFIXES lua5.1 REQUIRED)

# What every build of the library shares.
add_library(common INTERFACE)
target_include_directories(common INTERFACE src)
target_include_directories(common SYSTEM INTERFACE ${LUA_HEADERS})
target_link_libraries(common INTERFACE Threads::Threads liblua5.1-bitop.a liblua5.1.a ssl crypto lzf
                                       jansson tre pcre2-8 m)
# interning.c and numerals.c, in src/scripting/lua/, stand in for these.
target_link_options(common INTERFACE
                    LINKER:--wrap=__sprintf_chk,--undefined=__wrap___sprintf_chk
                    LINKER:--wrap=luaS_newlstr)

add_library(cinnabar STATIC ${library_sources})
target_link_libraries(cinnabar PUBLIC common)

# A checked build has ASSERT, lock ranks and pause points. With sanitizers, that is the only build.
# Otherwise it is a second one, for the unit tests and the tests of races.
if(SANITIZE)
  target_compile_definitions(cinnabar PUBLIC CHECKED)
  target_compile_options(cinnabar PUBLIC ${SANITIZED_SPEED} -fno-omit-frame-pointer
                                         -fsanitize=${SANITIZE} -fno-sanitize-recover=all)
  target_link_options(cinnabar PUBLIC -fsanitize=${SANITIZE})
  if(CMAKE_C_COMPILER_ID STREQUAL Clang AND SANITIZE MATCHES address)
    # Clang lacks GCC's macro, and objects to adding zero to the null pointer of an empty vector.
    target_compile_options(cinnabar PUBLIC -D__SANITIZE_ADDRESS__ -fno-sanitize=pointer-overflow)
  endif()
  add_library(checked ALIAS cinnabar)
else()
  # Linked statically, because a call through the PLT for each allocation shows in profiles.
  find_library(JEMALLOC libjemalloc_pic.a REQUIRED)
  target_compile_definitions(common INTERFACE USE_JEMALLOC)
  target_link_libraries(common INTERFACE ${JEMALLOC} m)
  target_compile_options(cinnabar PUBLIC -g2 -O3 -fno-plt -fPIE -fstack-protector-strong)
  target_link_options(cinnabar PUBLIC -pie LINKER:-z,relro,-z,now,--build-id)
  if(NOT COVERAGE)
    # It needs optimisation. Some compilers come with a level of their own.
    target_compile_options(cinnabar PUBLIC -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  endif()
  if(LTO)
    # Fat objects let the small programs link without it.
    target_compile_options(cinnabar PRIVATE -flto -ffat-lto-objects)
    # The default budget for inlining runs out before it reaches the small steps of a lookup.
    set(program_link_options -flto=auto -O3 --param=inline-unit-growth=150)
  endif()

  add_library(checked STATIC EXCLUDE_FROM_ALL ${library_sources})
  target_link_libraries(checked PUBLIC common)
  target_compile_definitions(checked PUBLIC CHECKED)
  target_compile_options(checked PUBLIC -O1)
  set_target_properties(checked PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

if(COVERAGE)
  foreach(library cinnabar checked)
    target_compile_options(${library} PUBLIC -O0 --coverage -fprofile-update=atomic)
    target_link_options(${library} PUBLIC --coverage)
  endforeach()
endif()

add_executable(cinnabar-server src/programs/server_main.c)
target_link_libraries(cinnabar-server cinnabar)
target_link_options(cinnabar-server PRIVATE ${program_link_options})

file(GLOB check_sources CONFIGURE_DEPENDS src/check/*.c)
add_executable(cinnabar-check src/programs/check_main.c ${check_sources})
target_link_libraries(cinnabar-check cinnabar)
target_link_options(cinnabar-check PRIVATE -fno-lto)

add_subdirectory(src/cli)
add_subdirectory(bench)
add_subdirectory(tests/fuzz)

enable_testing()
add_custom_target(unit-tests)
add_library(faults MODULE EXCLUDE_FROM_ALL tests/support/faults.c)
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY unit)
add_executable(checked-server EXCLUDE_FROM_ALL src/programs/server_main.c)
target_link_libraries(checked-server checked)
set_target_properties(checked-server PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit
                                                EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(unit-tests faults checked-server)
file(GLOB_RECURSE unit_test_sources CONFIGURE_DEPENDS tests/unit/test_*.c)
foreach(source ${unit_test_sources})
  # One thread cannot race, and the model tests are slow under ThreadSanitizer.
  file(STRINGS ${source} thread_starts REGEX "thread_start\\(")
  if(SANITIZE STREQUAL thread AND NOT thread_starts)
    continue()
  endif()
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE tests/unit)
  target_link_libraries(${name} checked cmocka)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
