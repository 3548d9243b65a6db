#!/bin/sh
# psolver-accel, as it is typed. No time is asserted.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
says "info" '^libpsolveraccel [0-9]' "$tool" info
refuses "no command" 'usage' "$tool"
refuses "an unknown command" "no command 'benchmark'" "$tool" benchmark
is_available cpu || { finish && exit; }
export PSA_BACKEND=cpu XDG_CACHE_HOME="$PWD/cache"
bench() { "$tool" bench --repeats 1 --orbitals 3 "$@"; }
compares() { if has_fftw; then says "$@"; else skip "$1" "this build has no FFTW for a baseline"; fi; }

says "check" '^10 passed, 0 failed' "$tool" check
says "a bug report" '^wrote bug.txt' "$tool" check --report bug.txt --repeats 1 free:8
check "has every part" test "$(grep -c '^== \|^[0-9]* passed, 0 failed\|^free:8 .*fused' bug.txt)" -eq 14
for trial in 'chirped length' 'spinors' 'coefficients on a k mesh' 'streaming' 'complex orbitals .* mixed' 'dielectric'; do
    check "and has tried: $trial" grep "^ok .*$trial" bug.txt
done
says "it says what it skipped" '^  skipped real products .*libabsent' "$tool" check --report bug.txt --repeats 1 --options blas=libabsent.so free:8
refuses "a report that cannot be written" 'cannot write' "$tool" check --report absent/bug.txt

compares "a grid of each kind, as people type them" '^Wire-6X7X8 .*e-1[4-7]' bench free:9 SURFACE:8,6,10 periodic:11 Wire-6X7X8
compares "through BigDFT's calls" '^free:8 .*e-1[4-7]' bench --interface BigDFT free:8
says "streamed" 'times resident' bench --interface streamed --options poison=1 free:8
says "options for a context and for a plan together" 'free:8' bench --options threads=1,padded_x=18 free:8
says "the options are listed" '^workspace_limit  *method' "$tool" options
says "a profile" 'x inverse .* of the copy rate' bench --profile free:8
says "other kinds of solve" '^periodic:12\( *[0-9.-]*[0-9]\)\{10\}$' bench --kinds periodic:12
says "a k mesh" '^periodic:8  *3  *8 .*e-1[3-7]' bench --mesh --kpoints 2 periodic:8
awk 'BEGIN { for (i = 0; i < 8 * 512 * 3; i++) printf "%c", 60 + i * i % 7 % 4 }' >orbitals.bin
says "orbitals from a file, to a tolerance" '^ *1e-03 .* 100.0% .*too few pairs' "$tool" bench --backend cpu --from orbitals.bin --spacing 0.4 --tolerance 1e-3 free:8
refuses "that are not whole grids" 'not whole grids of 729' "$tool" bench --backend cpu --from orbitals.bin --spacing 0.4 --tolerance 1e-3 free:9
says "or as their plane waves" '^ *1e-03 .*too few pairs' "$tool" bench --backend cpu --from orbitals.bin --spacing 0.4 --cutoff 9 --tolerance 1e-3 periodic:8
refuses "that the grid cannot hold" 'under 30.8' "$tool" bench --backend cpu --from orbitals.bin --spacing 0.4 --cutoff 31 --tolerance 1e-3 periodic:8
refuses "or have no spacing" 'together' "$tool" bench --backend cpu --from orbitals.bin --tolerance 1e-3 free:8
says "compensation charges" '^paw  *2 ' "$tool" bench --backend cpu --repeats 1 --charges --longest 18 --orbitals 2
says "a sweep" '^3 lengths with a factor above 13.* at most' bench --sweep --longest 24
compares "mixed precision, against the textbook method" ' [1-9]e-0[78] .*precision=mixed' bench --options precision=mixed periodic:24
check "a plot" bench --plot plot.svg free:8 wire:8
compares "with four bars for each grid" '^8$' grep -c '^<rect x' plot.svg
refuses "a grid of two lengths" "the grid 'free:8x8'" bench free:8x8
refuses "a grid of length 0" 'n\[0\] is 0' bench free:0
refuses "a count that is none" "orbitals is 'many'" bench --orbitals many
refuses "an option that is none" "no option 'speed'" bench --options speed=11 free:8
refuses "options that clash" 'one at a time' bench --sweep --kinds
if is_available opencl; then
    says "a profile on OpenCL" 'z convolve .* of the copy rate' env XDG_CACHE_HOME="${PSA_TEST_CACHE:-$builddir/tests/cache}" \
        "$tool" bench --backend opencl --repeats 1 --orbitals 3 --options opencl_type=auto --plot p.svg --profile periodic:8x5x6
fi

says "tune" '^free:8: from .* kept' "$tool" tune --repeats 1 --orbitals 3 free:8
check "keeps one entry" test "$(find cache -name 'tuning-*' | wc -l)" -eq 1
refuses "tune with nowhere to keep it" 'cache is off' "$tool" tune --options cache=0 --orbitals 2 free:4

says "JSON" '^{.*"pair_us": [0-9].*}$' bench --json free:8
cp output noisy.json
cat >a.json <<JSON
{"grid": "one", "device": "A", "backend": "cuda", "pair_us": 10, "speedup": 4, "efficiency": 0.6}
{"grid": "two", "device": "A", "backend": "cuda", "pair_us": 20, "speedup": null, "efficiency": 0.5}
JSON
printf '\357\273\277[\r\n {\r\n  "efficiency": 3e-1, "n": [1, 2],\r\n  "grid": "one", "device": "B", "pair_us": 30\r\n }\r\n]' >b.json
says "the report's portability is the harmonic mean" '^| one | 10.0 (4.0x, 60%) | 30.0 (30%) | 40% |' "$tool" report a.json b.json
says "and 0 where a machine has no result" '^| two .* - | 0% |' "$tool" report a.json b.json
grep '^{' noisy.json >own.json
says "it reads what bench writes" '^| free:8 |' "$tool" report own.json
refuses "other text" 'noisy.json, line 1: this is not the JSON' "$tool" report noisy.json
head -c 150 a.json >cut.json
refuses "a record cut short" 'cut.json, line 2: the record is cut short' "$tool" report cut.json
printf '%s\n' '{"grid": "one", "device": "a\tb", "pair_us": 1, "efficiency": 1}' >escaped.json
says "an escape does not become a letter" '| a?b' "$tool" report escaped.json
sed 's/"pair_us": 1/&e999/' escaped.json >infinite.json
refuses "an infinite time" 'positive numbers for pair_us' "$tool" report infinite.json
iconv -t UTF-16 a.json >wide.json
refuses "UTF-16" 'not ASCII or UTF-8' "$tool" report wide.json
refuses "no such file" 'cannot read absent.json' "$tool" report absent.json
finish
