#!/bin/sh
# Includes only go down, and never round. docs/architecture.md has the layers.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"

# includes TOP: "file header" for each include under lib/ and tools/. The library's own are written
# from lib/, and any other header is the file's neighbour or a public one.
includes() {
    (cd "$1" && grep -r '^#include "' lib hosts/bigdft tools/*.[ch]) | sed 's/:#include "/ /; s/".*//; s/^lib\///' |
        awk '$2 ~ /\// { print }'
}

only_down() {
    includes "$1" | awk '
        BEGIN { for (n = split("base device ops plan routes green poisson orbitals charges exchange locality tolerance symmetry stages api", names); n; n--) height[names[n]] = n }
        { split($1, from, "/"); split($2, to, "/") }
        $1 ~ /^tools/ && $2 == "../hosts/bigdft/abi.h" { next }
        !(from[1] in height) { print $1 " may use only the public header, not " $2; bad = 1; next }
        !(to[1] in height) || height[to[1]] > height[from[1]] { print $1 " includes " $2 ", from above"; bad = 1 }
        END { exit bad || NR == 0 }'
}

# Neither between files nor between folders.
never_round() {
    includes "$1" | tsort >/dev/null && includes "$1" | sed 's|/[^/ ]* | |; s|/[^/]*$||' | tsort >/dev/null
}

# catches CHECK FILE HEADER: the check fails on a copy in which FILE includes HEADER.
catches() {
    rm -rf copy && mkdir copy && cp -R "$srcdir/lib" "$srcdir/hosts" "$srcdir/tools" copy && chmod -R u+w copy &&
        echo "#include \"$3\"" >>"copy/$2" && ! "$1" copy
}

check "no include goes up" only_down "$srcdir"
check "no include goes round" never_round "$srcdir"
check "an include from above is caught" catches only_down lib/device/memory.c plan/plan.h
check "a client that reaches inside is caught" catches only_down lib/mpi/group.c base/status.h
check "a circle of headers is caught" catches never_round lib/base/option_table.h base/options.h
check "a circle of folders is caught" catches never_round lib/routes/fused/fused.c routes/routes.h
finish
