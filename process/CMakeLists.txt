find_package(Boost 1.88 REQUIRED CONFIG COMPONENTS process)

# Both ends of the protocol; workers need no more than this.
strain_library(strain_protocol
  SOURCES codec.cpp message.cpp serve.cpp structure.cpp
  PUBLIC strain_graph nlohmann_json::nlohmann_json)

strain_library(strain_process
  SOURCES activity.cpp interrupt.cpp process_tree.cpp scratch.cpp worker.cpp
  PUBLIC strain_protocol
  PRIVATE Boost::process Threads::Threads)

strain_program(strain-keeper SOURCES keeper_main.cpp process_tree.cpp)
add_dependencies(strain_process strain-keeper)
