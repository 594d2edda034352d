# What only the tests need: a browser, a cluster and a linter of workflows. `tests/run` installs it.
name: strain-tests
channels:
  - conda-forge
dependencies:
  - python=3.13
  - actionlint=1.7
  - firefox
  - geckodriver
  - selenium=4
  - ray-core=2.54
