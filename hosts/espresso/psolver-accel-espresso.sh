#!/bin/bash
set -euo pipefail

usage() {
    cat <<'END'
usage: psolver-accel-espresso QE OUTPUT

Makes OUTPUT, a pw.x whose exact exchange runs on libpsolveraccel. QE is where Quantum ESPRESSO 7.5
is installed with its archives and modules, as conda-forge's is, or its build tree. It is not changed.

    psolver-accel-espresso "$CONDA_PREFIX" ./pw.x

FC names the gfortran for an installed QE. A build tree's own compiler is used.
END
}

fail() {
    echo "psolver-accel-espresso: $*" >&2
    exit 1
}

case ${1-} in -h | --help) usage && exit ;; esac
[ $# -eq 2 ] || { usage >&2 && exit 2; }
[ -d "$1" ] || fail "$1 is not a folder"
[ ! -d "$2" ] || fail "$2 is a folder: name the program to make, such as $2/pw.x"
[ -d "$(dirname -- "$2")" ] || fail "the folder of $2 does not exist"
qe=$(realpath -- "$1") output=$(realpath -m -- "$2")
for stock in "$qe/bin/pw.x" "$qe/PW/src/pw.x"; do
    [ ! "$output" -ef "$stock" ] || fail "$2 is Quantum ESPRESSO's own pw.x: give another name"
done

# An installation may have been moved, so its folders are found from this file's.
here=$(dirname "$(realpath -- "$0")")
installed() { realpath -m "$here/$(realpath -ms --relative-to='@bindir@' "$1")"; }
adapter=$(installed '@espressodir@') libdir=$(installed '@libdir@') module=$(installed '@fmoddir@')/psolveraccel.f90
library=-lpsolveraccel
compgen -G "$libdir/libpsolveraccel.*" >/dev/null || library=-lpsolveraccel-stubs

# Each kind of QE sets: its version; how to compile against it; and the folder, the start and the end
# of its link line.
describe_prefix() {
    local part
    version=$(sed -n 's/^set(PACKAGE_VERSION "\([^"$]*\)")/\1/p' "$qe/lib/cmake/qe/qeConfigVersion.cmake")
    compile=("${FC:-gfortran}" -O2 "-I$qe/include")
    for part in pw modules xml fftx utilx xclib lax; do compile+=("-I$qe/include/qe/qe_$part"); done
    sources+=("$adapter/main.f90") archive=$qe/lib/libqe_pw.a folder=$qe
    # Older linkers would relax code from a newer assembler wrongly.
    start=("${FC:-gfortran}" -fopenmp '-Wl,--no-relax') end=('-Wl,--start-group')
    for part in qe_{pw,modules,modules_c,upflib,xml,fftx,fftx_c,lax,utilx,utilx_c,xclib,libbeef,dftd3} \
        qe_{devxlib,device_lapack} qe_kssolver_{davidson,cg,paro,rmmdiis,dense} mbd; do
        [ ! -e "$qe/lib/lib$part.a" ] || end+=("$qe/lib/lib$part.a")
    done
    end+=('-Wl,--end-group' "-L$qe/lib" -Xlinker --disable-new-dtags -Xlinker -rpath -Xlinker "$qe/lib")
    # The shared libraries are those of its own pw.x, but for the compiler's.
    mapfile -t needed < <(objdump -p "$qe/bin/pw.x" |
        awk '$1 == "NEEDED" && $2 !~ /^(ld-|lib(c|m|mvec|dl|pthread|gcc_s|gfortran|gomp|quadmath)\.so)/ { print "-l:" $2 }')
    end+=("${needed[@]}")
}

describe_cmake_tree() {
    local target=$qe/PW/CMakeFiles/qe_pw_exe.dir words=() word
    [ -e "$target/link.txt" ] || fail "$qe must be built with CMake's Makefile generator, pw.x included"
    version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$qe/CMakeCache.txt")
    mapfile -t words < <(xargs printf '%s\n' <"$target/link.txt")
    mapfile -t compile < <(sed -n 's/^Fortran_\(INCLUDES\|FLAGS\) = //p' "$target/flags.make" | xargs printf '%s\n' "${words[0]}" | sed 's/^-J/-I/')
    compile+=("-I$qe/XClib/mod/qe_xclib" "-I$qe/FFTXlib/src/mod/qe_fftx")
    archive=$qe/lib/libqe_pw.a folder=$qe/PW start=("${words[0]}") end=()
    for ((word = 1; word < ${#words[@]}; word++)); do
        if [ "${words[word]}" = -o ]; then word=$((word + 1)); else end+=("${words[word]}"); fi
    done
}

# shellcheck disable=SC2016 # make expands these
describe_make_tree() {
    expanded() { make -s -C "$folder" -f Makefile -f <(printf 'psa-show: ; @printf "%%s\\n" %s\n' "$1") psa-show; }
    version=$(sed -n "s/.*version_number *= *'\([^']*\)'.*/\1/p" "$qe/include/qe_version.h")
    archive=$qe/PW/src/libpw.a folder=$qe/PW/src
    mapfile -t compile < <(expanded '$(MPIF90) $(F90FLAGS) -I$(CURDIR)')
    mapfile -t start < <(expanded '$(LD) $(LDFLAGS)')
    mapfile -t end < <(expanded '$(PWOBJS) libpw.a $(QEMODS) $(QELIBS)')
}

sources=("$module" "$adapter"/{ranks.F90,crystal.f90,solver.f90,service.f90,charges.f90,operator.f90,derivatives.f90,wraps.f90})
if [ -e "$qe/CMakeCache.txt" ]; then
    describe_cmake_tree
elif [ -e "$qe/make.inc" ]; then
    describe_make_tree
elif [ -e "$qe/lib/cmake/qe/qeConfigVersion.cmake" ] && [ -e "$qe/bin/pw.x" ]; then
    describe_prefix
else
    fail "$qe has no make.inc, no CMakeCache.txt, and no bin/pw.x with lib/cmake/qe: it is no Quantum ESPRESSO that can be linked"
fi
[ "$version" = 7.5 ] || fail "$qe is Quantum ESPRESSO ${version:-of an unknown version}, and the adapter was written for 7.5"
[ -e "$archive" ] || fail "$archive is missing: pw.x must be built, with static libraries"
command -v "${compile[0]}" >/dev/null || fail "there is no ${compile[0]}: install gfortran, or name it in FC"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
nm "$archive" >"$scratch/symbols" 2>/dev/null
grep -q ' T __exx_MOD_exxinit$' "$scratch/symbols" || fail "$archive was not compiled by gfortran, whose names the adapter needs"
! grep -q ' U mpi_' "$scratch/symbols" || compile+=(-D__MPI)

objects=()
for source in "${sources[@]}"; do
    objects+=("$scratch/${#objects[@]}.o")
    (cd "$folder" && "${compile[@]}" -ffree-line-length-none "-J$scratch" -c "$source" -o "${objects[-1]}") ||
        fail "$source did not compile. The compiler must be able to read this QE's modules"
done
(cd "$folder" && "${start[@]}" -o "$scratch/pw.x" "${objects[@]}" \
    -Wl,--wrap=__exx_MOD_{exxinit,aceinit,vexx,exxenergy2,exx_stress} -Wl,--wrap=force_us_ "${end[@]}" \
    "-L$libdir" "$library" -Xlinker -rpath -Xlinker "$libdir") || fail "pw.x did not link"
mv -f "$scratch/pw.x" "$output"
echo "made $2"
