find_package(Boost 1.88 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)

strain_library(strain_reducer
  SOURCES reduce/blocks.cpp reduce/bulk.cpp reduce/cleanup.cpp reduce/cuts.cpp reduce/inputs.cpp reduce/operators.cpp
          reduce/reducer.cpp reduce/shapes.cpp reduce/structure.cpp
  PUBLIC strain_graph)
strain_precompile(strain_reducer)

strain_library(strain_fuzz
  SOURCES bisect.cpp checker.cpp checker_pool.cpp coverage.cpp fitting.cpp gpu_check.cpp minimize.cpp probe.cpp replay.cpp
          pieces/anatomy.cpp pieces/piecewise.cpp pieces/tapped_graph.cpp reference/reference.cpp
          programs/call_judge.cpp programs/imported.cpp programs/program.cpp
          campaign/accept.cpp campaign/campaign.cpp campaign/database.cpp campaign/folder.cpp
          campaign/memory.cpp campaign/merge.cpp campaign/migration.cpp campaign/needs.cpp
          campaign/options.cpp campaign/queue.cpp campaign/recheck.cpp campaign/review.cpp campaign/signature.cpp
          campaign/sources.cpp campaign/steering.cpp campaign/store.cpp campaign/triage.cpp campaign/views.cpp
          cli/flag_values.cpp cluster/cluster.cpp guided/guided_search.cpp guided/working_corpus.cpp
          steered/cuttings.cpp steered/planner.cpp steered/reach.cpp steered/sieve.cpp steered/survey.cpp
          steered/yield.cpp
  PUBLIC strain_generator_settings strain_reducer strain_reports strain_targets Threads::Threads
  PRIVATE Boost::headers $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>)
strain_precompile(strain_fuzz nlohmann/json.hpp)
set_source_files_properties(checker.cpp cli/doctor.cpp cli/main.cpp programs/program.cpp PROPERTIES
  COMPILE_DEFINITIONS "STRAIN_VERSION=\"${PROJECT_VERSION}\"")

find_package(LLVM 21.1 REQUIRED CONFIG)
set_source_files_properties(coverage.cpp PROPERTIES
  COMPILE_DEFINITIONS "STRAIN_LLVM_TOOLS=\"${LLVM_TOOLS_BINARY_DIR}\"")

strain_library(strain_cli
  SOURCES cli/attend_command.cpp cli/bisect_command.cpp
          cli/campaign_commands.cpp cli/conversion_commands.cpp cli/corpus_commands.cpp
          cli/doctor.cpp cli/examples.cpp cli/export_cuda.cpp cli/graph_commands.cpp cli/io.cpp
          cli/main.cpp cli/program_commands.cpp cli/replay_command.cpp cli/report_commands.cpp
          cli/ticker.cpp
  PRIVATE strain_fuzz CLI11::CLI11)
strain_precompile(strain_cli nlohmann/json.hpp)
# Nothing in the command line is hot, and optimizing CLI11 takes longer than any other file.
target_compile_options(strain_cli PRIVATE -O0)

# The supervisor links neither LibTorch, LLVM nor a sanitizer, so it starts at once and stays up.
# The linker keeps the first copy of each template, so optimized objects go before the command line.
strain_program(strain
  SOURCES $<TARGET_OBJECTS:strain_protocol> $<TARGET_OBJECTS:strain_graph> $<TARGET_OBJECTS:strain_fuzz>
  LIBRARIES strain_cli)

strain_program(strain-reference-worker
  SOURCES reference/worker_main.cpp
  LIBRARIES strain_generators strain_protocol strain_reports)
