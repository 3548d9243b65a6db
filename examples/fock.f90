! The Hartree potential, and the exchange energy and gradients, of a real molecule or crystal.
!
!     fock FILE
program fock
    use, intrinsic :: iso_c_binding
    use orbital_files
    use psolveraccel
    implicit none

    integer, parameter :: dp = c_double
    type(molecule) :: m
    type(c_ptr) :: context, plan, green, options
    integer(psa_int), allocatable :: order(:)
    integer(psa_int) :: points, orbitals, gradients, pair_count, i, start, finish, rate
    character(4096) :: text
    real(dp) :: energy

    if (command_argument_count() /= 1) call quit('usage: fock FILE')
    call get_command_argument(1, text)
    m = read_molecule(trim(text))
    points = product(m%n)

    call check(psa_interface_check(PSA_INTERFACE_VERSION))
    call check(psa_options_create(options))
    call check(psa_options_parse(options, 'strict=1'))
    call check(psa_context_create('auto', context, options))
    call check(psa_plan_create(context, m%n, m%periodic, plan))
    call check(psa_green_create_cell(plan, m%cell, green))
    call check(psa_context_get_text(context, 'backend', text))
    print '(2a)', 'backend = ', trim(text)
    call check(psa_context_get_text(context, 'device_name', text))
    print '(2a)', 'device = ', trim(text)
    call check(psa_plan_get_text(plan, 'route', text))
    print '(2a)', 'route = ', trim(text)

    call upload_orbitals()
    call show('hartree energy', hartree_energy())

    energy = exchange_energy() ! the first call also compiles and allocates
    call system_clock(start, rate)
    energy = exchange_energy()
    call system_clock(finish)
    call show('exchange energy', energy)

    ! Another interaction needs no new plan.
    if (all(m%periodic == 1)) then
        call check(psa_options_set_text(options, 'g0', 'ewald'))
        text = 'exchange, Ewald'
    else
        call check(psa_options_parse(options, 'alpha=0, beta=1, omega=0.33'))
        text = 'exchange, erf(0.33 r)/r'
    end if
    call check(psa_green_update(green, options=options))
    call show(trim(text), exchange_energy())

    write (text, '(f20.1)') 1e6_dp*real(finish - start, dp)/real(rate*pair_count, dp)
    print '(3a,i0,a)', 'time per pair = ', trim(adjustl(text)), ' us (', pair_count, ' pairs)'
    call check(psa_options_destroy(options))
    call check(psa_context_destroy(context))

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        character(4096) :: message
        if (status == PSA_OK) return
        if (psa_error_message(message) == PSA_OK) call quit(message)
        call quit('the library failed')
    end subroutine

    subroutine show(name, value)
        character(*), intent(in) :: name
        real(dp), intent(in) :: value
        character(40) :: number
        write (number, '(f40.12)') value
        print '(3a)', name, ' = ', trim(adjustl(number))
    end subroutine

    ! Sorted by spin, so that each spin is one run of orbitals.
    subroutine upload_orbitals()
        real(dp), allocatable :: phi(:, :, :, :)
        integer(psa_int) :: spin, j, bytes
        order = [(pack([(j, j=1, size(m%spin))], m%spin == spin), spin=-1, 1)]
        bytes = 8*points*size(order)
        call check(psa_memory_allocate(context, bytes, 'orbitals', orbitals))
        call check(psa_memory_allocate(context, bytes, 'gradients', gradients))
        allocate (phi(m%n(1), m%n(2), m%n(3), size(order)))
        call orbitals_on_planes(m, order, 1_psa_int, phi)
        call check(psa_memory_upload(context, orbitals, phi, bytes))
    end subroutine

    real(dp) function hartree_energy() result(hartree)
        integer(psa_int) :: rho, phi
        call check(psa_memory_allocate(context, 8*points, 'density', rho))
        call check(psa_memory_set(context, rho, 0_psa_int, 8*points))
        do i = 1, size(order)
            phi = orbitals + 8*points*(i - 1)
            call check(psa_stage_post(context, points, m%occupation(order(i)), phi, phi, rho))
        end do
        call check(psa_solve(plan, green, rho, rho, hartree)) ! rho is now the potential
        call check(psa_memory_free(context, rho))
    end function

    ! Leaves the Fock operator, applied to each orbital, in `gradients`.
    real(dp) function exchange_energy()
        type(c_ptr) :: pairs
        integer(psa_int) :: spin, first, n
        real(dp) :: of_spin
        call check(psa_memory_set(context, gradients, 0_psa_int, 8*points*size(order)))
        call check(psa_pairs_create(pairs))
        exchange_energy = 0
        pair_count = 0
        do spin = -1, 1
            first = count(m%spin < spin)
            n = count(m%spin == spin)
            call check(psa_pairs_set_orbitals(pairs, PSA_LEFT, n, orbitals + 8*points*first, &
                                              points, m%occupation(order(first + 1:first + n))))
            call check(psa_pairs_set_gradients(pairs, PSA_LEFT, gradients + 8*points*first, points))
            call check(psa_pairs_set_scale(pairs, merge(0.5_dp, 1.0_dp, spin == 0)))
            call check(psa_exchange(plan, green, pairs, of_spin))
            exchange_energy = exchange_energy + of_spin
            pair_count = pair_count + n*(n + 1)/2
        end do
        call check(psa_pairs_destroy(pairs))
    end function
end program
