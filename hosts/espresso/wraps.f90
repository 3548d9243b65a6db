! The five routines of pw.x's module exx that the linker diverts here, with --wrap. gfortran names
! routine R of these two modules __real___exx_MOD_R and __wrap___exx_MOD_R, as the linker wants them.
module real___exx
    use becmod, only: bec_type
    use kinds, only: dp
    implicit none

    interface
        module subroutine exxinit(is_localised, projected)
            logical, intent(in) :: is_localised
            integer, intent(in), optional :: projected
        end subroutine

        module subroutine aceinit(is_localised, energy)
            logical, intent(in) :: is_localised
            real(dp), intent(out), optional :: energy
        end subroutine

        module subroutine vexx(leading, waves, count, psi, hpsi, projections)
            integer, intent(in) :: leading, waves, count
            complex(dp), intent(inout) :: psi(*), hpsi(*)
            type(bec_type), intent(in), optional :: projections
        end subroutine

        module function exxenergy2()
            real(dp) :: exxenergy2
        end function

        module function exx_stress()
            real(dp) :: exx_stress(3, 3)
        end function
    end interface
end module

module wrap___exx
    use psa_espresso_derivatives, only: frozen_stress
    use psa_espresso_operator
    use psa_espresso_service, only: decide_service, is_served
    use real___exx, only: own_exxinit => exxinit, own_aceinit => aceinit, own_vexx => vexx, &
                          own_exxenergy2 => exxenergy2, own_exx_stress => exx_stress
    use becmod, only: bec_type
    use exx, only: nbndproj, use_ace, x_nbnd_occ, x_occupation
    use kinds, only: dp
    use klist, only: nks
    use wvfct, only: nbnd
    implicit none
    private
    public :: exxinit, aceinit, vexx, exxenergy2, exx_stress

