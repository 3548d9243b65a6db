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
