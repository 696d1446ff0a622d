# find_package(Pacer): Pacer::rti1516e and Pacer::fedtime1516e for C++, Pacer::pacer and
# Pacer::pacer_static for C.
include("${CMAKE_CURRENT_LIST_DIR}/PacerCxx.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/PacerC.cmake")
if(NOT TARGET Pacer::pacer)
  get_filename_component(pacer_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  pacer_import_c("${pacer_prefix}/include" "${pacer_prefix}/lib")
endif()
