#!/bin/sh
# A pw.x with the library inside, against the one that it was made from.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
qe=${PSA_TEST_ESPRESSO-}
[ -x "$qe/bin/pw.x" ] || skip_all "PSA_TEST_ESPRESSO names no installed Quantum ESPRESSO"
export ESPRESSO_PSEUDO="${ESPRESSO_PSEUDO:-/usr/share/espresso/pseudo}"
[ -d "$ESPRESSO_PSEUDO" ] || skip_all "it needs the pseudopotentials of quantum-espresso-data"
need_backend cpu
allow_small_mpi_machines
export PSA_BACKEND=cpu OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm OMPI_MCA_osc=^ucx
unset MAKEFLAGS MAKELEVEL
here=$PWD
cp "$srcdir"/tests/espresso/*.in .

# run PROGRAM CASE RANKS [ARGUMENT...]: prints the output.
run() {
    program=$1 input=$2.in ranks=$3
    shift 3
    ESPRESSO_TMPDIR=$(mktemp -d "$here/run.XXXX") "$qe/bin/mpirun" --bind-to none -n "$ranks" "$program" "$@" -in "$input" </dev/null
}

# Of each ionic step: the total energy, and the forces.
numbers() { awk '/^!!/ { print $5 } /Forces acting/ { n = 1 } /Total force/ { n = 0 } n && /force =/ { print $7; print $8; print $9 }' "$1"; }

# agrees CASE RANKS [ARGUMENT...]: with stock pw.x on one rank. It prints our lines.
agrees() {
    [ -s "$1.stock" ] || run "$qe/bin/pw.x" "$1" 1 >"$1.stock" || return
    run "$here/pw.x" "$@" >ours || { tail ours && return 1; }
    grep libpsolveraccel ours
    numbers ours >got && numbers "$1.stock" | paste - got |
        awk '{ print } NF != 2 || ($1 - $2) ^ 2 > ($1 < -1 ? 1e-14 : 4e-12) { wrong = 1 } END { exit wrong || NR == 0 }'
}

# P = -dE/dV, in kbar. The cell is face-centred cubic.
has_true_pressure() {
    for side in 10.198 10.202; do
        sed "s/10.200/$side/; s/tstress=.true.//" spinors.in >step.in && run "$qe/bin/pw.x" step 1 >"$side" || return
    done
    run "$here/pw.x" spinors 2 -nk 1 | awk -v below="$(numbers 10.198)" -v above="$(numbers 10.202)" '
        /P=/ { slope = 147105.08 * (below - above) / (0.75 * 10.2 ^ 2 * 0.004); print $NF, slope; found = ($NF - slope) ^ 2 < 0.04 }
        END { exit !found }'
}

# In rydbergs for each bohr. Stock pw.x gives the energies, but its own force is not their slope.
has_true_force() {
    for x in 1.598 1.602; do
        sed "s/1.600/$x/; s/tprnfor=.true.//" paw.in >step.in && run "$qe/bin/pw.x" step 1 >"$x" || return
    done
    run "$here/pw.x" paw 2 -nk 1 >ours && grep 'on the cpu backend' ours && numbers ours |
        awk -v below="$(numbers 1.598)" -v above="$(numbers 1.602)" '
            NR == 5 { slope = (below - above) / 0.004; print $1, slope; found = ($1 - slope) ^ 2 < 1e-8 }
            END { exit !found }'
}

other_version() {
    mkdir -p old/lib/cmake/qe old/bin && cp "$qe/bin/pw.x" old/bin &&
        echo 'set(PACKAGE_VERSION "7.2")' >old/lib/cmake/qe/qeConfigVersion.cmake && "$command" old old.x
}

with_stubs() {
    find "$here/moved" -name 'libpsolveraccel.*' -delete && "$command" "$qe" pw.x && agrees methane 1
}

check "the library installs" install_build "$here/moved"
command=$(find "$here/moved" -name psolver-accel-espresso)
says "one command makes a pw.x" '^made pw.x' "$command" "$qe" pw.x
refuses "another version" 'Quantum ESPRESSO 7.2, and' other_version
refuses "a folder that is no Quantum ESPRESSO" 'it is no Quantum ESPRESSO' "$command" . other.x
refuses "writing over the stock program" 'own pw.x' "$command" "$qe" "$qe/bin/pw.x"
says "a relaxation" 'symmetry leaves' agrees silicon 1
says "a relaxation on two band groups" 'on the cpu backend' agrees silicon 2 -nk 1 -nb 2
says "a metal on two pools of two slices" 'on the cpu backend' agrees aluminium 4 -nk 2
says "a molecule on three slices" 'on the cpu backend' agrees methane 3 -nk 1
check "the pressure is the energy's slope, with spinors and slices" has_true_pressure
says "an ultrasoft potential, on two pools" 'on the cpu backend' agrees diamond 2 -nk 2
check "with PAW, the force is the energy's slope" has_true_force
sed 's/nosym=.true.,//; s/nqx3=2/nqx3=1/' diamond.in >uneven.in
says "what is not served goes back to pw.x" 'does its own exact exchange: .*less symmetry' agrees uneven 1
PSA_BACKEND=cuda CUDA_VISIBLE_DEVICES=''
export CUDA_VISIBLE_DEVICES
says "so does a run with no usable backend" 'does its own exact exchange: .*cuda' agrees methane 1
says "and one with the stubs" 'does its own exact exchange: .*stub' with_stubs
finish
