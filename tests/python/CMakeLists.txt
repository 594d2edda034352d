add_test(NAME python_adapter COMMAND ${STRAIN_PYTHON} -m pytest -q
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(python_adapter PROPERTIES TIMEOUT 1200)
