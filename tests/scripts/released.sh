#!/bin/sh
# The programs that were written against the first release still give what they gave.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
need_backend cpu

gives_the_released_values() {
    "$builddir/tests/released/$1" >values && cat values && paste values "$srcdir/tests/released/values.txt" |
        awk '{ d = $1 - $2; if (NF != 2 || !(d * d <= 1e-20 * $2 * $2)) { print NR ": " $0; bad++ } } END { exit bad || !NR }'
}

check "from C" gives_the_released_values every_call
if [ -x "$builddir/tests/released/every_call_fortran" ]; then
    check "from Fortran, with floating-point traps on" gives_the_released_values every_call_fortran
else
    skip "from Fortran" "this build has no Fortran"
fi
finish
