#!/bin/sh
# The benchmark's kernels, compiled for GPUs that need not be here.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"

is_built "$1" || skip_all "the $1 backend is not built"
[ "$1" != hip ] || under_rocm "$builddir/tests/compile_kernels" hip
[ "$1" != cuda ] || "$builddir/tests/compile_kernels" cuda
