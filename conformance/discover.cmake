# Run by ctest: adds each case of ${program} as the test ${variant}/case.
execute_process(COMMAND "${program}" --list
  OUTPUT_VARIABLE cases OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE result TIMEOUT 600)
if(NOT result EQUAL 0)
  message(FATAL_ERROR "${program} --list failed: ${result}")
endif()

# Where the validation layers are installed, any message of theirs fails a Vulkan case.
file(GLOB layers /usr/share/vulkan/explicit_layer.d/*khronos_validation*.json
  /usr/local/share/vulkan/explicit_layer.d/*khronos_validation*.json)
set(validation)
if(layers)
  set(validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
endif()

function(add_case label case)
  add_test("${label}/${case}" "${program}" --case "${case}")
  set_tests_properties("${label}/${case}" PROPERTIES SKIP_RETURN_CODE 77 LABELS "${variant}")
  if(case MATCHES "@vulkan|^vulkan_")
    set(environment ${validation} ${ARGN})
    set_tests_properties("${label}/${case}" PROPERTIES ENVIRONMENT "${environment}"
      FAIL_REGULAR_EXPRESSION "Validation (Error|Warning|Performance)|VUID-")
  endif()
endfunction()

string(REPLACE "\n" ";" cases "${cases}")
if(NOT variant STREQUAL "shared")
  # The demo is a program of its own, which is the same whichever variant starts it.
  list(FILTER cases EXCLUDE REGEX "^demo_runs")
endif()
foreach(case IN LISTS cases)
  add_case(${variant} "${case}")
  # A discrete card's route, which a software driver takes only when told to.
  if(variant STREQUAL "shared" AND case MATCHES "^(array|device)_.*@vulkan")
    add_case(staged "${case}" ARROWDEV_VULKAN_STAGING=1)
  endif()
endforeach()
