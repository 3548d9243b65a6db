! A host that solves with libpsolveraccel where it can, and with its own slow solver otherwise.
program host
    use, intrinsic :: iso_c_binding
    use psolveraccel
    implicit none

    integer, parameter :: dp = c_double
    integer(psa_int), parameter :: n(3) = [12, 10, 8], periodic(3) = 1
    real(dp), parameter :: pi = acos(-1.0_dp), spacing(3) = [0.4_dp, 0.45_dp, 0.5_dp]
    real(dp) :: rho(n(1), n(2), n(3)), potential(n(1), n(2), n(3)), g(3), error
    character(1000) :: text
    type(c_ptr) :: context, options
    integer(c_int) :: status

    g = wave_vector([1_psa_int, 2_psa_int, -3_psa_int])
    rho = cos(phases(g) + 0.3_dp)

    status = psa_options_create(options)
    if (status == PSA_OK) status = psa_options_parse(options, 'strict=1')
    if (status == PSA_OK) status = psa_context_create('auto', context, options)
    if (status == PSA_ERROR_UNAVAILABLE) then
        status = psa_error_message(text)
        print '(3a)', 'solver = own (', trim(text), ')'
        call solve_slowly()
    else
        call check(status)
        call check(psa_options_destroy(options))
        call check(psa_context_get_text(context, 'backend', text))
        print '(3a)', 'solver = libpsolveraccel (', trim(text), ')'
        call solve_with_library()
    end if

    error = maxval(abs(potential - 4*pi/sum(g**2)*rho))
    print '(a,f0.10)', 'hartree energy = ', product(spacing)*sum(rho*potential)/2
    print '(a,es8.1)', 'error of the potential =', error
    if (.not. error < 1e-12_dp) error stop 1

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status == PSA_OK) return
        if (psa_error_message(text) == PSA_OK) print '(a)', trim(text)
        error stop 1
    end subroutine

    subroutine solve_with_library()
        type(c_ptr) :: plan, green
        integer(psa_int) :: grid, bytes
        bytes = 8*product(n)
        call check(psa_plan_create(context, n, periodic, plan))
        call check(psa_green_create(plan, spacing, green))
        call check(psa_memory_allocate(context, bytes, 'density', grid))
        call check(psa_memory_upload(context, grid, rho, bytes))
        call check(psa_solve(plan, green, grid, grid))
        call check(psa_memory_download(context, potential, grid, bytes))
        call check(psa_context_destroy(context))
    end subroutine

    ! Plane wave by plane wave.
    subroutine solve_slowly()
        complex(dp), allocatable :: wave(:, :, :)
        integer(psa_int) :: k
        real(dp) :: g(3)
        allocate (wave(n(1), n(2), n(3)))
        potential = 0
        do k = 1, product(n) - 1
            g = wave_vector(modulo([k, k/n(1), k/(n(1)*n(2))] + n/2, n) - n/2)
            wave(:, :, :) = exp(cmplx(0, phases(g), dp))
            potential = potential + 4*pi/sum(g**2)*real(sum(rho*conjg(wave))*wave)/size(rho)
        end do
    end subroutine

    function wave_vector(m)
        integer(psa_int), intent(in) :: m(3)
        real(dp) :: wave_vector(3)
        wave_vector = 2*pi*real(m, dp)/(real(n, dp)*spacing)
    end function

    function phases(g)
        real(dp), intent(in) :: g(3)
        real(dp) :: phases(n(1), n(2), n(3))
        integer(psa_int) :: i, j, k
        do concurrent (i=1:n(1), j=1:n(2), k=1:n(3))
            phases(i, j, k) = sum(g*spacing*real([i, j, k] - 1, dp))
        end do
    end function
end program
