! The context, and the plan and Green's function for pw.x's present grid, cell and interaction.
module psa_espresso_solver
    use, intrinsic :: iso_c_binding
    use psolveraccel
    use psa_espresso_ranks, only: check
    use kinds, only: dp
    use cell_base, only: alat, at, bg, omega, tpiba2
    use exx, only: dfftt, ggt
    use exx_base, only: erfc_scrlen, gau_scrlen, nq1, nq2, nq3, use_coulomb_vcut_spheric, &
                        use_coulomb_vcut_ws, use_regularization, x_gamma_extrapolation
    use mp, only: mp_max
    use mp_images, only: intra_image_comm
    implicit none
    private
    public :: context, plan, green, lack_of_backend, update_solver, longest_wave

    type(c_ptr), protected :: context = c_null_ptr, plan = c_null_ptr, green = c_null_ptr
    integer :: grid(3) = 0
    real(dp) :: cell(3, 3) = 0
    real(dp) :: sphere = 0 ! the largest G^2 of a pair density, in 1/bohr^2

contains

    ! Why some rank has no context, or nothing if all have one.
    function lack_of_backend() result(reason)
        character(512) :: reason
        integer :: failures
        reason = ''
        if (.not. c_associated(context)) then
            if (psa_context_create('auto', context) /= PSA_OK) call check(psa_error_message(reason))
        end if
        failures = merge(0, 1, c_associated(context))
        call mp_max(failures, intra_image_comm)
        if (failures > 0 .and. reason == '') reason = 'another rank has no usable backend'
    end function

    ! pw.x keeps its G-vectors while the cell changes, so that they become an ellipsoid. The sphere of
    ! the same volume stands for that, as far as the grid holds it.
    subroutine update_sphere(is_new_list)
        use constants, only: tpi
        logical, intent(in) :: is_new_list
        real(dp), save :: volume = 0, listed = 0
        real(dp), parameter :: margin = 1e-10_dp
        if (is_new_list) then
            listed = maxval([0.0_dp, ggt(:dfftt%ngm)])*tpiba2
            call mp_max(listed, intra_image_comm)
            volume = omega
        end if
        sphere = listed*(volume/omega)**(2.0_dp/3)*(1 + margin)
        if (.not. is_new_list) sphere = min(sphere, minval(tpi*(grid/2 + 1)/norm2(cell, 1))**2*(1 - margin))
    end subroutine

    ! No G + k - q between these k-points' stars is longer, in 1/bohr.
    real(dp) function longest_wave(k_points)
        real(dp), intent(in) :: k_points(:, :)
        longest_wave = sqrt(sphere) + 2*sqrt(tpiba2)*maxval(norm2(matmul(bg, k_points), 1))
    end function

    ! The options that give pw.x's interaction, in hartree. Its truncations ignore any screening.
    function interaction() result(text)
        use gvecw, only: ecutwfc
        character(512) :: text
        character(128) :: screening, divergence
        screening = ''
        divergence = ',g0=drop'
        if (use_regularization) write (divergence, '(*(g0))') ',g0=gygi,g0_alpha=', 10/ecutwfc
        if (use_coulomb_vcut_spheric) then
            write (divergence, '(*(g0))') ',g0=truncate,cutoff=', 0.49_dp*minval(norm2(cell, 1)*[nq1, nq2, nq3])
        else if (gau_scrlen > 0) then
            write (screening, '(*(g0))') ',alpha=0,gamma=1,exponent=', gau_scrlen
            divergence = merge(',g0=drop   ', ',g0=neutral', x_gamma_extrapolation)
        else if (erfc_scrlen > 0) then
            write (screening, '(*(g0))') ',beta=-1,omega=', erfc_scrlen
            if (.not. (use_regularization .or. x_gamma_extrapolation)) divergence = ',g0=neutral'
        end if
        write (text, '(*(g0))') 'pair_cutoff=', sphere/2, ',mesh_x=', nq1, ',mesh_y=', nq2, ',mesh_z=', nq3, &
            ',extrapolation=', merge(1, 0, x_gamma_extrapolation), trim(screening), trim(divergence)
    end function

    ! No two codes sample the Wigner-Seitz cell alike, so those values are pw.x's own.
    integer(c_int64_t) function supply(shift, values, data) bind(c, name='psa_espresso_supply')
        use exx_base, only: g2_convolution
        real(c_double), intent(in) :: shift(3)
        real(c_double), intent(out) :: values(product(grid))
        type(c_ptr), value :: data
        real(dp), allocatable :: g(:, :)
        integer :: point, m(3)
        allocate (g(3, size(values)))
        do point = 0, size(values) - 1
            m = mod(point/[1, grid(1), grid(1)*grid(2)], grid)
            g(:, point + 1) = matmul(bg, real(merge(m - grid, m, 2*m > grid), dp))
        end do
        call g2_convolution(size(values), g, matmul(bg, shift), [0.0_dp, 0.0_dp, 0.0_dp], values)
        values = merge(values/2, 0.0_dp, sum(g**2, 1)*tpiba2 <= sphere)
        supply = merge(1, 0, c_associated(data))
    end function

    subroutine make_green()
        type(c_ptr) :: options
        real(dp), allocatable :: values(:)
        if (use_coulomb_vcut_ws) then
            allocate (values(product(grid)))
            call check(int(supply([0.0_dp, 0.0_dp, 0.0_dp], values, c_null_ptr), c_int))
            call check(psa_green_create_from_spectrum(plan, values, size(values, kind=psa_int), omega/size(values), green))
            call check(psa_green_set_supplier(green, c_funloc(supply), c_null_ptr))
        else
            call check(psa_options_create(options))
            call check(psa_options_parse(options, interaction()))
            call check(psa_green_create_cell(plan, cell, green, options))
            call check(psa_options_destroy(options))
        end if
    end subroutine

    ! `is_new_list` says that pw.x has made its G-vectors since the last call.
    subroutine update_solver(is_new_list)
        logical, intent(in) :: is_new_list
        if (.not. is_new_list .and. all(abs(cell - alat*at) <= 0)) return
        cell = alat*at
        call check(psa_green_destroy(green))
        if (any(grid /= [dfftt%nr1, dfftt%nr2, dfftt%nr3])) then
            grid = [dfftt%nr1, dfftt%nr2, dfftt%nr3]
            call check(psa_plan_destroy(plan))
            call check(psa_plan_create(context, int(grid, psa_int), int([1, 1, 1], psa_int), plan))
        end if
        call update_sphere(is_new_list)
        call make_green()
    end subroutine
end module
