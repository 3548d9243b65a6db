#!/bin/sh
# A tarball, and a clone, each build, install and run the example from the prefix.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_fortran
need_backend cpu
unset MAKEFLAGS MAKELEVEL
here=$PWD
flags="--without-cuda --without-rocm --without-opencl --without-mpi --without-x86_vectors --disable-static CFLAGS=-O0 FCFLAGS=-O0"

# shellcheck disable=SC2046,SC2086
build_and_run() {
    cd "$1" && ./configure --prefix="$here/$1-prefix" --disable-dependency-tracking $flags && make -j2 install &&
        export PKG_CONFIG_PATH="$here/$1-prefix/lib/pkgconfig" LD_LIBRARY_PATH="$here/$1-prefix/lib" &&
        mkdir run && cd run &&
        $FC -o fock ../examples/word_files.f90 ../examples/orbital_files.f90 ../examples/fock.f90 $(pkg-config --cflags --libs psolver-accel) &&
        ./fock ../examples/molecules/diamond.txt
}

from_tarball() {
    make -C "$builddir" dist && tar xzf "$builddir"/libpsolveraccel-*.tar.gz && mv libpsolveraccel-* tarball &&
        build_and_run tarball
}

from_clone() {
    git clone "file://$srcdir" clone && autoreconf --install clone && build_and_run clone
}

says "from a tarball" '^exchange energy = -0.916208' from_tarball
if [ -e "$srcdir/.git" ]; then
    says "from a clone" '^exchange energy = -0.916208' from_clone
else
    skip "from a clone" "this is no git checkout"
fi
finish
