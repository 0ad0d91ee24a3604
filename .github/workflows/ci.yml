# This workflow passes actionlint, but has not yet been run on GitHub.
# The tests that need the reference data skip there; .ci/run runs them too.
name: Tests and wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.make }}, Python ${{ matrix.python }}, ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", make: lint doc }
          - { os: ubuntu-latest, python: "3.11", make: test-oldest }
          - { os: ubuntu-latest, python: "3.12", make: test-checked }
          - { os: ubuntu-latest, python: "3.13", make: test }
          - { os: macos-latest, python: "3.13", make: test }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.make }}

  wheels:
    name: Wheels, ${{ matrix.os }}
    if: github.event_name != 'pull_request'
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # Each wheel runs the demo; see tool.cibuildwheel in pyproject.toml.
      - run: pipx run cibuildwheel --output-dir dist
      - if: runner.os == 'Linux'
        run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist
