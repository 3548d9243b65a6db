#!/bin/sh
# The examples against the reference energies, and on files as people save them.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_backend "$1"
need_fortran
export PSA_BACKEND="$1"
unset POCL_WORK_GROUP_SPECIALIZATION # as users have it
fock=$builddir/examples/fock data=$srcdir/examples/molecules

# shellcheck disable=SC2046
gives_energies_of() {
    "$fock" "$2" >energies && energies_match energies 2e-7 $(grep "^| $1.txt" "$data/README.md" | cut -d '|' -f 3-5 | tr '|' ' ')
}

is_near_in_mixed_precision() {
    { "$fock" "$1" && PSA_OPTIONS=precision=mixed "$fock" "$1"; } | tee /dev/stderr |
        awk '/^exchange energy/ { e[++n] = $NF } END { exit !(n == 2 && e[1] != e[2] && (e[2] / e[1] - 1) ^ 2 < 9e-14) }'
}

names="water oxygen benzene silicon diamond"
[ "$1" != opencl ] || names=diamond
for name in $names; do
    check "$name" gives_energies_of "$name" "$data/$name.txt"
done

names="water-hse silicon-pbe0 silicon-spinors"
[ "$1" != opencl ] || names=silicon-spinors
for name in $names; do
    check "$name" gives_crystal_energy "$name" "$builddir/examples/plane_waves"
done

# shellcheck disable=SC2016 # the fences of Markdown
fenced() { sed -n '/^```'"$1"'/,/^```$/{/```/d;s/^ *//p;}' "$srcdir/docs/$2.md"; }

# quotes PAGE SOURCE...: each line of the page's Fortran is one of theirs.
quotes() {
    fenced fortran "$1" >quoted && shift && (cd "$srcdir/examples" && sed 's/^ *//' "$@") >code && [ -s quoted ] && ! grep -vxFf code quoted
}

# shows PAGE ARGUMENT...: a tutorial prints what its page shows, to the last digit but one, or to 40% where it says "about".
shows() {
    name=$1 && shift
    fenced text "$name" >shown && "$builddir/examples/tutorials/${name#*/}" "$@" >printed && cat printed &&
        paste -d '|' shown printed | awk -F '|' '{
            words = split($1, page, " "); digit = 10 ^ (index(page[words], ".") - length(page[words]))
            bad += split($2, run, " ") != words || (page[words] - run[words]) ^ 2 > ($1 ~ /about/ && page[words] > 4 * digit ? 0.4 * page[words] : 1.5 * digit) ^ 2
            for (w = 1; w < words; w++) bad += page[w] != run[w]
        } END { exit bad || !NR }'
}

says "a host's own loop and ours agree" '^exchange energy' "$builddir/examples/own_loop"
if [ "$1" != opencl ]; then
    check "the molecule's tutorial" shows tutorials/molecule "$data/water.txt"
    check "the crystal's tutorial" shows tutorials/crystal silicon-pbe0.txt
    check "the example of compensation charges" shows charges
fi
if [ "$1" = cpu ]; then
    (shows tutorials/insulator) >output 2>&1
    status=$?
    if grep -q 'every pair, as.*BLAS' output; then skip "the insulator's tutorial" "there is no fast BLAS here"; else result $status "the insulator's tutorial"; fi
    check "own-loop.md quotes its program" quotes own-loop own_loop.f90
    check "charges.md quotes its program" quotes charges tutorials/charges.f90
    for name in molecule crystal insulator; do
        check "$name.md quotes its program" quotes tutorials/$name tutorials/$name.f90 tutorials/checks.f90
    done
    says "the C example" '^energy = 0.39894228040.* (exact: 0.39894228040' "$builddir/examples/gaussian"
    check "silicon in mixed precision" is_near_in_mixed_precision "$data/silicon.txt"
    { printf '\357\273\277'; sed 's/^grid/GRID /; s/ /\t/; s/$/\r/' "$data/diamond.txt"; } >'saved on windows.txt'
    check "a byte order mark, tabs, capitals and CRLF" gives_energies_of diamond 'saved on windows.txt'
    head -n 20 "$data/diamond.txt" >short.txt
    refuses "a file cut short" 'short.txt, line .*ends before' "$fock" short.txt
    sed 's/^grid .*/grid 8 8 0/' "$data/diamond.txt" >empty.txt
    refuses "an empty grid" 'a grid length must be' "$fock" empty.txt
    { printf '\357\273\277'; sed 's/^grid/GRID /; s/ /\t/; s/$/\r/' water-hse.txt; } >'crystal on windows.txt'
    says "a crystal saved likewise" 'exchange energy = *-0.86384799' "$builddir/examples/plane_waves" 'crystal on windows.txt'
    refuses "a crystal that is still packed" 'water-hse.txt.gz' "$builddir/examples/plane_waves" "$srcdir/examples/crystals/water-hse.txt.gz"
    refuses "no such file" 'cannot read absent.txt' "$fock" absent.txt
    refuses "no such backend" "PSA_BACKEND is 'tpu'" env PSA_BACKEND=tpu "$fock" "$data/diamond.txt"
fi
finish
