! The host of docs/own-loop.md: one exchange energy three times, by its own loop and solver, by its
! own loop around psa_solve, and by psa_exchange.
program own_loop_host
    use, intrinsic :: iso_c_binding
    use psolveraccel
    implicit none

    integer, parameter :: dp = c_double
    integer(psa_int), parameter :: n = 12, points = n**3, orbitals = 4, bytes = 8*points*orbitals
    real(dp), parameter :: pi = acos(-1.0_dp), h = 0.5_dp, dv = h**3
    real(dp) :: phi(points, orbitals), f(orbitals) = [2.0_dp, 2.0_dp, 2.0_dp, 1.0_dp]
    real(dp) :: gradients(points, orbitals, 3), energy(3)
    type(c_ptr) :: context, plan, green
    logical :: has_library = .false.

    call random_number(phi)
    phi = (phi - 0.5_dp)/sqrt(dv*points/12)
    call own_loop(gradients(:, :, 1), energy(1))

    call set_up()
    has_library = .true.
    call own_loop(gradients(:, :, 2), energy(2))
    call library_loop(gradients(:, :, 3), energy(3))
    call check(psa_context_destroy(context))

    print '(a,3f18.12)', 'exchange energy =', energy
    if (any(abs(energy - energy(1)) > 1e-12_dp)) error stop 'the energies differ'
    if (any(abs(gradients - spread(gradients(:, :, 1), 3, 3)) > 1e-12_dp)) error stop 'the gradients differ'

contains

    subroutine own_loop(g, e)
        real(dp), intent(out) :: g(points, orbitals), e
        real(dp) :: v(points)
        integer(psa_int) :: i, j
        g = 0
        e = 0
        do i = 1, orbitals
            do j = 1, orbitals
                v = phi(:, i)*phi(:, j)
                call solve(v)
                e = e - 0.25_dp*f(i)*f(j)*dv*sum(phi(:, i)*phi(:, j)*v)
                g(:, i) = g(:, i) - 0.5_dp*f(j)*v*phi(:, j)
            end do
        end do
    end subroutine

    subroutine solve(v)
        real(dp), intent(inout) :: v(points)
        if (has_library) then
            call library_solver(v)
        else
            call own_solver(v)
        end if
    end subroutine

    subroutine set_up()
        type(c_ptr) :: options
        call check(psa_options_create(options))
        call check(psa_options_parse(options, 'strict=1'))
        call check(psa_context_create('auto', context, options))
        call check(psa_options_destroy(options))
        call check(psa_plan_create(context, [n, n, n], [1_psa_int, 1_psa_int, 1_psa_int], plan))
        call check(psa_green_create(plan, [h, h, h], green))
    end subroutine

    subroutine check(status)
        integer(c_int), intent(in) :: status
        character(1000) :: message
        if (status == PSA_OK) return
        if (psa_error_message(message) == PSA_OK) print *, trim(message)
        error stop
    end subroutine

    subroutine library_solver(v)
        real(dp), intent(inout) :: v(points)
        integer(psa_int) :: v_device
        call check(psa_memory_allocate(context, 8*points, 'density', v_device))
        call check(psa_memory_upload(context, v_device, v, 8*points))
        call check(psa_solve(plan, green, v_device, v_device))
        call check(psa_memory_download(context, v, v_device, 8*points))
        call check(psa_memory_free(context, v_device))
    end subroutine

    subroutine library_loop(g, e)
        real(dp), intent(out) :: g(points, orbitals), e
        integer(psa_int) :: phi_device, g_device
        type(c_ptr) :: pairs
        call check(psa_memory_allocate(context, bytes, 'orbitals', phi_device))
        call check(psa_memory_allocate(context, bytes, 'gradients', g_device))
        call check(psa_memory_upload(context, phi_device, phi, bytes))
        call check(psa_memory_set(context, g_device, 0_psa_int, bytes))

        call check(psa_pairs_create(pairs))
        call check(psa_pairs_set_orbitals(pairs, PSA_LEFT, orbitals, phi_device, points, f))
        call check(psa_pairs_set_gradients(pairs, PSA_LEFT, g_device, points))
        call check(psa_pairs_set_scale(pairs, 0.5_dp))
        call check(psa_exchange(plan, green, pairs, e))
        call check(psa_pairs_destroy(pairs))

        call check(psa_memory_download(context, g, g_device, bytes))
    end subroutine

    ! A real host has an FFT here. This takes each axis in turn by a matrix.
    subroutine own_solver(v)
        real(dp), intent(inout) :: v(points)
        complex(dp) :: w(n, n), z(points)
        real(dp) :: g(n), g2(points)
        integer(psa_int) :: a, b, c
        w = reshape([((exp(cmplx(0, -2*pi*real(a*b, dp)/n, dp)), a=0, n - 1), b=0, n - 1)], [n, n])
        g = [(2*pi*real(min(a, n - a), dp)/(n*h), a=0, n - 1)]
        g2 = [(((g(a)**2 + g(b)**2 + g(c)**2, a=1, n), b=1, n), c=1, n)]
        z = cmplx(v, kind=dp)
        do a = 1, 3
            z = pack(transpose(matmul(w, reshape(z, [n, n*n]))), .true.)
        end do
        z = [(0.0_dp, 0.0_dp), z(2:)*cmplx(4*pi/(g2(2:)*points), kind=dp)]
        do a = 1, 3
            z = pack(transpose(matmul(conjg(w), reshape(z, [n, n*n]))), .true.)
        end do
        v = real(z, dp)
    end subroutine
end program
