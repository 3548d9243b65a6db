! The program of docs/charges.md: one electron, of which a fifth is in a compensation charge.
program charges_tutorial
    use checks
    implicit none
    integer, parameter :: dp = c_double
    integer(psa_int), parameter :: n = 48, length = 2400, zero = 0, one = 1
    real(dp), parameter :: pi = acos(-1.0_dp), side = 12, h = side/48, step = 0.01_dp
    real(dp), parameter :: soft = 2, hard = 4, missing = 0.2_dp  ! two exponents, and a charge
    real(dp), target :: phi(n, n, n), vx_phi(n, n, n), projections(1), by_projections(1)
    real(dp) :: along(n), table(length), moments(1), position(3), energy, inner, outer
    type(c_ptr) :: context, plan, green, pairs, options
    integer :: i, j

    along = exp(-soft/2*[((i*h - side/2)**2, i=0, int(n) - 1)])
    do concurrent(i=1:int(n), j=1:int(n))
        phi(:, i, j) = sqrt(1 - missing)*(soft/pi)**0.75_dp*along*along(i)*along(j)
    end do
    position = 0.5_dp
    projections = 1

    call check(psa_options_create(options))
    call check(psa_options_parse(options, 'g0=truncate, cutoff=6'))
    call check(psa_context_create('auto', context))
    call check(psa_plan_create(context, [n, n, n], [one, one, one], plan))
    call check(psa_green_create(plan, [h, h, h], green, options))
    call check(psa_pairs_create(pairs))
    call check(psa_pairs_set_host(pairs, one, zero))

    table = 4*pi*exp(-[((i*step)**2, i=0, int(length) - 1)]/(4*hard))
    moments = missing/sqrt(4*pi)
    call check(psa_pairs_set_species(pairs, zero, one, [zero], one, [zero], length, step, table, moments))
    call check(psa_pairs_set_atoms(pairs, one, [zero], position))

    vx_phi = 0
    by_projections = 0
    call check(psa_pairs_set_orbitals(pairs, PSA_LEFT, one, psa_address_of(phi), zero))
    call check(psa_pairs_set_gradients(pairs, PSA_LEFT, psa_address_of(vx_phi), zero))
    call check(psa_pairs_set_projections(pairs, PSA_LEFT, one, psa_address_of(projections), &
                                         psa_address_of(by_projections)))
    call check(psa_exchange(plan, green, pairs, energy))

    inner = missing*(missing*repulsion(hard, hard) + (1 - missing)*repulsion(hard, soft))
    outer = (1 - missing)*(missing*repulsion(soft, hard) + (1 - missing)*repulsion(soft, soft))
    print '(a,f11.6)', 'exchange energy           ', energy
    print '(a,f11.6)', '  in closed form          ', -(inner + outer)/2
    print '(a,f11.6)', 'gradient by the projection', by_projections
    print '(a,f11.6)', '  in closed form          ', -inner

    call check(psa_options_destroy(options))
    call check(psa_pairs_destroy(pairs))
    call check(psa_context_destroy(context))

contains

    ! Of two Gaussian unit charges at one place.
    real(dp) function repulsion(a, b)
        real(dp), intent(in) :: a, b
        repulsion = 2*sqrt(a*b/(a + b)/pi)
    end function
end program
