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
            --without-cuda --without-rocm --without-opencl --without-mpi --without-x86_vectors "$@" && make -j2 install
}

# run_package DIRECTORY [CONFIGURE ARGUMENT...]: the last one's build stays, as ./last.
run_package() {
    package=$here/$1
    shift
    rm -rf "$here/last" && mkdir "$here/last" && cd "$here/last" && "$package/configure" "$@" && make && ./host
}

run_host() { run_package host "$@"; }

run_cmake_host() {
    build=$(mktemp -d "$here/cmake.XXXX")
    cmake -S host -B "$build" "$@" && cmake --build "$build" && "$build/host"
}

# shellcheck disable=SC2046,SC2086
run_static() {
    $CC -static -o static "$srcdir/examples/gaussian.c" $(pkg-config --static --cflags --libs psolver-accel) &&
        PSA_BACKEND=auto ./static
}

# bootstrap_package SOURCE COPY: with the installed macros, and the files that a host may carry.
bootstrap_package() {
    cp -R "$srcdir/$1" "$2" && chmod -R u+w "$2" && mkdir "$2/m4" && cp full/share/aclocal/*.m4 "$2/m4" &&
        cp -R full/share/psolveraccel "$2" && autoreconf --install "$2"
}

# The manual's way for a BigDFT that cannot be edited.
run_with_ldflags() {
    run_package bigdft LDFLAGS="$(pkg-config --libs psolver-accel-bigdft) -Wl,-rpath,$(pkg-config --variable=libdir psolver-accel-bigdft)"
}

# shellcheck disable=SC2046,SC2086
run_on_psolver_pc() {
    $FC -o linked bigdft/linked_host.f90 $(pkg-config --libs last/psolver.pc) && ./linked
}

check "this build installs" install_build "$here/staged"
mv "$(dirname "$(dirname "$(find staged -name psolveraccel.h -path '*/include/*')")")" full # so it has been moved too
check "a static copy installs" install_copy fftw --disable-shared "$(is_built opencl && echo --with-opencl || echo --without-opencl)"
check "the stubs alone install" install_copy neither --without-cpu
cp -R "$srcdir/examples/host" host && chmod -R u+w host
check "the host bootstraps from an installed copy" host/bootstrap "$here/full"
check "a package like BigDFT's bootstraps" bootstrap_package tests/bigdft/package bigdft
check "a host with MPI bootstraps" bootstrap_package tests/mpi/package mpi
ours='^ours were called' placeholder='^a placeholder' # which stops the program

says "with every backend of this build" "$solves" run_host --with-psolveraccel="$here/full"
says "with FFTW alone" "$solves" run_host --with-psolveraccel="$here/fftw"
says "with neither" "$falls_back" run_host --with-psolveraccel="$here/neither"
says "not asked for" "$falls_back" run_host
export PKG_CONFIG_LIBDIR="$here/nowhere"
says "with nothing installed" "$falls_back" run_host --with-psolveraccel
refuses "required, with nothing installed" 'psolver-accel.pc was not found' run_host --with-psolveraccel=require

says "BigDFT's switch" "$ours" run_package bigdft --with-psolveraccel="$here/full"
has_wraps() { [ "$(uname -m)" != x86_64 ] || nm last/host | grep 'T __wrap_apply_kernel_'; }
check "which brings the wraps" has_wraps
says "a program on that package's psolver.pc" "$ours" run_on_psolver_pc
says "BigDFT's switch, static" "$ours" run_package bigdft --with-psolveraccel="$here/fftw"
refuses "BigDFT's switch warns with nothing installed" 'WARNING: libpsolveraccel' run_package bigdft --with-psolveraccel
check "and leaves the package as it was" sh -c "last/host | grep '$placeholder' && ! grep psolveraccel last/psolver.pc"
refuses "BigDFT's switch, required" 'error: .*bigdft.pc was not found' run_package bigdft --with-psolveraccel=require
refuses "BigDFT's switch beside its own CUDA" 'error: .*enable-cuda-gpu' run_package bigdft --with-psolveraccel --enable-cuda-gpu

if [ -e "$builddir/lib/mpi/libpsolveraccel-mpi.la" ]; then
    says "the MPI library" 'MPI_Init' run_package mpi --with-psolveraccel="$here/full"
    check "which the host is told of" grep -q 'HAVE_PSOLVERACCEL_MPI=1' last/Makefile
else
    skip "the MPI library" "this build has no MPI"
fi
says "the installed MPI stubs" 'stubs of libpsolveraccel-mpi' run_package mpi --with-psolveraccel="$here/fftw"
check "which the host is not told are more" sh -c "! grep 'HAVE_PSOLVERACCEL_MPI=1' last/Makefile"
says "the carried MPI stubs" 'stubs of libpsolveraccel' run_package mpi

PKG_CONFIG_LIBDIR=$here/fftw/lib/pkgconfig
says "FFTW alone answers for the GPUs" '^cuda *unavailable: not built' fftw/bin/psolver-accel info
says "a static program" '^energy = 0.39894228' run_static
says "static, by BigDFT's LDFLAGS" "$ours" run_with_ldflags
refuses "MPI required of a copy without it" 'error: .*without MPI' run_package mpi --with-psolveraccel=require

PKG_CONFIG_LIBDIR=$(dirname "$(find "$here/full" -name psolver-accel.pc)")
says "the backends are named" 'cpu' pkg-config --variable=backends psolver-accel
check "no vendor flag reaches the host" sh -c "! pkg-config --static --cflags --libs psolver-accel | grep -Ei 'cuda|rocm|hip|opencl'"
says "shared, by BigDFT's LDFLAGS" "$ours" run_with_ldflags
check "which bring the wraps too" has_wraps
refuses "BigDFT's switch is off by default" "$placeholder" run_package bigdft
says "with 64-bit default integers" "$solves" run_host --with-psolveraccel=require FCFLAGS=-fdefault-integer-8
second=$(for name in flang-new-19 flang-new ifx nvfortran; do command -v $name; done | head -n 1)
if [ -n "$second" ]; then
    says "with a second compiler" "$solves" run_host --with-psolveraccel=require FC="$second"
    says "with a second compiler, and the stubs" "$falls_back" run_host FC="$second"
    says "with a second compiler, and the MPI module" 'MPI_Init\|stubs of libpsolveraccel-mpi' \
        run_package mpi --with-psolveraccel FC="$second"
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
