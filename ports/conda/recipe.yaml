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

build:
  script:
    - if: osx
      # from_chars for doubles is in conda-forge's libc++, though not in that of older macOS.
      then: export CXXFLAGS="$CXXFLAGS -D_LIBCPP_DISABLE_AVAILABILITY"
    - export CMAKE_ARGS="$CMAKE_ARGS -DISOPLETH_NIFTI_HEADERS=$SRC_DIR/nifti"
    - $PYTHON -m pip install --no-deps --no-build-isolation -v .

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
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
    - gdcm
    - giflib
    - libdeflate
    - libhwy
    - libjpeg-turbo
    - libpng
    - libsqlite
    - libtiff
    - libwebp-base
    - nlohmann_json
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
  - script: ISOPLETH_PROGRAM=$PREFIX/bin/isopleth pytest -q tests/system
    files:
      source: [pyproject.toml, tests/conftest.py, tests/support/, tests/system/]
    requirements:
      run: [imagecodecs, pillow, pydicom >=3, pytest, tifffile]

about:
  summary: Automatic, repeatable segmentation of images and volumes by clustering
  license: MIT
  license_file: LICENSE
