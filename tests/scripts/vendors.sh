#!/bin/sh
# The vendors' libraries as their own sources say that they behave. All but the first are mocks.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
host=$builddir/tests/vendors/host mocks=$builddir/tests/vendors/.libs
[ -e "$mocks/libmock_opencl.so" ] || skip_all "this build has no shared libraries"

for stream in stream none; do
    if is_available cuda; then
        says "a GPU host with its own context ($stream)" "host's context, energy 1.0000000000" "$host" own-context $stream
    else
        skip "a GPU host with its own context ($stream)" "the cuda backend is unavailable"
    fi
done

export LD_LIBRARY_PATH="$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
if is_built cuda; then
    ln -s "$mocks/libmock_cuda.so" libcuda.so.1
    says "a host's own context, by its stream" "in the host's context" "$host" own-context stream
    says "or as the current one" "in the host's context" "$host" own-context none
    says "MPICH's cuMemFree is the one that is called" '^1 frees' "$host" frees cuda
    says "auto takes a GPU that works" '^default *cuda' "$tool" info
    says "a GPU too old for NVRTC is named" '^cuda *unavailable: .*sm_35' env MOCK_CAPABILITY=35 "$tool" info
    says "and so is a driver that is" '^cuda *unavailable: .*driver is too old' env MOCK_DRIVER=11080 "$tool" info
    if is_built cpu; then
        says "auto goes on past such a GPU" '0 failed' env MOCK_CAPABILITY=35 "$tool" check
        says "and past such a driver" '0 failed' env MOCK_DRIVER=11080 "$tool" check
    fi
    if [ -x "$builddir/tests/vendors/mpi_host" ]; then
        allow_small_mpi_machines
        says "a GPU-aware MPI has a current context" '^gpu_aware 1, [1-9] messages, 0 without a context, none left' \
            env PSA_MPI_GPU_AWARE=Yes "$MPIRUN" -n 2 "$builddir/tests/vendors/mpi_host"
        if "$MPIRUN" --version | grep -q 'Open MPI) 4'; then
            says "Open MPI 4 with its CUDA turned off gets host memory" '^gpu_aware 0' \
                env OMPI_MCA_opal_cuda_support=0 "$MPIRUN" -n 2 "$builddir/tests/vendors/mpi_host"
        fi
    fi
    rm libcuda.so.1
fi

if is_built hip; then
    for name in amdhip64 hiprtc; do for major in 5 6 7; do ln -s "$mocks/libmock_hip.so" lib$name.so.$major; done; done
    says "MPICH's hipFree is the one that is called" '^1 frees' "$host" frees hip
    says "HIP takes its own GPU's memory" accepted "$host" hip-address own
    refuses "but not another's" 'not memory of this' "$host" hip-address other
    refuses "nor registered memory that it sees elsewhere" 'not memory of this' "$host" hip-address registered
    says "a stream brings its device" '^device 1' "$host" hip-stream ''
    refuses "unless another was asked for" 'another device' "$host" hip-stream device=0
    says "polling leaves the host's error alone" 'has its error' "$host" hip-poll 0
    says "stream=1 is the default stream" 'has its error' "$host" hip-poll 1

    for major in 3 4 5; do cp "$mocks/libmock_blas.so" librocblas.so.$major; done
    mkdir -p rocblas/library && touch rocblas/library/TensileLibrary_lazy_gfx942.dat
    says "a rocBLAS without this GPU's kernels is not started" '^returned: .*no kernel files for gfx90a' "$host" tolerance hip exact_below=0
    touch rocblas/library/TensileLibrary_lazy_gfx90a.dat
    says "one with them has no atomics, and keeps no memory" '^made, atomics 0, destroyed, returned' "$host" tolerance hip exact_below=0
    says "its memory counts towards the limit" '^returned: .*the copies need' "$host" tolerance hip exact_below=0,workspace_limit=140M
    : >libhipfft.so.0
    says "without hipFFT a long line takes the general route" ' general ' "$tool" bench --backend hip --no-baseline --repeats 1 --orbitals 1 periodic:2x2x20011
fi

# A file that is no library hides the system's of that name.
if is_built cpu; then
    blas() { "$host" tolerance cpu "exact_below=0,$1"; }
    if blas '' | grep -q 'no BLAS'; then
        skip "a tolerance with little address space" "there is no fast BLAS here"
    else
        says "a tolerance with little address space returns" '^returned: .*ulimit -v' timeout 60 "$host" tolerance cpu exact_below=0 100
        says "and with enough it gains" '^returned: .*% of the pairs' env OMP_NUM_THREADS=1 timeout 60 "$host" tolerance cpu exact_below=0 800
    fi
    says "SciPy's BLAS, started in the host's arithmetic" '^scipy_dgemm_, and tiny numbers are kept' blas blas="$mocks/libmock_scipy.so"
    cp "$mocks/libmock_blas.so" libsci_own.so && cp libsci_own.so libblas.so.3
    says "the host's own BLAS comes first" '^dgemm_' env LD_PRELOAD="$PWD/libsci_own.so" "$host" tolerance cpu exact_below=0
    says "unless it may be the reference code" '^returned' env LD_PRELOAD="$PWD/libblas.so.3" "$host" tolerance cpu exact_below=0
    for name in openblas.so.0 openblas64.so.0 mkl_rt.so.3 mkl_rt.so.2 flexiblas.so.3 blis-mt.so.5 blis-mt.so.4 blis.so.5 \
        blis.so.4 sci_gnu_mp.so nvpl_blas_lp64_gomp.so.0; do
        cp "$mocks/libmock_blas.so" lib$name
        says "lib$name is found" '^dgemm_' blas ''
        : >lib$name
    done
fi

# built GPU NY SETTINGS: prints each program of a plan, after its options.
built() { MOCK_OPENCL_GPU=$1 "$host" plan "$2" "cache=0,$3"; }

fits_nvidias_local_memory() {
    built nvidia 384 '' >sources && awk '
        $1 == "#define" { value[$2] = $3 }
        /^SLAB_KERNEL/ { seen++; bad += 16 * value["LINE_SIZE"] * value["COLUMNS"] + 4 > 48 * 1024 }
        END { exit bad || !seen }' sources
}

waits_for_no_block() { built amd 64 lag=90,plane_threads=-1 >sources && grep -q '^SLAB_KERNEL' sources && ! grep 'define PIPELINED' sources; }

if is_built opencl; then
    ln -s "$mocks/libmock_opencl.so" libOpenCL.so.1
    check "NVIDIA's OpenCL has room for its own local bytes" fits_nvidias_local_memory
    says "it gets plain buffers" '^opencl .*buffers' env MOCK_OPENCL_GPU=nvidia "$tool" info
    says "or shared virtual memory, if asked" '^opencl .*SVM' env MOCK_OPENCL_GPU=nvidia "$tool" info --options opencl_memory=svm
    check "an OpenCL GPU, whose fences hold within a block, gets no pipeline" waits_for_no_block
    says "Intel's GPU Max gets sub-groups of 16 and 256 registers" '256-GRF-per-thread -DSUBGROUP=16' built intel 64 ''
fi
finish
