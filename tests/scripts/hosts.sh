#!/bin/sh
# A host's build against an installed copy, in each kind of machine and with each kind of link.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_fortran
need_backend cpu
unset MAKEFLAGS MAKELEVEL
here=$PWD
solves='^solver = libpsolveraccel (cpu)' falls_back='^solver = own'
export PSA_BACKEND=cpu

# install_copy NAME [CONFIGURE ARGUMENT...]
install_copy() {
    name=$1
    shift
    mkdir "build-$name" && cd "build-$name" &&
        "$srcdir/configure" --prefix="$here/$name" --disable-dependency-tracking CFLAGS=-O0 FCFLAGS=-O0 \
            --without-cuda --without-rocm --without-opencl --without-mpi "$@" && make -j2 install
}

# run_host [CONFIGURE ARGUMENT...]
run_host() {
    cd "$(mktemp -d "$here/host.XXXX")" && "$here/host/configure" "$@" && make && ./host
}

run_cmake_host() {
    build=$(mktemp -d "$here/cmake.XXXX")
    cmake -S host -B "$build" "$@" && cmake --build "$build" && "$build/host"
}

# shellcheck disable=SC2046,SC2086
run_static() {
    $CC -static -o static "$srcdir/examples/gaussian.c" $(pkg-config --static --cflags --libs psolver-accel) && ./static
}

# The placeholders abort, so the program ends well only if ours were called.
# shellcheck disable=SC2046,SC2086
run_before_placeholders() {
    $FC -o linked "$srcdir/tests/bigdft/linked_host.f90" $(pkg-config --libs psolver-accel-bigdft) -L. -lPSolver-1 -lfutile-1 &&
        LD_LIBRARY_PATH=$(pkg-config --variable=libdir psolver-accel) ./linked
}

# shellcheck disable=SC2046,SC2086
run_after_placeholders() {
    $FC -o linked "$srcdir/tests/bigdft/linked_host.f90" -L. -lPSolver-1 -lfutile-1 && ./linked
}

# shellcheck disable=SC2086
make_placeholders() {
    for member in 1 2 3; do
        $CC -c -DMEMBER=$member -o member$member.o "$srcdir/tests/bigdft/placeholders.c" || return
    done
    ar rcs libPSolver-1.a member1.o && ar rcs libfutile-1.a member2.o member3.o
}

check "this build installs" make -C "$builddir" install DESTDIR="$here/staged"
mv "$(dirname "$(dirname "$(find staged -name psolveraccel.h -path '*/include/*')")")" full # so it has been moved too
check "FFTW alone, static, installs" install_copy fftw --disable-shared
check "neither installs" install_copy neither --without-fftw
cp -R "$srcdir/examples/host" host && chmod -R u+w host
check "the host bootstraps from an installed copy" host/bootstrap "$here/full"
check "the placeholders build" make_placeholders

says "with every backend of this build" "$solves" run_host --with-psolveraccel="$here/full"
says "with FFTW alone" "$solves" run_host --with-psolveraccel="$here/fftw"
says "with neither" "$falls_back" run_host --with-psolveraccel="$here/neither"
says "not asked for" "$falls_back" run_host
export PKG_CONFIG_LIBDIR="$here/nowhere"
says "with nothing installed" "$falls_back" run_host --with-psolveraccel
refuses "required, with nothing installed" 'psolver-accel.pc was not found' run_host --with-psolveraccel=require

PKG_CONFIG_LIBDIR=$here/fftw/lib/pkgconfig
says "FFTW alone answers for the GPUs" '^cuda *unavailable: not built' fftw/bin/psolver-accel info
says "a static program" '^energy = 0.39894228' run_static
says "static, before BigDFT's placeholders" '^ours were called' run_before_placeholders

PKG_CONFIG_LIBDIR=$(dirname "$(find "$here/full" -name psolver-accel.pc)")
says "the backends are named" 'cpu' pkg-config --variable=backends psolver-accel
check "no vendor flag reaches the host" sh -c "! pkg-config --static --cflags --libs psolver-accel | grep -Ei 'cuda|rocm|hip|opencl'"
says "shared, before BigDFT's placeholders" '^ours were called' run_before_placeholders
refuses "the placeholders alone stop the program" '^a placeholder' run_after_placeholders
says "with 64-bit default integers" "$solves" run_host --with-psolveraccel=require FCFLAGS=-fdefault-integer-8
second=$(for name in flang-new-19 flang-new ifx nvfortran; do command -v $name; done | head -n 1)
if [ -n "$second" ]; then
    says "with a second compiler" "$solves" run_host --with-psolveraccel=require FC="$second"
    says "with a second compiler, and the stubs" "$falls_back" run_host FC="$second"
else
    skip "with a second compiler" "there is none"
fi
if has cmake; then
    says "with CMake" "$solves" run_cmake_host -DCMAKE_PREFIX_PATH="$here/full"
    says "with CMake, static" "$solves" run_cmake_host -DCMAKE_PREFIX_PATH="$here/fftw"
else
    skip "with CMake" "it is not installed"
fi
export CPATH="$here/full/include"
says "with the prefix in CPATH" "$solves" run_host --with-psolveraccel=require
finish
