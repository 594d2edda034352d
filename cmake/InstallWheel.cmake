# What a wheel holds beside its Python packages. python/strain/launcher.py lays it out on first use.
foreach(program strain strain-keeper strain-reference-worker)
  install(TARGETS ${program} DESTINATION strain/programs COMPONENT wheel)
  # In place of the build environment's folder, which the compiler has put there.
  install(CODE "file(RPATH_SET FILE \"\${CMAKE_INSTALL_PREFIX}/strain/programs/${program}\"
                     NEW_RPATH \"\\$ORIGIN/../../lib\")" COMPONENT wheel)
endforeach()

# The source, from which our own compiler is built when it is first used.
install(DIRECTORY cmake compiler corpus docs examples fuzz generators graph oracle packaging process
                  reports scripts targets
        DESTINATION strain/source COMPONENT wheel USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES CHANGELOG.md CMakeLists.txt README.md environment.yml
        DESTINATION strain/source COMPONENT wheel)
install(FILES tests/environment.yml DESTINATION strain/source/tests COMPONENT wheel)
