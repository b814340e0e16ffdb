# The installed tree, which names none of its own absolute paths. A wheel holds one too.

include(CMakePackageConfigHelpers)
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
set(tcc_package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tcc")

set_target_properties(tcc_runtime PROPERTIES
  EXPORT_NAME runtime
  INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>")
add_library(tcc::runtime ALIAS tcc_runtime)
install(TARGETS tcc_runtime EXPORT tcc INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY runtime/include/tcc TYPE INCLUDE)

if(TCC_BUILD_COMPILER)
  set_target_properties(tcc PROPERTIES EXPORT_NAME compiler)
  set_target_properties(tcc tcc-opt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_executable(tcc::compiler ALIAS tcc)
  install(TARGETS tcc EXPORT tcc)
endif()

install(EXPORT tcc NAMESPACE tcc:: FILE tccTargets.cmake DESTINATION "${tcc_package_folder}")
write_basic_package_version_file(tccConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tccConfig.cmake cmake/TccAddModel.cmake
              "${PROJECT_BINARY_DIR}/tccConfigVersion.cmake" DESTINATION "${tcc_package_folder}")

file(RELATIVE_PATH tcc_library_to_include "${CMAKE_INSTALL_FULL_LIBDIR}"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/tcc.pc.in tcc.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/tcc.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(SKBUILD)
  install(TARGETS tcc_python LIBRARY DESTINATION lib)
  find_program(TCC_PATCHELF patchelf NO_CACHE REQUIRED)
  install(CODE "set(PATCHELF [[${TCC_PATCHELF}]])")
  install(SCRIPT cmake/BundleLibraries.cmake)
else()
  install(FILES LICENSE TYPE DOC)
  if(TCC_BUILD_COMPILER)
    install(TARGETS tcc-opt)
  endif()
endif()
