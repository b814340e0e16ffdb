add_subdirectory(unit)

if(TCC_FUZZ)
  add_subdirectory(fuzz)
endif()

if(TCC_BUILD_COMPILER)
  set(lit "${LLVM_TOOLS_BINARY_DIR}/lit" -sv "--param=build=${PROJECT_BINARY_DIR}"
          "--param=llvm=${LLVM_TOOLS_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  add_test(NAME lit COMMAND ${lit})
  add_subdirectory(lint EXCLUDE_FROM_ALL)
endif()
