#!/bin/sh
# The CPU backend, built for 64-bit Arm and run under emulation.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_toolchain arm
if ! has aarch64-linux-gnu-gcc || ! has qemu-aarch64; then skip_all "it needs aarch64-linux-gnu-gcc and qemu-aarch64"; fi
unset MAKEFLAGS MAKELEVEL CC FC
fftw=$PSA_TEST_TOOLCHAINS/arm/usr
export OMP_NUM_THREADS=2

build() {
    "$srcdir/configure" --host=aarch64-linux-gnu --disable-dependency-tracking --disable-shared --without-cuda --without-rocm \
        --without-opencl --without-mpi --without-fortran CFLAGS=-O2 FFTW_CFLAGS="-idirafter $fftw/include" FFTW_LIBS="-L$PWD -lfftw3" &&
        make tests/suite/suite
}

ln -s "$fftw/lib/aarch64-linux-gnu/libfftw3.a" .
check "it builds" build
says "its passes multiply and add in NEON's vectors" 'fmla.*v[0-9]*\.2d' aarch64-linux-gnu-objdump -d lib/routes/cpu/passes/libplain_la-lines.o
# The emulator cannot fork a process that has threads, and would take minutes over these others.
says "the suite passes" '^1\.\.[1-9][0-9]' qemu-aarch64 -L /usr/aarch64-linux-gnu tests/suite/suite cpu \
    -forked -solvent_manufactured -solvent_with_ions -solvent_stops -10000_plans -65535_rows -potential_of
finish
