#!/bin/sh
# Choosing a backend and a device, and the reasons given where there is none.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"

for backend in cuda hip opencl cpu; do
    if is_built $backend || ! is_built '[a-z]'; then continue; fi
    refuses "$backend says what it needs" 'not built: it needs' "$tool" check --backend $backend
done
if is_built cuda; then
    says "CUDA honours its visibility variable" '^cuda *unavailable: .' env CUDA_VISIBLE_DEVICES=-1 "$tool" info
fi
if is_built hip; then
    export HIP_VISIBLE_DEVICES=-1
    says "the real HIP runtime with no GPU" '^hip *unavailable: no AMD GPU is visible' \
        under_rocm "$builddir/tools/.libs/psolver-accel" info
fi
if is_built cpu; then
    says "PSA_BACKEND in any case" '^default *cpu' env PSA_BACKEND=' Cpu' "$tool" info
    refuses "a device past the last" 'option device is 3' "$tool" check --backend cpu --options device=3
    refuses "the tool is strict" 'omega does nothing here' "$tool" check --backend cpu --options omega=0.1
    refuses "PSA_OPTIONS cannot change the problem" 'only the program' env PSA_OPTIONS=alpha=2 "$tool" check
fi
if is_built opencl; then
    mkdir empty mock
    ln -s "$builddir/tests/vendors/.libs/libmock_opencl.so" mock/libOpenCL.so.1
    says "no OpenCL platform" '^opencl *unavailable: .' env OCL_ICD_VENDORS=empty "$tool" info
    export LD_LIBRARY_PATH="$PWD/mock${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" PSA_BACKEND=opencl
    says "a GPU with doubles comes first" '^opencl *device 0: Mock GPU A' "$tool" info
    says "a platform by name" "'Mock GPU without doubles' has no double" "$tool" info --options opencl_platform=single
    says "a platform by index" "has no double" "$tool" info --options opencl_platform=0
    says "a device by type" 'device 0: Mock CPU' "$tool" info --options opencl_type=cpu
    says "a device by index" '^default *opencl, device 1' "$tool" info --options device=1
    says "by the rank on the node" '^default *opencl, device 1' env OMPI_COMM_WORLD_LOCAL_RANK=3 SLURM_LOCALID=0 "$tool" info
    says "by Slurm's rank" '^default *opencl, device 1' env SLURM_LOCALID=1 "$tool" info
    says "a kind of memory that it lacks" 'opencl_memory is usm' "$tool" info --options opencl_memory=usm
fi
[ $count -gt 0 ] || skip_all "this build has no backend"
finish
