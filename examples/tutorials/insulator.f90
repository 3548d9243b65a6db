! The program of docs/tutorials/insulator.md: exchange to a tolerance, beside the exact result.
program insulator_tutorial
    use checks
    implicit none
    integer, parameter :: dp = c_double
    integer(psa_int), parameter :: n(3) = [32, 32, 64], points = product(n), bands = 128
    real(dp), parameter :: h = 0.5_dp
    real(dp), allocatable, target :: phi(:, :), vx_phi(:, :), exact(:, :)
    type(c_ptr) :: context, plan, green, pairs
    real(dp) :: energy, estimate, share
    character(1000) :: reason, choice

    allocate (phi(points, bands), vx_phi(points, bands))
    call make_bands()
    call check(psa_context_create('cpu', context))
    call check(psa_plan_create(context, n, [1_psa_int, 1_psa_int, 1_psa_int], plan))
    call check(psa_green_create(plan, [h, h, h], green))
    call check(psa_pairs_create(pairs))
    call check(psa_pairs_set_orbitals(pairs, PSA_LEFT, bands, psa_address_of(phi), 0_psa_int))
    call check(psa_pairs_set_gradients(pairs, PSA_LEFT, psa_address_of(vx_phi), 0_psa_int))

    vx_phi = 0
    call check(psa_exchange(plan, green, pairs, energy))
    print '(a,f11.3)', 'exact energy          ', 2*energy
    allocate (exact, source=vx_phi)

    vx_phi = 0
    call check(psa_pairs_set_tolerance(pairs, 1e-3_dp))
    call check(psa_exchange(plan, green, pairs, energy))
    call check(psa_pairs_get_report(pairs, estimate, share, reason))
    call check(psa_pairs_get_choice(pairs, choice))
    if (index(choice, 'every pair') > 0) print '(a)', trim(choice)
    print '(a,f11.3)', 'energy to 1e-3        ', 2*energy
    print '(a,f12.4)', 'estimated error, about', estimate
    print '(a,f12.4)', 'true error, about     ', norm2(vx_phi - exact)/norm2(exact)
    print '(a,f9.1)', 'share of pairs, about ', share

    call check(psa_pairs_destroy(pairs))
    call check(psa_context_destroy(context))

contains

    ! An orbital on each site of a 4 x 4 x 8 lattice. Sums and differences then spread every one of
    ! them over the whole cell, as an eigensolver would.
    subroutine make_bands()
        real(dp), allocatable :: x(:), y(:), z(:)
        integer(psa_int) :: p, i, gap
        allocate (x(points), y(points), z(points))
        do p = 0, points - 1
            x(p + 1) = real(mod(p, n(1)), dp)
            y(p + 1) = real(mod(p/n(1), n(2)), dp)
            z(p + 1) = real(p/(n(1)*n(2)), dp)
        end do
        do i = 0, bands - 1
            phi(:, i + 1) = exp(-1.8_dp*sqrt(1 + apart(x, i, n(1))**2 + apart(y, i/4, n(2))**2 + apart(z, i/16, n(3))**2))
            phi(:, i + 1) = phi(:, i + 1)/(norm2(phi(:, i + 1))*sqrt(h**3))
        end do
        do p = 0, 6
            gap = 2**p
            do i = 1, bands
                if (iand(i - 1, gap) /= 0) cycle
                x = phi(:, i)
                phi(:, i) = (x + phi(:, i + gap))/sqrt(2.0_dp)
                phi(:, i + gap) = (x - phi(:, i + gap))/sqrt(2.0_dp)
            end do
        end do
    end subroutine

    ! From a point to the nearest image of a site, in bohr. The sites are 8 points apart.
    elemental real(dp) function apart(point, site, length)
        real(dp), intent(in) :: point
        integer(psa_int), intent(in) :: site, length
        apart = h*(modulo(point - real(8*site - length/2, dp), real(length, dp)) - real(length/2, dp))
    end function
end program
