# Run by ctest: adds each case of ${program} as the test ${variant}/case.
execute_process(COMMAND "${program}" --list
  OUTPUT_VARIABLE cases OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE result TIMEOUT 120)
if(NOT result EQUAL 0)
  message(FATAL_ERROR "${program} --list failed: ${result}")
endif()

string(REPLACE "\n" ";" cases "${cases}")
if(NOT variant STREQUAL "shared")
  # The demo is a program of its own, which is the same whichever variant starts it.
  list(FILTER cases EXCLUDE REGEX "^demo_runs")
endif()
foreach(case IN LISTS cases)
  add_test("${variant}/${case}" "${program}" --case "${case}")
  set_tests_properties("${variant}/${case}" PROPERTIES SKIP_RETURN_CODE 77 LABELS "${variant}")
endforeach()
