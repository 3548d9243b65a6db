! fock on any number of ranks: the density in z slabs, and the orbitals dealt out.
!
!     mpirun -n 4 fock_mpi FILE
program fock_mpi
    use, intrinsic :: iso_c_binding
    use orbital_files
    use mpi
    use psolveraccel
    use psolveraccel_mpi
    implicit none

    integer, parameter :: dp = c_double
    type(molecule) :: m
    type(c_ptr) :: context, ranks, plan, green, options
    integer(psa_int), allocatable :: mine(:)
    integer(psa_int) :: rank, rank_count, points, orbitals, gradients, pair_count, i
    character(4096) :: text
    real(dp) :: energy, seconds
    integer :: error
    integer(c_int) :: status

    if (command_argument_count() /= 1) call quit('usage: fock_mpi FILE')
    call get_command_argument(1, text)
    m = read_molecule(trim(text))
    points = product(m%n)

    call mpi_init(error)
    context = c_null_ptr
    status = psa_options_create(options)
    if (status == PSA_OK) status = psa_options_parse(options, 'strict=1')
    if (status == PSA_OK) status = psa_context_create('auto', context, options)
    if (status /= PSA_OK) call complain() ! the other ranks hear of it in the next call
    call check(psa_mpi_create(context, mpi_comm_world, ranks))
    call check(psa_mpi_get_int(ranks, 'rank', rank))
    call check(psa_mpi_get_int(ranks, 'ranks', rank_count))
    call check_all(psa_plan_create(context, m%n, m%periodic, plan))
    call check_all(psa_green_create_cell(plan, m%cell, green))
    call check(psa_context_get_text(context, 'backend', text))
    call say('backend', text)
    call check(psa_context_get_text(context, 'device_name', text))
    call say('device', text)
    call check(psa_plan_get_text(plan, 'route', text))
    call say('route', text)

    call show('hartree energy', hartree_energy())
    call upload_orbitals()
    energy = exchange_energy() ! the first call also compiles and allocates
    seconds = mpi_wtime()
    energy = exchange_energy()
    seconds = mpi_wtime() - seconds
    call show('exchange energy', energy)

    if (all(m%periodic == 1)) then
        call check(psa_options_set_text(options, 'g0', 'ewald'))
        text = 'exchange, Ewald'
    else
        call check(psa_options_parse(options, 'alpha=0, beta=1, omega=0.33'))
        text = 'exchange, erf(0.33 r)/r'
    end if
    call check_all(psa_green_update(green, options=options))
    call show(trim(text), exchange_energy())

    pair_count = sum([(count(m%spin == i)*(count(m%spin == i) + 1_psa_int)/2, i=-1, 1)])
    write (text, '(f20.1,a,i0,a,i0,a)') 1e6_dp*seconds/real(pair_count, dp), ' us (', pair_count, &
        ' pairs, ', rank_count, ' ranks)'
    call say('time per pair', text)
    call check(psa_options_destroy(options))
    call check(psa_mpi_destroy(ranks))
    call check(psa_context_destroy(context))
    call mpi_finalize(error)

contains

    subroutine complain()
        use, intrinsic :: iso_fortran_env, only: error_unit
        if (psa_error_message(text) == PSA_OK) write (error_unit, '(2a)') 'fock_mpi: ', trim(text)
    end subroutine

    ! For a status that every rank has.
    subroutine check(status)
        integer(c_int), intent(in) :: status
        integer :: world_rank
        if (status == PSA_OK) return
        call mpi_comm_rank(mpi_comm_world, world_rank, error)
        if (world_rank == 0) call complain()
        call mpi_finalize(error)
        stop 1
    end subroutine

    ! For one that may differ between the ranks.
    subroutine check_all(status)
        integer(c_int), intent(in) :: status
        call check(psa_mpi_agree(ranks, status))
    end subroutine

    subroutine say(name, value)
        character(*), intent(in) :: name, value
        if (rank == 0) print '(3a)', name, ' = ', trim(adjustl(value))
    end subroutine

    subroutine show(name, value)
        character(*), intent(in) :: name
        real(dp), intent(in) :: value
        character(40) :: number
        write (number, '(f40.12)') value
        call say(name, number)
    end subroutine

    real(dp) function hartree_energy() result(hartree)
        real(dp), allocatable :: phi(:, :, :, :), density(:, :, :)
        type(c_ptr) :: slab_plan, slab_green
        integer(psa_int) :: first, planes, rho
        first = m%n(3)*rank/rank_count
        planes = m%n(3)*(rank + 1)/rank_count - first
        allocate (phi(m%n(1), m%n(2), planes, size(m%spin)))
        allocate (density(m%n(1), m%n(2), planes), source=0.0_dp)
        call orbitals_on_planes(m, [(i, i=1, size(m%spin))], first + 1, phi)
        do i = 1, size(m%spin)
            density(:, :, :) = density + m%occupation(i)*phi(:, :, :, i)**2
        end do
        call check(psa_mpi_plan_create(ranks, m%n, m%periodic, planes, slab_plan))
        call check_all(psa_green_create_cell(slab_plan, m%cell, slab_green))
        call check_all(psa_memory_allocate(context, 8*size(density, kind=psa_int), 'density', rho))
        call check_all(psa_memory_upload(context, rho, density, 8*size(density, kind=psa_int)))
        call check(psa_mpi_solve(ranks, slab_plan, slab_green, rho, rho, hartree))
        call check_all(psa_memory_free(context, rho))
        call check_all(psa_plan_destroy(slab_plan))
    end function

    ! Like cards, sorted by spin.
    subroutine upload_orbitals()
        real(dp), allocatable :: phi(:, :, :, :)
        integer(psa_int) :: spin, j, bytes
        mine = [(pack([(j, j=1, size(m%spin))], m%spin == spin), spin=-1, 1)]
        mine = mine(rank + 1::rank_count)
        bytes = 8*points*size(mine)
        call check_all(psa_memory_allocate(context, bytes, 'orbitals', orbitals))
        call check_all(psa_memory_allocate(context, bytes, 'gradients', gradients))
        allocate (phi(m%n(1), m%n(2), m%n(3), size(mine)))
        call orbitals_on_planes(m, mine, 1_psa_int, phi)
        call check_all(psa_memory_upload(context, orbitals, phi, bytes))
    end subroutine

    ! A call for each spin, since doubly occupied orbitals have half the scale.
    real(dp) function exchange_energy() result(total)
        integer(psa_int) :: spin, first, n
        real(dp) :: of_spin
        call check_all(psa_memory_set(context, gradients, 0_psa_int, 8*points*size(mine)))
        total = 0
        do spin = -1, 1
            first = count(m%spin(mine) < spin)
            n = count(m%spin(mine) == spin)
            call check(psa_mpi_exchange(ranks, plan, green, n, orbitals + 8*points*first, &
                                        gradients + 8*points*first, points, 0_psa_int, &
                                        merge(0.5_dp, 1.0_dp, spin == 0), of_spin, &
                                        m%occupation(mine(first + 1:first + n))))
            total = total + of_spin
        end do
    end function
end program
