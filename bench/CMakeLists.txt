# The programs that `make bench` drives.
add_custom_target(bench-programs)
foreach(name load engine)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.c rounds.c)
  target_link_libraries(${name} cinnabar)
  target_link_options(${name} PRIVATE ${program_link_options})
  add_dependencies(bench-programs ${name})
endforeach()
