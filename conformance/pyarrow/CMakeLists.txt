# pyarrow judges what the library reads and writes as Arrow IPC.
if(ARROWDEV_PYTHON AND shared IN_LIST variants)
  add_test(NAME ipc_agrees_with_pyarrow
    COMMAND "${ARROWDEV_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/ipc_agrees.py"
      $<TARGET_FILE:arrowdev::arrowdev> "${repository}/../shared/arrow-gold")
  set_tests_properties(ipc_agrees_with_pyarrow PROPERTIES SKIP_RETURN_CODE 77)
endif()
