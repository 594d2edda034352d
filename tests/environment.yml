# What only the tests and the linters need. `tests/run` and `scripts/lint` install it.
name: strain-tests
channels:
  - conda-forge
dependencies:
  - python=3.13
  # From 22 on, clang-tidy passes over system headers, which halves its time.
  - clang-tools=22.1
  - clang-22=22.1
  - actionlint=1.7
  - firefox
  # What Firefox needs, and does not declare.
  - gtk3
  - nss
  - alsa-lib
  - xorg-libxtst
  - geckodriver
  - selenium=4
  - ray-core=2.54
