# The conda package, for rattler-build (docs/guides/installing.md).
# Its pins are those of environment.yml.
package:
  name: strain
  version: 0.1.0

source:
  git: ${{ env.get("STRAIN_GIT_URL", default="..") }}

build:
  number: 0
  script:
    # The clang++ that builds Strain is also the one that cuda-sim runs, so it is a host package.
    - >-
      cmake -S . -B build -G Ninja -DSTRAIN_TESTS=OFF -DCMAKE_LINKER_TYPE=LLD
      -DCMAKE_CXX_COMPILER="$PREFIX/bin/clang++" -DCMAKE_C_COMPILER="$PREFIX/bin/clang"
      -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX"
      -DSTRAIN_PYTHON="$PREFIX/bin/python"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - cmake 4.4.*
    - ninja 1.13.*
  host:
    - pytorch-cpu 2.14.1.*
    - python 3.13.*
    - clangxx 21.1.8.*
    - compiler-rt 21.1.8.*
    - llvmdev 21.1.8.*
    - lld 21.1.8.*
    - gxx 16.2.*
    - sysroot_linux-64 2.34.*
    - cuda-nvrtc-dev 13.0.88.*
    - cuda-cudart-dev 13.0.*
    - onednn 3.*
    - libboost-devel 1.91.*
    - cli11 2.7.*
    - nlohmann_json 3.12.*
    - fmt 12.1.*
    - libsqlite 3.*
    - icu 78.*
    - inja 3.5.*
    - pugixml 1.15.*
  run:
    - pytorch-cpu 2.14.1.*
    - python 3.13.*
    - clangxx 21.1.8.*
    - libllvm21 21.1.8.*
    # For llvm-symbolizer, which names the lines in a sanitizer's report.
    - llvm-tools 21.1.8.*
    # Inductor's compiler.
    - gxx 16.2.*
    - sysroot_linux-64 2.34.*
    - cuda-nvrtc 13.0.88.*

tests:
  - script:
      - strain doctor
      - strain fuzz --count 50 --seed 1

about:
  summary: A differential fuzzer for tensor compilers
