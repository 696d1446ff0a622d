# Declares Pacer::pacer and Pacer::pacer_static, the C API.
function(pacer_import_c headers libraries)
  add_library(Pacer::pacer SHARED IMPORTED)
  add_library(Pacer::pacer_static STATIC IMPORTED)
  set_target_properties(Pacer::pacer PROPERTIES
    IMPORTED_LOCATION "${libraries}/libpacer.so" IMPORTED_SONAME libpacer.so)
  set_target_properties(Pacer::pacer_static PROPERTIES
    IMPORTED_LOCATION "${libraries}/libpacer.a" INTERFACE_LINK_LIBRARIES "pthread;dl;m")
  set_target_properties(Pacer::pacer Pacer::pacer_static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${headers}")
endfunction()
