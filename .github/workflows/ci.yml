name: CI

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

defaults:
  run:
    shell: bash

env:
  QT_LIBRARIES: >-
    libegl1 libgl1 libdbus-1-3 libfontconfig1 libglib2.0-0 libx11-xcb1 libxkbcommon-x11-0
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-randr0 libxcb-shape0 libxcb-sync1
    libxcb-xfixes0

jobs:
  tests:
    runs-on: ubuntu-22.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the system's libraries
        run: |
          sudo apt-get update -qq
          sudo xargs apt-get install -y -qq bubblewrap fonts-dejavu-core <<< "$QT_LIBRARIES"
      - run: .ci/run
      - name: Check the types for the other systems
        run: .venv/bin/mypy --platform win32 && .venv/bin/mypy --platform darwin

  bundle:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux bundle needs a glibc as new as the one it was built with.
          - {system: ubuntu-22.04, program: dist/windag/windag, file: tar.gz}
          - {system: macos-15, program: dist/WinDAG.app/Contents/MacOS/windag, file: dmg}
          - {system: windows-2022, program: dist/windag/windag.exe, file: exe}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the system's libraries
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo xargs apt-get install -y -qq <<< "$QT_LIBRARIES"
      - name: Build
        run: |
          python -m pip install -c packaging/constraints.txt -r packaging/bundle/requirements.txt .
          python packaging/bundle/build.py
      - name: Try the bundle
        env:
          WINDAG_PROGRAM: ${{ matrix.program }}
        run: |
          python -m pip install -c packaging/constraints.txt ".[dev]"
          python -m pytest tests/packaging
      - uses: actions/upload-artifact@v4
        with:
          name: windag-${{ runner.os }}
          path: dist/windag-*.${{ matrix.file }}
          if-no-files-found: error
