name: Systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - run: ./dev test

  packages:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update -q && apt-get install -qy bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: build/ports
          key: ports-${{ hashFiles('ports/**') }}
      - run: ./dev manylinux
      - run: ./dev windows
      - run: ./dev conda
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist
      - run: mkdir sources && cp -rL /usr/include/nifti sources && cp -rL build/ports/sources/libgdcm-dev/*/ sources/gdcm
      - uses: actions/upload-artifact@v4
        with:
          name: sources
          path: sources

  windows:
    needs: packages
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    runs-on: windows-2022
    env:
      PYTHONUTF8: 1
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -r requirements/ports-test.txt
      - run: pip install --no-index --find-links dist isopleth
      - run: |
          $env:ISOPLETH_PROGRAM = (Get-Command isopleth).Source
          pytest -q tests/system tests/cli tests/python tests/io/test_dicom_files.py `
            --ignore-glob=*_report.py --ignore-glob=*_napari.py --ignore-glob=*_peer_agreement.py

  macos:
    needs: packages
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: sources
          path: ${{ runner.temp }}
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: build
          create-args: rattler-build
      - run: rattler-build build --recipe ports/conda -c conda-forge
        shell: bash -el {0}
        env:
          GDCM_SOURCE: ${{ runner.temp }}/gdcm
          NIFTI_HEADERS: ${{ runner.temp }}/nifti
