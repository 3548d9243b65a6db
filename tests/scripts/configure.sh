#!/bin/sh
# configure on other clusters: their compilers, layouts and MPI, and paths that are wrong. Intel's MPI
# is real. The two compilers are gcc and gfortran in disguise.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_fortran
unset MAKEFLAGS MAKELEVEL
here=$PWD

# configure_in DIRECTORY ARGUMENT...: with nothing that the arguments do not ask for.
configure_in() {
    rm -rf "${here:?}/$1" && mkdir "$here/$1" && cd "$here/$1" && shift &&
        "$srcdir/configure" --disable-dependency-tracking CFLAGS=-O0 FCFLAGS=-O0 --without-cuda --without-rocm \
            --without-opencl --without-mpi --without-fftw --without-cpu --without-x86_vectors --without-fortran --disable-static "$@"
}

for name in fftw cuda rocm opencl mpi; do
    refuses "--with-$name of a path that is not there" '/nonexistent is no directory' configure_in b --with-$name=/nonexistent
done
mkdir empty
for name in fftw cuda opencl mpi; do
    refuses "--with-$name does not fall back on the system's copy" "$here/empty" configure_in b --with-$name="$here/empty"
done
refuses "a path where none belongs" 'takes yes or no' configure_in b --with-openmp=/usr
refuses "a build directory with a space" 'has a space' configure_in 'my build'
refuses "a prefix with a space" 'has a space' configure_in b --prefix="$here/my prefix"

cat >nvc <<'SCRIPT'
#!/bin/sh
for flag; do
    case $flag in -f*trapping-math | -Wno-psabi | -lgomp) echo "nvc-Error-Unknown switch: $flag" >&2 && exit 1 ;; esac
done
exec gcc -D__NVCOMPILER "$@"
SCRIPT
cat >ftn <<'SCRIPT'
#!/bin/sh
swap() { for file in $1; do [ ! -e "$file" ] || mv "$file" "$(echo "${file%.mod}" | tr "$2" "$3").mod"; done; }
swap '[[:upper:]]*.mod' '[:upper:]' '[:lower:]'
gfortran "$@"
status=$?
swap '[[:lower:]]*.mod' '[:lower:]' '[:upper:]'
exit $status
SCRIPT
chmod +x nvc ftn

with_nvc() {
    configure_in b CC="$here/nvc" --with-cpu && make -j2 examples/gaussian && ! grep 'gomp\|fftw' psolver-accel.pc && examples/gaussian
}
with_cray() { configure_in b FC="$here/ftn" --with-fortran --prefix="$here/cray" && make install && ls "$here/cray/include/psolveraccel"; }
says "a compiler that defines __GNUC__ and lacks some of its flags, and no FFTW" '^energy = 0.39894228040' with_nvc
says "one that names its modules in capitals" '^PSOLVERACCEL_MPI.mod' with_cray

printf '#!/bin/sh\nexec gcc -ffast-math "$@"\n' >fastcc
printf '#!/bin/sh\nexec gcc "$@" -ffast-math\n' >stubborncc
chmod +x fastcc stubborncc
keeps_arithmetic() { configure_in b "$@" && ! grep '^\(CC\|CFLAGS\|CPPFLAGS\|LDFLAGS\) = .* -\(Ofast\|ffast-math\|ffinite\)' Makefile; }
says "flags for fast mathematics are taken out" 'taking -Ofast out of CFLAGS' \
    keeps_arithmetic CC='gcc -ffast-math' CFLAGS='-g -Ofast' CPPFLAGS=-ffinite-math-only LDFLAGS=-ffast-math
says "a wrapper's are undone" 'IEEE arithmetic... yes' keeps_arithmetic CC="$here/fastcc"
refuses "or stop configure" 'gives up IEEE arithmetic' configure_in b CC="$here/stubborncc"
fast_by_make() { configure_in b --with-cpu && make CFLAGS=-Ofast; }
refuses "and make's stop the build" 'needs IEEE arithmetic' fast_by_make

# Without __ELF__, as on Apple's systems.
has_no_weak_symbol() {
    gcc -U__ELF__ -c -I"$srcdir/include" -I"$srcdir/lib" -include "$builddir/config.h" "$srcdir/lib/routes/cpu/fftw_lines.c" &&
        nm fftw_lines.o >symbols && grep fftw_plan_many symbols && ! grep ' w ' symbols
}
if has_fftw; then
    check "a linker that allows no undefined weak symbol" has_no_weak_symbol
else
    skip "a linker that allows no undefined weak symbol" "this build has no FFTW"
fi

# toolkit CUDA-DIRECTORY CUFFT-DIRECTORY PREFIX: with only what configure looks at.
toolkit() {
    mkdir -p "$1/include" "$1/lib" "$2/include" "$2/lib" && echo '#define CUDA_VERSION 12040' >"$1/include/cuda.h" &&
        echo '#define CUFFT_VER_MAJOR 11' >"$2/include/cufft.h" &&
        touch "$1/include/nvrtc.h" "$1/lib/libnvrtc.so.12" "$2/lib/libcufft.so.11" &&
        configure_in b --with-cuda="$here/$3" && grep "PSA_CUDA_LIBDIR \"$here/$1/lib" config.h && grep "PSA_CUFFT_LIBDIR \".*${2#sdk/}/lib" config.h
}
check "CUDA as conda lays it out" toolkit conda/targets/x86_64-linux conda/targets/x86_64-linux conda
check "and as NVIDIA's HPC SDK does" toolkit sdk/cuda/12.4 sdk/math_libs/12.4 sdk/cuda/12.4

with_intel_mpi() {
    export I_MPI_ROOT="$PSA_TEST_TOOLCHAINS/intel-mpi" I_MPI_FABRICS=shm OMP_NUM_THREADS=1
    export PATH="$I_MPI_ROOT/bin:$PATH" LD_LIBRARY_PATH="$I_MPI_ROOT/lib"
    configure_in b --with-cpu --with-fortran --with-mpi="$I_MPI_ROOT" && grep '^MPIFC = .*mpif90' Makefile &&
        make -j2 tests/mpi/ranks && mpirun -n 3 tests/mpi/ranks cpu
}
if [ -d "${PSA_TEST_TOOLCHAINS-}/intel-mpi" ]; then
    says "Intel's MPI, whose wrappers print quotes" '^1\.\.[1-9]' with_intel_mpi
else
    skip "Intel's MPI" "PSA_TEST_TOOLCHAINS has no intel-mpi"
fi
finish
