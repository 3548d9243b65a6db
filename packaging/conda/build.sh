#!/bin/sh
set -eu

autoreconf --force --install
mkdir build-conda
cd build-conda
../configure --prefix="$PREFIX" --with-fftw="$PREFIX" --with-opencl="$PREFIX" --with-fortran \
    --without-cuda --without-rocm --without-mpi --disable-static
make -j"$CPU_COUNT"
make install
rm -f "$PREFIX"/lib/libpsolveraccel*.la
