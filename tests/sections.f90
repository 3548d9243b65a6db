! Passes an array section that is not contiguous wherever the address 0 would mean "none", and prints
! each message.
program sections
    use, intrinsic :: iso_c_binding
    use psolveraccel
    implicit none

    integer(psa_int), parameter :: n(3) = 4, points = 64
    real(c_double), target :: phi(points, 2) = 1, padded(points + 1, 2) = 0, v(points)
    type(c_ptr) :: context, plan, green, pairs
    integer(psa_int) :: section

    section = psa_address_of(padded(1:points, :))
    call must(psa_context_create('cpu', context))
    call must(psa_plan_create(context, n, n/4, plan))
    call must(psa_green_create(plan, real(n, c_double), green))
    call must(psa_pairs_create(pairs))
    call must(psa_pairs_set_orbitals(pairs, PSA_LEFT, 2_psa_int, psa_address_of(phi), 0_psa_int))
    call must(psa_pairs_set_gradients(pairs, PSA_LEFT, section, 0_psa_int))
    call refused(psa_exchange(plan, green, pairs))
    call must(psa_pairs_set_host(pairs, 1_psa_int, 0_psa_int))
    call refused(psa_exchange(plan, green, pairs))
    call must(psa_pairs_set_gradients(pairs, PSA_LEFT, 0_psa_int, 0_psa_int))
    call must(psa_pairs_set_device_energy(pairs, section))
    call refused(psa_exchange(plan, green, pairs))
    call refused(psa_solve_solvent(plan, green, psa_address_of(phi), psa_address_of(phi), section, psa_address_of(v)))
    call refused(psa_solve(plan, green, section + 8*points, psa_address_of(v)))
    print '(a)', 'all refused'

contains

    subroutine must(status)
        integer(c_int), intent(in) :: status
        if (status /= PSA_OK) error stop 'a good call failed'
    end subroutine

    subroutine refused(status)
        integer(c_int), intent(in) :: status
        character(300) :: message
        call must(psa_error_message(message))
        print '(a)', trim(message)
        if (status /= PSA_ERROR_ARGUMENT .or. index(message, 'section') == 0) error stop 'not refused'
    end subroutine
end program
