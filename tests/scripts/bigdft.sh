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

wrapped=$builddir/tests/bigdft/wrapped
if [ -x "$wrapped" ]; then
    for cell in upright skew; do
        says "a crystal has its mean and its stress ($cell)" '^0 wrong values, and the stress is 1' "$wrapped" $cell
    done
    says "settings that go wrong are turned back on" '^settings: Yes Yes Yes' "$wrapped" upright
    says "a solvent's iteration is left to the host" '^room for the iteration: no' "$wrapped" upright
    says "a run that will never call us says so" 'on 2 ranks .* never call us' "$wrapped" two-ranks
    refuses "a type that is laid out otherwise stops it" 'cannot read its cell' "$wrapped" moved-mesh
    check "a host with the wraps is not told to add them" sh -c "! '$wrapped' upright 2>&1 | grep 'without the wraps'"
else
    skip "the wraps" "this machine's calling convention is another"
fi
check "a host without them is, once" test "$("$host" 1.9.6 2>&1 | grep -c 'without the wraps')" = 1
says "each solve of a box has its own scal" '^ok 1 ' "$host" two-scals
check "it says what a tolerance chose" test "$(PSA_OPTIONS=exchange_tolerance=1e-3 "$host" 1.9.6 2>&1 |
    grep -c 'exchange_tolerance chose mixed precision.*too few')" = 1

refuses "a solve's NaN stops it" 'energy of a solve is .*nan.*diverged' "$host" nan-solve
refuses "an exchange's NaN stops it" 'exchange energy is .*nan.*orbital' "$host" nan-exchange
refuses "the solvent's NaN stops it" "solvent's iteration is .*nan.*cavity" "$host" nan-solvent
refuses "freed work arrays stop it" 'keep_gpu_memory' "$host" freed-arrays
refuses "stale gradients stop it" 'use_gpu_direct' "$host" stale-gradients
says "one rank gets the direct route" '^some memory' "$host" free-memory
says "a site can ask for the staged route" '^no memory' env PSA_BIGDFT_MPI=staged "$host" free-memory
refuses "a mistyped variable stops it" "PSA_BIGDFT_MPI is 'maybe'" env PSA_BIGDFT_MPI=maybe "$host" free-memory
finish
