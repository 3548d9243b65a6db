#!/bin/sh
# The parts of the library that are tested from within.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
[ -x "$builddir/tests/schedule" ] || skip_all "this build has no backend"

check "the schedule solves each pair once, and its trades match" "$builddir/tests/schedule"
finish
