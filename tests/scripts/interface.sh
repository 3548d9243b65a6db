#!/bin/sh
# The header, the library, the stubs and the Fortran module agree, and keep what was released.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"

declared() { sed -n 's/^int \(psa_[a-z_]*\)(.*/\1/p' "$srcdir/include/$1" | sort; }

exported() { nm -D --defined-only "$builddir/$1" | awk '$2 != "A" { print $3 }' | sort; }

exports_what_is_declared() {
    declared "$2" >expected && exported "$1" | sed 's/@.*//' | diff - expected && [ -s expected ]
}

keeps_the_released() {
    exported "$1" >present && ! sort "$srcdir/tests/released/$2" | comm -13 present - | grep .
}

# Name, then i, d or p for each argument: an integer or a double by value, or any pointer.
signatures() {
    grep -v '^#' | tr '\n' ' ' | sed 's,/\*\([^*]\|\*[^/]\)*\*/,,g; s/(\*\([a-z]*\)) *([^)]*)/*\1/g' | tr ';' '\n' |
        sed -n 's/.*int \(psa_[a-z_]*\) *(\(.*\))/\1,\2/p' | awk -F , '{
            line = $1 " "
            for (a = 2; a <= NF; a++) line = line ($a ~ /\*|_fn / ? "p" : $a ~ /double/ ? "d" : $a ~ /long|int64_t|psa_address/ ? "i" : "?")
            print line }' | sort -u
}

module_matches() {
    signatures <"$srcdir/include/$1.h" >expected &&
        gfortran -fsyntax-only -fc-prototypes "$srcdir/fortran/$1.f90" | signatures | diff - expected && [ -s expected ]
}

constants_match() {
    grep -o 'PSA_[A-Z_]* = [0-9]*' "$srcdir/include/psolveraccel.h" | sort >expected &&
        grep -o 'PSA_[A-Z_]* = [0-9]*' "$srcdir/fortran/psolveraccel.f90" | sort | diff - expected &&
        ! sort "$srcdir/tests/released/constants.txt" | comm -13 expected - | grep .
}

each_is_in() {
    file=$1
    shift
    for name; do grep -qw -e "$name" "$file" || { echo "$file lacks $name"; return 1; }; done
}

[ -e "$builddir/stubs/.libs/libpsolveraccel-stubs.so" ] || skip_all "this build has no shared libraries"
for entry in lib/.libs/libpsolveraccel stubs/.libs/libpsolveraccel-stubs \
    lib/mpi/.libs/libpsolveraccel-mpi stubs/.libs/libpsolveraccel-mpi-stubs; do
    [ -e "$builddir/$entry.so" ] || continue
    case $entry in *mpi*) name=psolveraccel_mpi ;; *) name=psolveraccel ;; esac
    check "${entry##*/} exports the header's calls alone" exports_what_is_declared $entry.so $name.h
    check "${entry##*/} keeps the released symbols" keeps_the_released $entry.so $name.symbols
done
check "the BigDFT library keeps its symbols" keeps_the_released hosts/bigdft/.libs/libpsolveraccel-bigdft.so bigdft.symbols
check "the stubs need libc alone" sh -c "! objdump -p '$builddir/stubs/.libs/libpsolveraccel-stubs.so' | grep NEEDED | grep -v 'libc\.\|san\.'"
check "the constants agree, and keep their values" constants_match
if has gfortran; then
    check "the Fortran module matches the header" module_matches psolveraccel
    check "the MPI module matches its header" module_matches psolveraccel_mpi
else
    skip "the Fortran modules match the headers" "it needs gfortran"
fi

# shellcheck disable=SC2046
{
    check "the released C program uses every call" each_is_in "$srcdir/tests/released/every_call.c" $(sed 's/@.*//' "$srcdir/tests/released/psolveraccel.symbols")
    check "the released Fortran program does too" each_is_in "$srcdir/tests/released/every_call_fortran.f90" $(sed 's/@.*//' "$srcdir/tests/released/psolveraccel.symbols")
}

# generator TOP ARGUMENT...
generator() { PYTHONPATH=$srcdir/tools python3 -B -m generate --check "$@"; }

# after_edit SCRIPT WORDS: the generator fails with WORDS on a copy whose header was edited so.
after_edit() {
    rm -rf copy && mkdir copy && (cd "$srcdir" && cp -R include fortran stubs docs lib python "$OLDPWD/copy") &&
        chmod -R u+w copy && sed -i "$1" copy/include/psolveraccel.h && ! generator copy 2>said && grep "$2" said
}

if [ -e "$builddir/lib/.libs/libpsolveraccel.so" ] && python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    check "the generated files are fresh" generator "$srcdir" --build "$builddir"
    check "a new call makes them stale" after_edit '/^int psa_plan_release/{p;s/release/other/}' 'stubs.c is stale'
    check "a pointer with no mark is refused" after_edit 's| /\* out host\[9\] \*/||' 'stress needs a mark'
else
    skip "the generated files are fresh" "it needs Python 3.10 and a backend"
fi
finish
