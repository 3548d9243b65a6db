! Prints why it has no ranks: the library misses MPI_Init, and the stubs say that they are stubs.
program host
    use psolveraccel
    use psolveraccel_mpi
    implicit none
    type(c_ptr) :: ranks
    character(200) :: text

    if (psa_mpi_create(c_null_ptr, 0, ranks) == PSA_OK) error stop 1
    if (psa_error_message(text) == PSA_OK) print '(a)', trim(text)
end program
