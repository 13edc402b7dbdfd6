cmake_minimum_required(VERSION 3.16)
project(probe_c_examples C)

find_package(probe 0.1 REQUIRED)
set(PROBE_LIBRARY probe::probe CACHE STRING "probe::probe or probe::static")

foreach(program sieve hooked)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE ${PROBE_LIBRARY})
endforeach()
