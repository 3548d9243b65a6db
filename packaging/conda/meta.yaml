# Builds the tree that this file is in. For CUDA, add cuda-cudart-dev, cuda-nvrtc-dev and
# libcufft-dev to the host requirements, libcublas to those for running, and --with-cuda to build.sh.
package:
  name: libpsolveraccel
  version: "1.2.0"

source:
  path: ../..

build:
  number: 0
  skip: true  # [not linux]
  run_exports:
    - {{ pin_subpackage("libpsolveraccel", max_pin=None) }}

requirements:
  build:
    - {{ compiler("c") }}
    - {{ compiler("fortran") }}
    - autoconf
    - automake
    - libtool
    - make
    - pkg-config
  host:
    - fftw * nompi_*
    - opencl-headers
  run:
    - fftw
    - ocl-icd
    - libopenblas  # opened at run time, for a tolerance

test:
  requires:
    - pkg-config
  commands:
    - psolver-accel check --backend cpu
    - pkg-config --exists psolver-accel psolver-accel-bigdft

about:
  license: BSD-3-Clause
  license_file: LICENSE
  summary: Poisson solves and exact exchange by FFT, on GPUs and CPUs
