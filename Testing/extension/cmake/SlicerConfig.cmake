# Stands in for a Slicer build tree. The macros take the real ones' arguments, and only install.
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/Nothing.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
set(Slicer_QTSCRIPTEDMODULES_LIB_DIR "lib/Slicer-5.12/qt-scripted-modules")
set(Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR "${Slicer_QTSCRIPTEDMODULES_LIB_DIR}")
set(BUILD_TESTING ON)

function(install_listed source destination)
  foreach(file ${ARGN})
    if(NOT EXISTS "${source}/${file}")
      message(FATAL_ERROR "${source}/${file} is listed, but does not exist")
    endif()
    get_filename_component(folder "${file}" DIRECTORY)
    install(FILES "${source}/${file}" DESTINATION "${destination}/${folder}")
  endforeach()
endfunction()

function(ctkMacroCompilePythonScript)
  cmake_parse_arguments(MY "NO_INSTALL_SUBDIR" "TARGET_NAME;SOURCE_DIR;DESTINATION_DIR;INSTALL_DIR"
    "SCRIPTS;RESOURCES" ${ARGN})
  if(MY_UNPARSED_ARGUMENTS OR NOT MY_NO_INSTALL_SUBDIR OR NOT MY_DESTINATION_DIR)
    message(FATAL_ERROR "Unexpected arguments: ${ARGN}")
  endif()
  install_listed("${MY_SOURCE_DIR}" "${MY_INSTALL_DIR}" ${MY_SCRIPTS} ${MY_RESOURCES})
endfunction()

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS;WITH_SUBDIR" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  install_listed("${CMAKE_CURRENT_SOURCE_DIR}" "${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}"
    ${MY_SCRIPTS} ${MY_RESOURCES})
endfunction()

function(slicer_add_python_unittest keyword script)
  if(NOT keyword STREQUAL "SCRIPT" OR NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
    message(FATAL_ERROR "No such test: ${script}")
  endif()
endfunction()
