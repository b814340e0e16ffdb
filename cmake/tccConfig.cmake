# find_package(tcc) gives tcc::runtime, tcc_add_model and, if it was built, tcc::compiler.

include("${CMAKE_CURRENT_LIST_DIR}/tccTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TccAddModel.cmake")

foreach(tcc_component IN LISTS tcc_FIND_COMPONENTS)
  if(TARGET tcc::${tcc_component})
    set(tcc_${tcc_component}_FOUND TRUE)
  elseif(tcc_FIND_REQUIRED_${tcc_component})
    set(tcc_FOUND FALSE)
    set(tcc_NOT_FOUND_MESSAGE "This installation of tcc has no component '${tcc_component}'.")
  endif()
endforeach()
