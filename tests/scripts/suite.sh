#!/bin/sh
# The suite on one backend and route.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
suite=$builddir/tests/suite/suite

# shellcheck disable=SC2046,SC2086 # lists of cases
case $1 in
cpu | cuda | hip) exec "$suite" "$1" ${PSA_TEST_CASES-} ;;
*-vendor)
    [ "$1" != cpu-vendor ] || has_fftw || skip_all "this build has no FFTW"
    exec "$suite" "${1%-vendor}" route=vendor $(some_or_all "-mixed_exchange -mixed_k -tolerance_for -tolerance_gives -tolerance_with -tolerance_solves" "")
    ;;
opencl-[01]) exec "$suite" opencl --share "${1#opencl-}/2" ;;
opencl-general) exec "$suite" opencl route=general -tuning $(some_or_all "solve_ exchange_of sizes_that_are_odd stages_ field_ solvent_energy" "") ;;
cpu-lengths) exec "$suite" cpu --long --share "$(some_or_all 0/7 0/1)" every_length ;;
opencl-lengths) exec "$suite" opencl --long --share "$(some_or_all 40/211 40/151)" every_length ;;
opencl-buffers) exec "$suite" opencl opencl_memory=buffers --tiny ;;
opencl-second)
    [ -n "${PSA_TEST_SECOND_OPENCL-}" ] || skip_all "PSA_TEST_SECOND_OPENCL names no .icd file"
    OCL_ICD_VENDORS=$PSA_TEST_SECOND_OPENCL exec "$suite" opencl $(some_or_all "memory_ exchange_of solve_against streamed_ events_ waves_to mixed_is_single" "")
    ;;
hip-on-cuda*)
    need_backend cuda
    glue=$builddir/tests/hip_on_cuda/.libs/libhip_on_cuda.so
    [ -e "$glue" ] || skip_all "this build has no ROCm headers"
    for name in libamdhip64.so.5 libamdhip64.so.6 libamdhip64.so.7 libhipfft.so.0; do ln -s "$glue" $name; done
    export LD_LIBRARY_PATH="$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    case $1 in *+vendor) exec "$suite" hip route=vendor ;; *) exec "$suite" hip ;; esac
    ;;
oclgrind)
    if ! has oclgrind || ! is_built opencl; then skip_all "it needs Oclgrind and the OpenCL backend"; fi
    # The library opens the loader by name, and so would go past Oclgrind's preloaded calls.
    ln -s "$(oclgrind printenv LD_PRELOAD | cut -d : -f 1)" libOpenCL.so.1
    export LD_LIBRARY_PATH="$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    says "Oclgrind is the device" '^opencl .*Oclgrind' oclgrind "$tool" info
    grind() { # it exits with 0 whatever it finds, and starts a log file afresh for each context
        oclgrind --local-mem-size 65536 "$@" >found 2>&1 && cat found && grep -q '^ok 1 ' found &&
            ! grep -v '^ok \|^1\.\.\|^#\|warnings* generated' found
    }
    for route in $(some_or_all fused "fused general"); do
        check "no race or access out of bounds on the $route route" grind --data-races "$suite" opencl "cache=0,route=$route" --tiny
    done
    # Its tracker cannot follow optimised code, fills, copies or buffers that are made again.
    for settings in plane_threads=-1 plane_threads=32; do
        check "no uninitialised value with $settings" grind --uninitialized --build-options '-O0 -Dalways_inline=noinline' \
            "$suite" opencl "cache=0,poison=0,$settings" exchange_of_one_set
    done
    finish
    ;;
esac
