! The library's communicators, over pw.x's own MPI. So the library need not have been built with it.
module psa_espresso_ranks
    use, intrinsic :: iso_c_binding
    use psolveraccel
    use parallel_include
    implicit none
    private
    public :: ranks, open_ranks, check

    integer, parameter :: channels = 8, word_bytes = 8

    type :: ranks
        type(c_ptr) :: handle = c_null_ptr
        integer :: comm = 0, requests(2, 0:channels - 1) = 0
    end type

contains

    ! Stops pw.x with the library's message.
    subroutine check(status)
        integer(c_int), intent(in) :: status
        character(1024) :: message
        if (status == PSA_OK) return
        if (psa_error_message(message) /= PSA_OK) message = 'no message'
        call errore('libpsolveraccel', trim(message), int(status))
    end subroutine

    subroutine open_ranks(group, comm)
        use mp, only: mp_rank, mp_size
        type(ranks), intent(inout), target :: group
        integer, intent(in) :: comm
        integer :: error
        if (c_associated(group%handle)) return
        error = 0
#if defined(__MPI)
        call mpi_comm_dup(comm, group%comm, error)
#endif
        if (error /= 0) call errore('libpsolveraccel', 'MPI could not duplicate a communicator', 1)
        call check(psa_communicator_create(int(mp_rank(comm), psa_int), int(mp_size(comm), psa_int), &
                                           c_funloc(start), c_funloc(test), c_loc(group), group%handle))
    end subroutine

    ! Messages are counted in words, since MPI's counts have 32 bits.
    integer(c_int64_t) function start(channel, to, outgoing, out_bytes, from, incoming, in_bytes, data) &
        bind(c, name='psa_espresso_start')
        integer(c_int64_t), value :: channel, to, out_bytes, from, in_bytes
        type(c_ptr), value :: outgoing, incoming, data
        type(ranks), pointer :: group
        integer(c_int64_t), pointer :: first_word
        integer :: errors(2)
        call c_f_pointer(data, group)
        errors = merge(1, 0, max(out_bytes, in_bytes)/word_bytes > huge(0))
#if defined(__MPI)
        group%requests(:, channel) = MPI_REQUEST_NULL
        if (in_bytes > 0 .and. errors(1) == 0) then
            call c_f_pointer(incoming, first_word)
            call mpi_irecv(first_word, int(in_bytes/word_bytes), MPI_INTEGER8, int(from), int(channel), &
                           group%comm, group%requests(1, channel), errors(1))
        end if
        if (out_bytes > 0 .and. errors(2) == 0) then
            call c_f_pointer(outgoing, first_word)
            call mpi_isend(first_word, int(out_bytes/word_bytes), MPI_INTEGER8, int(to), int(channel), &
                           group%comm, group%requests(2, channel), errors(2))
        end if
#endif
        start = count(errors /= 0)
    end function

    integer(c_int64_t) function test(channel, data) bind(c, name='psa_espresso_test')
        integer(c_int64_t), value :: channel
        type(c_ptr), value :: data
        type(ranks), pointer :: group
        logical :: is_done
        integer :: error
        call c_f_pointer(data, group)
        is_done = .true.
        error = 0
#if defined(__MPI)
        call mpi_testall(2, group%requests(:, channel), is_done, MPI_STATUSES_IGNORE, error)
#endif
        test = merge(-1, merge(1, 0, is_done), error /= 0)
    end function
end module
