! Calls into each of BigDFT's three archive members, with no interfaces, as BigDFT does.
program linked_host
    implicit none
    real(8) :: x(2) = [3, 4], a, b ! the host holds addresses in doubles
    integer :: error

    call cudacreatestream(error)
    call cudamalloc(2, a, error)
    call cudamalloc(2, b, error)
    call reset_gpu_data(2, x, a)
    call gpu_pre_computation(2, 1, 1, b, a, 0, a, 0, 2d0)
    call poisson_cublas_daxpy(2, 10d0, a, 1, b, 1, 0)
    call get_gpu_data(2, x, b)
    if (command_argument_count() > 0) call cublas_dgemm()
    if (any(abs(x - [48, 72]) > 0)) error stop 1
    print '(a)', 'ours were called'
end program
