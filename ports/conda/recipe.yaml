context:
  version: 0.2.0

package:
  name: isopleth
  version: ${{ version }}

source:
  - path: ../..
  # Only the layout of the NIfTI header is needed, so the headers of any system serve.
  - path: ${{ env.get("NIFTI_HEADERS", default="/usr/include/nifti") }}
    target_directory: nifti
  # conda-forge's GDCM has no headers, so the source of 3.0 is compiled in. ./dev conda takes Debian's.
  - path: ${{ env.get("GDCM_SOURCE") }}
    target_directory: gdcm
    use_gitignore: false

build:
  script:
    - if: osx
      # from_chars for doubles is in conda-forge's libc++, though not in that of older macOS.
      then: export CXXFLAGS="$CXXFLAGS -D_LIBCPP_DISABLE_AVAILABILITY"
    - >-
      cmake -GNinja gdcm -B gdcm/build $CMAKE_ARGS -Wno-dev -Wno-deprecated -DCMAKE_BUILD_TYPE=Release
      -DCMAKE_INSTALL_PREFIX=$SRC_DIR/static -DGDCM_USE_SYSTEM_ZLIB=ON -DGDCM_USE_SYSTEM_OPENJPEG=ON
      -DGDCM_BUILD_DOCBOOK_MANPAGES=OFF -DCMAKE_PROJECT_GDCM_INCLUDE=$SRC_DIR/ports/gdcm.cmake
    - cmake --build gdcm/build --target install
    # Twice, since the archives need each other.
    - archives=$(echo $SRC_DIR/static/lib/*.a)
    - export CMAKE_ARGS="$CMAKE_ARGS -DISOPLETH_NIFTI_HEADERS=$SRC_DIR/nifti"
    - >-
      CMAKE_GENERATOR=Ninja $PYTHON -m pip install --no-deps --no-build-isolation -v .
      -Ccmake.define.ISOPLETH_GDCM_HEADERS=$(echo $SRC_DIR/static/include/gdcm-*)
      -Ccmake.define.ISOPLETH_GDCM_MSFF=$SRC_DIR/static/lib/libgdcmMSFF.a
      -Ccmake.define.ISOPLETH_GDCM_DSED=$SRC_DIR/static/lib/libgdcmDSED.a
      -Ccmake.define.ISOPLETH_GDCM_Common=$SRC_DIR/static/lib/libgdcmCommon.a
      "-Ccmake.define.CMAKE_CXX_STANDARD_LIBRARIES=$archives $archives -lopenjp2 -lz"

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake <4
    - ninja
    - pkg-config
  host:
    - python
    - pip
    - nanobind
    - scikit-build-core >=1.0
    - bzip2
    - cli11 <2.5
    - eigen <4
    - fmt <12
    - giflib
    - libdeflate
    - libhwy
    - libjpeg-turbo
    - libpng
    - libsqlite
    - libtiff
    - libwebp-base
    - nlohmann_json
    - openjpeg
    - pugixml
    - tbb-devel
    - zlib
  run:
    - python
    - numpy >=1.24
  ignore_run_exports:
    # Only their headers are used.
    from_package: [cli11, eigen, libhwy, nlohmann_json]

tests:
  - python:
      imports: [isopleth]
  # One test copies the command, which here finds its libraries only from within the environment.
  - script: ISOPLETH_PROGRAM=$PREFIX/bin/isopleth pytest -q tests/system -k "not decoder_starts_from"
    files:
      source: [pyproject.toml, tests/conftest.py, tests/support/, tests/system/]
    requirements:
      run: [imagecodecs, pillow, pydicom >=3, pytest, tifffile]

about:
  summary: Automatic, repeatable segmentation of images and volumes by clustering
  license: MIT AND BSD-3-Clause
  license_file: [LICENSE, gdcm/Copyright.txt]
