# Builds the C API with cargo, which knows by itself whether there is anything to do.
get_filename_component(workspace "${PROJECT_SOURCE_DIR}/../.." ABSOLUTE)
find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(PACER_CARGO_PROFILE release CACHE STRING "The cargo profile of the Rust part")
set(PACER_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

string(REGEX REPLACE "^dev$" debug profile_folder ${PACER_CARGO_PROFILE})
set(rust_output "${PACER_CARGO_TARGET_DIR}/${profile_folder}")
set(rust_libraries "${rust_output}/libpacer.a" "${rust_output}/libpacer.so")
add_custom_target(rust ALL
  COMMAND ${CARGO} build --package pacer-c --profile ${PACER_CARGO_PROFILE}
    --target-dir "${PACER_CARGO_TARGET_DIR}"
  WORKING_DIRECTORY "${workspace}"
  BYPRODUCTS ${rust_libraries}
  USES_TERMINAL VERBATIM)

include(cmake/PacerC.cmake)
pacer_import_c("${workspace}/bindings/c/include" "${rust_output}")
add_dependencies(Pacer::pacer rust)
add_dependencies(Pacer::pacer_static rust)
