#!/bin/sh
# Living in a host's process: its FFTW or MKL, its limits, its offloading and its trace.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_backend cpu
export PSA_BACKEND=cpu

if has_fftw; then
    says "beside the host's FFTW plans, and alive at exit" "ours right, the host's unharmed" \
        env PSA_OPTIONS=route=vendor "$builddir/tests/fftw_host"
else
    skip "beside the host's FFTW plans" "this build has no FFTW"
fi
if has_fftw && [ -n "${PSA_TEST_MKL-}" ]; then
    says "with MKL in FFTW's place" '^ok 1 ' env LD_PRELOAD="$PSA_TEST_MKL" MKL_THREADING_LAYER=SEQUENTIAL \
        "$builddir/tests/suite/suite" cpu route=vendor solve_ sizes_that exchange_of
    says "which is the one that answers" 'MKL' env LD_PRELOAD="$PSA_TEST_MKL" "$tool" info
else
    skip "with MKL in FFTW's place" "it needs a build with FFTW, and libmkl_rt.so in PSA_TEST_MKL"
fi

# shellcheck disable=SC3045 # every sh that we meet has it
within_a_gibibyte() { ulimit -v 1048576 && OMP_NUM_THREADS=1 "$@"; }
says "under ulimit -v, what fits works" '0 failed' within_a_gibibyte "$tool" check
refuses "and what does not is refused, with the room there was" 'cannot allocate [0-9]* bytes.* has [0-9]\{1,10\} free' \
    within_a_gibibyte "$tool" bench --no-baseline --orbitals 1 free:300

if [ -x "$builddir/examples/offload" ]; then
    says "an OpenMP target host" '= 0.63661977236.* (exact: 0.63661977236' "$builddir/examples/offload"
fi
# shellcheck disable=SC2086
if echo 'int main(void) { return _OPENACC; }' | $CC -fopenacc -x c - 2>/dev/null; then
    $CC -fopenacc -I"$srcdir/include" -o offload "$srcdir/examples/offload.c" -L"$builddir/lib/.libs" -lpsolveraccel -lm
    says "an OpenACC host" '= 0.63661977236.* (exact' env LD_LIBRARY_PATH="$builddir/lib/.libs" ./offload
else
    skip "an OpenACC host" "$CC has no OpenACC"
fi

spans_in() {
    python3 -c 'import json, sys; print(*sorted({e["name"] for e in json.load(open(sys.argv[1])) if e.get("dur", 0) > 0}), sep=",")' "$1"
}
if has python3; then
    PSA_TRACE=check.json "$tool" check >/dev/null
    says "PSA_TRACE writes a timeline" 'columns,.*exchange,.*x forward,x inverse' spans_in check.json
    if has_fftw; then
        PSA_TRACE=trace.json "$builddir/tests/fftw_host" >/dev/null
        says "also for a host that never waits or tidies up" 'solve' spans_in trace.json
    fi
else
    skip "PSA_TRACE writes a timeline" "reading it takes Python"
fi
files_after() { mkdir "$1" && cd "$1" && HOME=$PWD/home PSA_TRACE=$2 "$tool" check >/dev/null; echo "files: $(find . -type f)."; }
says "PSA_TRACE=0 writes none" '^files: \.$' files_after off 0
says "PSA_TRACE=1 chooses a name" '^files: ./psa-trace.json' files_after on 1
traces_of_two() { mkdir "$1" && cd "$1" && PSA_TRACE=t "$tool" check && env PSA_TRACE=t "$2" "$tool" check && echo "$(find . -type f | wc -l) traces"; }
says "a second run replaces the trace" '^1 traces' traces_of_two again PMI_RANK=0
says "another rank has a file of its own, whatever the locks say" '^2 traces' traces_of_two ranks PMI_RANK=1
if [ -e "$builddir/tests/.libs/libno_locks.so" ]; then
    says "and so has any process where there are no locks" '^2 traces' traces_of_two unlocked LD_PRELOAD="$builddir/tests/.libs/libno_locks.so"
fi
# shellcheck disable=SC2088 # as a batch script's quotes leave it
{
    mkdir home
    check "a ~ is the home directory" env HOME="$PWD/home" PSA_TRACE='~/t.json' "$tool" tune --repeats 1 --orbitals 2 --options 'cache_dir=~/psa' free:4
    check "in both places" test -s home/t.json -a -d home/psa -a ! -e '~'
}
if [ -x "$builddir/tests/sections" ]; then
    says "a Fortran section that is not contiguous is named" '^all refused' "$builddir/tests/sections"
fi
refuses "a trace that cannot be written" "PSA_TRACE is 'absent/t.json'" env PSA_TRACE=absent/t.json "$tool" check
finish
