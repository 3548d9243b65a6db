! plane_waves, with the k-points dealt out to the ranks.
!
!     mpirun -n 3 plane_waves_mpi FILE
program plane_waves_mpi
    use mpi
    use psolveraccel_mpi
    use plane_wave_calls
    implicit none
    type(crystal), target :: c
    type(c_ptr) :: context, plan, green, pairs, group
    real(dp) :: energy, own(1), again(1)
    integer :: rank, ranks, error

    call mpi_init(error)
    call mpi_comm_rank(MPI_COMM_WORLD, rank, error)
    call mpi_comm_size(MPI_COMM_WORLD, ranks, error)
    call read_crystal(c)
    call describe(c, rank + 1, ranks, context, plan, green, pairs)
    call check(psa_mpi_create(context, MPI_COMM_WORLD, group))
    call check(psa_mpi_exchange_pairs(group, plan, green, pairs, energy))
    own = from_gradients(c)
    call mpi_reduce(own, again, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD, error)
    if (rank == 0) call print_energies(c, energy, again(1))
    call check(psa_mpi_destroy(group))
    call check(psa_pairs_destroy(pairs))
    call check(psa_context_destroy(context))
    call mpi_finalize(error)
end program
