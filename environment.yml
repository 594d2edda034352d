# Everything that Strain builds, runs and checks itself with. `./strain` installs it.
name: strain
channels:
  - conda-forge
dependencies:
  - pytorch-cpu=2.14.1
  - python=3.13
  - clangxx=21.1.8
  - compiler-rt=21.1.8
  - llvmdev=21.1.8
  - clang-tools=21.1.8
  - lld=21.1.8
  - gxx=16.2
  - sysroot_linux-64=2.34
  - cuda-nvrtc-dev=13.0.88
  - cuda-cudart-dev=13.0
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - libboost-devel=1.91
  - rapidcheck=2023.4.13
  - gtest=1.17
  - cli11=2.7
  - nlohmann_json=3.12
  - fmt=12.1
  - libsqlite=3
  - icu=78
  - inja=3.5
  - pugixml=1.15
  - cloudpickle=3
  - ruff=0.16
  - mypy=1.20
  - pytest=9.1
  - pytest-xdist=3
