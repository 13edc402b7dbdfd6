cmake_minimum_required(VERSION 3.16)
project(probe_fortran_example Fortran)

find_package(OpenMP REQUIRED)
find_package(probe 0.1 REQUIRED)
set(PROBE_LIBRARY probe::probe CACHE STRING "probe::probe or probe::static")

add_executable(columns columns.f90)
target_link_libraries(columns PRIVATE probe::fortran ${PROBE_LIBRARY} OpenMP::OpenMP_Fortran)
