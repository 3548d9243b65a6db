#!/bin/sh
# Exchange and solves on several ranks, and the Fortran example.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
[ -e "$builddir/lib/mpi/libpsolveraccel-mpi.la" ] || skip_all "this build has no MPI"
need_backend "$1"

allow_small_mpi_machines
export OMP_NUM_THREADS=1 PSA_BACKEND="$1"

counts=${PSA_TEST_RANKS:-$(some_or_all "2 5" "1 2 3 4 5 6 7 8")}
[ "$1" != opencl ] || counts="1 4"
for ranks in $counts; do
    says "$ranks ranks" '^1\.\.[1-9]' timeout 600 "$MPIRUN" -n "$ranks" "$builddir/tests/mpi/ranks" "$1"
done

# threads_of RANKS VARIABLE...: what each rank takes, when they are not bound.
threads_of() {
    ranks=$1 && shift
    env -u OMP_NUM_THREADS "$@" "$MPIRUN" --bind-to none -n "$ranks" "$builddir/tests/mpi/ranks" threads | sort -u | xargs
}
takes_by_value() {
    echo "#include <mpi.h>
        #include <psolveraccel_mpi.h>
        int make(psa_context *context, psa_mpi **mpi, MPI_Comm own) { return psa_mpi_create(context, $1, mpi); }" >host.c
    # shellcheck disable=SC2046
    $CC -c -I"$srcdir/include" $(sed -n 's/^MPI_CFLAGS = //p' "$builddir/Makefile") host.c
}
if [ "$1" = cpu ]; then
    cores=$(env -u OMP_NUM_THREADS nproc)
    if grep -q '^OPENMP_CFLAGS = -' "$builddir/Makefile"; then
        says "one rank takes every core" "^$cores\$" threads_of 1
        says "a node's ranks share them" "^$((cores > 3 ? cores / 3 : 1))\$" threads_of 3
        says "unless the user has set a number" "^$cores\$" threads_of 3 OMP_NUM_THREADS="$cores"
    else
        skip "a node's ranks share its cores" "this build has no OpenMP"
    fi
    awk 'BEGIN { for (i = 0; i < 8 * 512 * 9; i++) printf "%c", 60 + i * i % 7 % 4 }' >orbitals.bin
    says "a tolerance's gain, on a file that the ranks share" '^2 ranks: .*error [1-9].*mixed precision' \
        "$MPIRUN" -n 2 "$builddir/tools/bench_mpi" --from orbitals.bin free:8 0.4 1e-3
    check "a communicator's address compiles" takes_by_value '&own'
    refuses "and the communicator itself does not" 'psa_mpi_create\|not a function' takes_by_value MPI_COMM_WORLD
fi

# shellcheck disable=SC2046
equals_fock() {
    file=$srcdir/examples/molecules/$1.txt
    "$builddir/examples/fock" "$file" >one && timeout 600 "$MPIRUN" -n "$2" "$builddir/examples/fock_mpi" "$file" >many &&
        energies_match many 1e-10 $(awk '/^(hartree|exchange)/ { print $NF }' one)
}

if [ ! -x "$builddir/examples/fock_mpi" ]; then
    skip "fock_mpi" "this MPI has no module for the Fortran compiler"
elif [ "$1" != opencl ]; then
    check "fock_mpi equals fock for diamond, with a rank to spare" equals_fock diamond 5
    check "fock_mpi equals fock for oxygen" equals_fock oxygen 2
    for name in silicon-pbe0 silicon-spinors water-hse; do
        check "$name on 3 ranks" gives_crystal_energy "$name" timeout 600 "$MPIRUN" -n 3 "$builddir/examples/plane_waves_mpi"
    done
    check "and on 1" gives_crystal_energy silicon-spinors timeout 600 "$MPIRUN" -n 1 "$builddir/examples/plane_waves_mpi"
    refuses "fock_mpi ends on an error" 'PSA_BACKEND' env PSA_BACKEND=tpu timeout 60 "$MPIRUN" -n 2 \
        "$builddir/examples/fock_mpi" "$srcdir/examples/molecules/diamond.txt"
fi
finish
