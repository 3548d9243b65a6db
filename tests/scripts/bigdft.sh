#!/bin/sh
# BigDFT's call orders, and the faults of its own that the calls give away.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_backend "$1"
export PSA_BACKEND="$1"
host=$builddir/tests/bigdft/call_orders

same_values() {
    grep '^# ' "$1" >first && grep '^# ' "$2" | paste first - | awk '
        { d = $(NF / 2) - $NF; print; bad += !(d * d <= 1e-24 * $NF * $NF) } END { exit bad || NR == 0 }'
}

for generation in 1.9.6 2019; do
    for defer in 1 0; do
        says "$generation with PSA_BIGDFT_DEFER=$defer" '^1\.\.2' env PSA_BIGDFT_DEFER=$defer "$host" $generation
        cp output values$defer
    done
    check "$generation gives the same either way" same_values values0 values1
done
for mode in 1.9.6 2019 ring; do
    says "$mode in memory that any MPI can reach" '^1\.\.2' env PSA_BIGDFT_MPI=pinned "$host" $mode
done
says "which is the default on several ranks" '^1\.\.2' env OMPI_COMM_WORLD_SIZE=2 "$host" ring
check "an MPI that sent the gradients would get no stale ones" \
    sh -c "! PSA_BIGDFT_MPI=pinned '$host' sent-gradients >sent; ! grep stale sent"

announcements() { env "$@" "$host" ring 2>&1 | grep -c "^libpsolveraccel-bigdft: .*backend $PSA_BACKEND, on .*GPU)"; }
check "it names its backend once" test "$(announcements PSA_BIGDFT_MPI=pinned)" = 1
check "on the first rank alone" test "$(announcements OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=1)" = 0
check "unless it is silenced" test "$(announcements PSA_BIGDFT_MPI=pinned PSA_BIGDFT_QUIET=yes)" = 0

refuses "a solve's NaN stops it" 'energy of a solve is .*nan.*diverged' "$host" nan-solve
refuses "an exchange's NaN stops it" 'exchange energy is .*nan.*orbital' "$host" nan-exchange
refuses "the solvent's NaN stops it" "solvent's iteration is .*nan.*input_guess" "$host" nan-solvent
refuses "freed work arrays stop it" 'keep_gpu_memory' "$host" freed-arrays
says "stale gradients are warned of" 'use_gpu_direct' "$host" stale-gradients
says "one rank gets the direct route" '^some memory' "$host" free-memory
says "a site can ask for the staged route" '^no memory' env PSA_BIGDFT_MPI=staged "$host" free-memory
refuses "a mistyped variable stops it" "PSA_BIGDFT_MPI is 'maybe'" env PSA_BIGDFT_MPI=maybe "$host" free-memory
finish
