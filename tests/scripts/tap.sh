# shellcheck shell=sh
# What the test scripts are written with. They start in an empty directory, and speak TAP.

: "${srcdir:?}" "${builddir:?}"
tool=$builddir/tools/psolver-accel
count=0

# install_build DESTDIR: libtool links again in the build tree as it installs, so two tests take turns.
install_build() {
    set -- make -C "$builddir" install DESTDIR="$1"
    if has flock; then flock "$builddir/config.status" "$@"; else "$@"; fi
}

result() {
    count=$((count + 1))
    if [ "$1" = 0 ]; then
        echo "ok $count - $2"
    else
        echo "not ok $count - $2"
        tail -n 60 output | awk '{ print "# " $0 }'
    fi
}

# check WHAT COMMAND...: it succeeds.
check() {
    what=$1
    shift
    ("$@") >output 2>&1
    result $? "$what"
}

# says WHAT PATTERN COMMAND...: it succeeds, and prints that.
says() {
    what=$1 pattern=$2
    shift 2
    ("$@") >output 2>&1 && grep -q -e "$pattern" output
    result $? "$what"
}

# refuses WHAT PATTERN COMMAND...: it prints that, and exits with an error but not by a signal.
refuses() {
    what=$1 pattern=$2
    shift 2
    ("$@") >output 2>&1
    status=$?
    [ $status -gt 0 ] && [ $status -lt 126 ] && grep -q -e "$pattern" output
    result $? "$what"
}

skip() {
    count=$((count + 1))
    echo "ok $count - $1 # SKIP $2"
}

skip_all() {
    echo "1..0 # SKIP $1"
    exit 0
}

finish() { echo "1..$count"; }

has() { command -v "$1" >/dev/null 2>&1; }

is_built() { grep -q "^backends=.*$1" "$builddir/psolver-accel.pc"; }

has_fftw() { grep -q 'PSA_HAVE_FFTW 1' "$builddir/config.h"; }

# some_or_all SOME ALL: the second under make check-long.
some_or_all() { if [ -n "${PSA_TEST_ALL-}" ]; then echo "$2"; else echo "$1"; fi; }

is_available() { "$tool" info | grep "^$1 " | grep -qv unavailable; }

need_backend() { is_available "$1" || skip_all "the $1 backend is unavailable"; }

need_toolchain() { [ -d "${PSA_TEST_TOOLCHAINS-}/$1" ] || skip_all "PSA_TEST_TOOLCHAINS has no $1"; }

# Open MPI, in a container and on fewer cores than ranks.
allow_small_mpi_machines() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
}

# gives_crystal_energy NAME COMMAND...: the energy, and that from the gradients, are those of pw.x.
gives_crystal_energy() {
    crystal=$1 && shift
    published=$(grep "^| $crystal " "$srcdir/examples/crystals/README.md" | cut -d '|' -f 4)
    gzip -dc "$srcdir/examples/crystals/$crystal.txt.gz" >"$crystal.txt" && "$@" "$crystal.txt" >energies &&
        awk -v e="$published" '/^(exchange energy|from the gradients) = / { n += ($NF - e) ^ 2 < 4e-16 } END { exit n != 2 }' energies
}

need_fortran() { [ -x "$builddir/examples/fock" ] || skip_all "this build has no Fortran"; }

# Runs a real binary, not libtool's wrapper, under the loader that this ROCm needs, if any.
# shellcheck disable=SC2086
under_rocm() {
    LD_LIBRARY_PATH=$builddir/lib/.libs:$builddir/hosts/bigdft/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
        ${PSA_TEST_ROCM_LOADER-} "$@"
}

# energies_match FILE TOLERANCE EXPECTED...: the energies that fock wrote to FILE.
energies_match() {
    file=$1 tolerance=$2
    shift 2
    cat "$file"
    awk -v tolerance="$tolerance" -v expected="$*" '
        BEGIN { count = split(expected, value, " ") }
        /^(hartree|exchange)/ { error = $NF - value[++seen]; good += error * error < tolerance * tolerance }
        END { exit !(count > 0 && seen == count && good == count) }' "$file"
}
