# find_package(probe) gives probe::probe and probe::static. If Fortran is enabled, it also gives probe::fortran, which
# compiles the Fortran modules with the project's own compiler: link it ahead of one of the other two.
get_filename_component(_probe_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET probe::probe)
  add_library(probe::probe SHARED IMPORTED)
  set_target_properties(probe::probe PROPERTIES
    IMPORTED_LOCATION "${_probe_prefix}/lib/libprobe_c.so"
    IMPORTED_NO_SONAME TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${_probe_prefix}/include/probe")

  add_library(probe::static STATIC IMPORTED)
  set_target_properties(probe::static PROPERTIES
    IMPORTED_LOCATION "${_probe_prefix}/lib/libprobe_c.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_probe_prefix}/include/probe"
    INTERFACE_LINK_LIBRARIES "pthread;${CMAKE_DL_LIBS};m")
endif()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET probe_fortran)
  add_library(probe_fortran STATIC EXCLUDE_FROM_ALL
    "${_probe_prefix}/share/probe/probe.f90" "${_probe_prefix}/share/probe/yomhook.f90"
    "${_probe_prefix}/share/probe/dr_hook_watch_mod.f90")
  set_target_properties(probe_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/probe_modules"
    POSITION_INDEPENDENT_CODE TRUE)
  target_include_directories(probe_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/probe_modules")
  add_library(probe::fortran ALIAS probe_fortran)
endif()

unset(_probe_prefix)
