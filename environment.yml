# Everything that edgefuse needs, for machines without root or apt. See docs/building.md.
name: edgefuse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler # It also compiles the generated CPU kernels at run time.
  - cmake >=3.22
  - ninja
  - pkg-config
  - cli11
  - eigen 3.4.*
  - fmt
  - gmock
  - gtest
  - dlpack
  - hdf5 1.*
  - icu
  - libcurl
  - libzip
  - metis
  - nlohmann_json
  - openmpi
  - openssl
  - zlib
