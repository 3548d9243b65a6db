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
if [ "$1" != opencl ]; then
    says "in memory that any MPI can reach" '^1\.\.2' env PSA_BIGDFT_MPI=pinned "$host" 1.9.6
fi
refuses "freed work arrays stop it" 'keep_gpu_memory' "$host" freed-arrays
says "stale gradients are warned of" 'use_gpu_direct' "$host" stale-gradients
says "one rank gets the direct route" '^some memory' "$host" free-memory
says "a site can ask for the staged route" '^no memory' env PSA_BIGDFT_MPI=staged "$host" free-memory
refuses "a mistyped variable stops it" "PSA_BIGDFT_MPI is 'maybe'" env PSA_BIGDFT_MPI=maybe "$host" free-memory
finish
