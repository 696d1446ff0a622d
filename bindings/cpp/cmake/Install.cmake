include(CMakePackageConfigHelpers)

install(DIRECTORY include/RTI DESTINATION include)
install(TARGETS rti1516e fedtime1516e EXPORT Pacer LIBRARY DESTINATION lib)

install(FILES ../c/include/pacer.h DESTINATION include)
install(FILES ${rust_libraries} DESTINATION lib)

install(EXPORT Pacer NAMESPACE Pacer:: FILE PacerCxx.cmake DESTINATION lib/cmake/Pacer)
install(FILES cmake/PacerConfig.cmake cmake/PacerC.cmake DESTINATION lib/cmake/Pacer)
write_basic_package_version_file(PacerConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/PacerConfigVersion.cmake DESTINATION lib/cmake/Pacer)

function(install_pkg_config library description requires private_libraries)
  configure_file(cmake/library.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION lib/pkgconfig)
endfunction()

install_pkg_config(pacer "The C API of Pacer" "" "-lpthread -ldl -lm")
install_pkg_config(rti1516e "The C++ API of IEEE 1516.1-2010, by Pacer" "" "")
install_pkg_config(fedtime1516e "The logical time factory of IEEE 1516.1-2010, by Pacer" rti1516e "")

# A program asks for the name that it was linked with: lib...64.so with most RTIs, lib....so.1 with
# OpenRTI.
foreach(library rti1516e fedtime1516e)
  foreach(name lib${library}64.so lib${library}.so.1)
    file(CREATE_LINK lib${library}.so ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION lib)
  endforeach()
endforeach()
