#!/bin/sh
# The parts of the library that are tested from within.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
[ -x "$builddir/tests/schedule" ] || skip_all "this build has no backend"

check "the schedule solves each pair once, and its trades match" "$builddir/tests/schedule"
for backend in cpu opencl cuda hip; do
    if is_available $backend; then
        check "a hook acts on the spectrum on $backend" "$builddir/tests/spectrum_hook" $backend
    else
        skip "a hook on $backend" "it is not available"
    fi
done
finish
