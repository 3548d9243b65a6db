#!/bin/sh
# Kernels, compiled for GPUs that need not be here. This build's own compilers get the benchmark's,
# and may not spill. Others, from .ci/get-toolchains, get one of every kind.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
compile=$builddir/tests/vendors/compile_kernels toolchain=${PSA_TEST_TOOLCHAINS-}/$1

need_built() { is_built "$1" || skip_all "the $1 backend is not built"; }

# stand_in BACKEND FILE NAME...: has the library load FILE of the toolchain as each NAME.
stand_in() {
    need_built "$1"
    need_toolchain "${toolchain##*/}"
    library=$(find "$toolchain" -name "$2")
    shift 2
    for name; do ln -s "$library" "$name"; done
    export LD_LIBRARY_PATH="$PWD:${library%/*}"
}

# shellcheck disable=SC2046 # lists of targets
case $1 in
cuda) need_built cuda && "$compile" benchmark sm_90 ;;
hip) need_built hip && under_rocm "$compile" benchmark $(some_or_all gfx942 "gfx90a gfx942 gfx1100") ;;
nvrtc-13) need_built cuda && "$compile" kinds sm_100 $(some_or_all "" sm_75) ;;
nvrtc-12.0) stand_in cuda libnvrtc.so.12 libnvrtc.so.12 libnvrtc.so.13 && "$compile" kinds sm_70 $(some_or_all "" sm_90) ;;
nvrtc-12.4) stand_in cuda libnvrtc.so.12 libnvrtc.so.12 libnvrtc.so.13 && "$compile" kinds sm_90 $(some_or_all "" sm_80) ;;
hiprtc-6) stand_in hip libhiprtc.so.6 libhiprtc.so.5 libhiprtc.so.7 && "$compile" kinds gfx90a $(some_or_all "" gfx942) ;;
ocloc) stand_in opencl libocloc.so && PATH=$toolchain/usr/bin:$PATH "$compile" kinds pvc ;;
esac