contains

    subroutine freeze_occupations()
        use exx, only: eps_occ
        use klist, only: nkstot, wk
        use wvfct, only: wg
        integer :: band
        if (.not. allocated(x_occupation)) allocate (x_occupation(nbnd, nkstot))
        call poolcollect(nbnd, nks, wg(:, :nks)/spread(wk(:nks), 1, nbnd), nkstot, x_occupation)
        x_nbnd_occ = maxval([(merge(band, 0, any(abs(x_occupation(band, :)) > eps_occ)), band=1, nbnd)])
    end subroutine

    ! Starts an outer step. The orbitals stay coefficients, so pw.x's grids of them are left empty.
    subroutine exxinit(is_localised, projected)
        use psa_espresso_solver, only: update_solver
        use exx, only: exx_fft_create, exxalfa, exxbuff
        use exx_base, only: erfc_scrlen, gau_scrlen
        use xc_lib, only: exx_is_active, get_gau_parameter, get_screening_parameter, start_exx, xclib_get_exx_fraction
        logical, intent(in) :: is_localised
        integer, intent(in), optional :: projected
        logical :: is_new_list
        is_new_list = .not. (is_served .and. allocated(exxbuff)) ! pw.x frees that with its G-vectors
        if (is_new_list .or. .not. exx_is_active()) then
            if (.not. is_new_list) deallocate (exxbuff)
            call decide_service(is_localised)
        end if
        if (.not. is_served) then
            call own_exxinit(is_localised, projected)
            return
        end if
        call start_clock('exxinit')
        call exx_fft_create()
        if (allocated(exxbuff)) deallocate (exxbuff)
        allocate (exxbuff(0, 0, 0))
        exxalfa = xclib_get_exx_fraction()
        erfc_scrlen = get_screening_parameter()
        gau_scrlen = get_gau_parameter()
        if (.not. exx_is_active()) call start_exx()
        if (use_ace .and. nbndproj == 0) nbndproj = nbnd
        if (use_ace .and. present(projected)) nbndproj = projected
        call update_solver(is_new_list)
        call freeze_occupations()
        if (use_ace .and. (nbndproj < x_nbnd_occ .or. nbndproj > nbnd)) &
            call errore('libpsolveraccel', 'n_proj must be from the number of occupied bands to nbnd', 1)
        call freeze(merge(nbndproj, x_nbnd_occ, use_ace))
        if (.not. use_ace) call collect_other_pools()
        call stop_clock('exxinit')
    end subroutine

    ! Turns xi, which comes as Vx psi, into the compressed operator of one k-point.
    subroutine compress(k, energy)
        use control_flags, only: gamma_only
        use exx, only: aceupdate, aceupdate_k, xi
        use klist, only: ngk
        use wavefunctions, only: evc
        integer, intent(in) :: k
        real(dp), intent(out) :: energy
        real(dp), allocatable :: real_matrix(:, :)
        complex(dp), allocatable :: matrix(:, :)
        if (gamma_only) then
            allocate (real_matrix(nbndproj, nbndproj))
            call matcalc('exact', .true., 0, ngk(k), nbndproj, nbndproj, evc, xi(:, :, k), real_matrix, energy)
            call aceupdate(nbndproj, ngk(k), xi(:, :, k), real_matrix)
        else
            allocate (matrix(nbndproj, nbndproj))
            call matcalc_k('exact', .true., 0, k, size(xi, 1), nbndproj, nbndproj, evc, xi(:, :, k), matrix, energy)
            call aceupdate_k(nbndproj, ngk(k), xi(:, :, k), matrix)
        end if
    end subroutine

    subroutine aceinit(is_localised, energy)
        use exx, only: domat, xi
        use lsda_mod, only: current_spin, isk, lsda
        use mp, only: mp_sum
        use mp_pools, only: inter_pool_comm
        use noncollin_module, only: npol
        use wvfct, only: current_k, npwx
        logical, intent(in) :: is_localised
        real(dp), intent(out), optional :: energy
        real(dp) :: energies(nks), total
        integer :: k
        if (.not. is_served) then
            call own_aceinit(is_localised, energy)
            return
        end if
        call start_clock('aceinit')
        if (allocated(xi)) deallocate (xi)
        allocate (xi(npwx*npol, nbndproj, nks), source=(0.0_dp, 0.0_dp))
        call start_clock('vexx')
        call apply_to_frozen(xi)
        call stop_clock('vexx')
        do k = 1, nks
            current_k = k
            if (lsda) current_spin = isk(k)
            call load_k_point(k)
            call compress(k, energies(k))
        end do
        total = sum(energies)
        call mp_sum(total, inter_pool_comm)
        if (present(energy)) energy = total
        domat = .false.
        call stop_clock('aceinit')
    end subroutine

    subroutine vexx(leading, waves, count, psi, hpsi, projections)
        use wvfct, only: current_k
        integer, intent(in) :: leading, waves, count
        complex(dp), intent(inout) :: psi(*), hpsi(*)
        type(bec_type), intent(in), optional :: projections
        if (.not. is_served) then
            call own_vexx(leading, waves, count, psi, hpsi, projections)
            return
        end if
        call start_clock('vexx')
        call apply_to_trial(current_k, leading, count, psi, hpsi)
        call stop_clock('vexx')
    end subroutine

    real(dp) function exxenergy2()
        if (.not. is_served) then
            exxenergy2 = own_exxenergy2()
            return
        end if
        call start_clock('exxenergy')
        exxenergy2 = twice_energy()
        call stop_clock('exxenergy')
    end function

    function exx_stress()
        real(dp) :: exx_stress(3, 3)
        if (.not. is_served) then
            exx_stress = own_exx_stress()
            return
        end if
        call start_clock('exx_stress')
        exx_stress = frozen_stress()
        call stop_clock('exx_stress')
    end function
end module

! pw.x's forces of the nonlocal potential lack the exchange's part, which ultrasoft and PAW potentials have.
subroutine wrap_force_us(forces) bind(c, name='__wrap_force_us_')
    use, intrinsic :: iso_c_binding, only: c_double
    use psa_espresso_derivatives, only: frozen_forces
    use psa_espresso_service, only: is_served
    use ions_base, only: nat
    use uspp, only: okvan
    use xc_lib, only: exx_is_active
    implicit none
    real(c_double), intent(inout) :: forces(3, nat)

    interface
        subroutine own_force_us(forces) bind(c, name='__real_force_us_')
            import :: c_double
            real(c_double), intent(out) :: forces(*)
        end subroutine
    end interface

    call own_force_us(forces)
    if (okvan .and. is_served .and. exx_is_active()) forces = forces + frozen_forces()
end subroutine
