strain_program(graph-structure CHECKOUT_ONLY SOURCES structure_main.cpp LIBRARIES strain_protocol)
add_dependencies(tests graph-structure)

add_test(NAME python_adapter COMMAND ${STRAIN_PYTHON} -m pytest -q
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(python_adapter PROPERTIES
  ENVIRONMENT "GRAPH_STRUCTURE=$<TARGET_FILE:graph-structure>" TIMEOUT 1200)
