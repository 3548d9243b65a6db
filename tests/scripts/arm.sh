#!/bin/sh
# The CPU backend, built for 64-bit Arm with no FFTW, and run under emulation.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
if ! has aarch64-linux-gnu-gcc || ! has qemu-aarch64; then skip_all "it needs aarch64-linux-gnu-gcc and qemu-aarch64"; fi
unset MAKEFLAGS MAKELEVEL CC FC
export OMP_NUM_THREADS=2

build() {
    "$srcdir/configure" --host=aarch64-linux-gnu --disable-dependency-tracking --disable-shared --without-cuda --without-rocm \
        --without-opencl --without-mpi --without-fortran --without-fftw CFLAGS=-O2 &&
        make tests/suite/suite
}

check "it builds" build
says "its passes multiply and add in NEON's vectors" 'fmla.*v[0-9]*\.2d' aarch64-linux-gnu-objdump -d lib/routes/cpu/passes/libplain_la-lines.o
# The emulator cannot fork a process that has threads, and would take minutes over these others.
# shellcheck disable=SC2046
says "the suite passes" '^1\.\.[1-9][0-9]' qemu-aarch64 -L /usr/aarch64-linux-gnu tests/suite/suite cpu \
    $(some_or_all "exchange_of solve_against sizes_of sizes_with_large guest_of guest_with mixed_is waves_to solvent_energy" \
        "-forked -solvent_manufactured -solvent_with_ions -solvent_stops -10000_plans -65535_rows -potential_of")
finish
