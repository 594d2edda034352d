# What the installed programs read. They find each other and share/strain from their own place, so
# the layout is fixed, and the whole prefix may be moved.
install(DIRECTORY corpus docs DESTINATION share/strain)
install(FILES CHANGELOG.md README.md DESTINATION share/strain)
install(DIRECTORY targets/python targets/cuda DESTINATION share/strain/targets
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN "folder.*" EXCLUDE)
install(FILES examples/onnx_runtime.py examples/openvino_runtime.py examples/tvm_relax.py
        DESTINATION share/strain/examples)
install(FILES scripts/conda.sh scripts/install_packages scripts/install_with_rattler.py
        DESTINATION share/strain/scripts)
install(FILES fuzz/cluster/ray_driver.py DESTINATION share/strain/fuzz/cluster)

file(CREATE_LINK ../libexec/strain/strain "${PROJECT_BINARY_DIR}/strain-link" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/strain-link" DESTINATION bin RENAME strain)
