# A hosted runner has no CUDA toolkit, so most of these targets build for the CPU alone. The kernels
# are compiled by test-install, and by the workflow for the wheels.
name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target:
          - lint
          - test
          - test-checked
          - test-examples
          - test-install
          - test-sanitizers
          - mutants
          - docs
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The install tests clone this checkout.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
