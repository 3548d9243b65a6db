! Whether the library serves this run, and the lines that tell the user so.
module psa_espresso_service
    use, intrinsic :: iso_c_binding, only: c_ptr
    use psolveraccel
    use psa_espresso_crystal
    use psa_espresso_ranks, only: check
    use psa_espresso_solver, only: context, lack_of_backend
    use io_global, only: ionode, stdout
    implicit none
    private
    public :: is_served, decide_service, tell_savings, tell_choice

    logical, protected :: is_served = .false.

contains

    subroutine say(text)
        character(*), intent(in) :: text
        if (ionode) write (stdout, '(/,5x,2a)') 'libpsolveraccel: ', trim(text)
    end subroutine

    function objection(is_localised) result(reason)
        use control_flags, only: tqr, tstress, use_gpu
        use exx_base, only: erf_scrlen, nqs, use_coulomb_vcut_ws, yukawa
        use noncollin_module, only: noncolin
        use symm_base, only: nsym, t_rev
        use uspp, only: okvan
        logical, intent(in) :: is_localised
        character(512) :: reason
        if (okvan .and. tqr) then
            reason = 'tqr asks for pw.x''s own charges in real space'
        else if (is_localised) then
            reason = 'localization_thr asks for pw.x''s own localised orbitals'
        else if (use_gpu) then
            reason = 'this pw.x keeps its orbitals on a GPU itself'
        else if (yukawa > 0 .or. erf_scrlen > 0) then
            reason = 'the interaction is a Yukawa or an erf one'
        else if (noncolin .and. any(t_rev(:nsym) /= 0)) then
            reason = 'some operations of this magnet hold only with time reversed'
        else if (.not. is_even_mesh) then
            reason = 'the k-points are not the irreducible ones of an even mesh'
        else if (.not. fits_q_mesh()) then
            reason = 'the q mesh has less symmetry than the crystal'
        else if (use_coulomb_vcut_ws .and. (tstress .or. noncolin .or. mesh_points /= nqs)) then
            reason = 'vcut_ws is not served with stress, spinors, or a q mesh that is not the k mesh'
        else
            reason = lack_of_backend()
        end if
    end function

    ! It is collective, and speaks when its answer changes.
    subroutine decide_service(is_localised)
        use global_version, only: version_number
        logical, intent(in) :: is_localised
        character(600), save :: said = ''
        character(600) :: text
        character(256) :: backend, device
        if (version_number /= '7.5') call errore('libpsolveraccel', &
            'this is Quantum ESPRESSO '//trim(version_number)//', and the adapter was written for 7.5', 1)
        call read_k_points()
        text = objection(is_localised)
        is_served = text == ''
        if (is_served) then
            call check(psa_context_get_text(context, 'backend', backend))
            call check(psa_context_get_text(context, 'device_name', device))
            text = 'exact exchange runs on the '//trim(backend)//' backend ('//trim(device)//')'
        else
            text = 'pw.x does its own exact exchange: '//trim(text)
        end if
        if (text /= said) call say(text)
        said = text
    end subroutine

    subroutine tell_savings(pairs)
        type(c_ptr), intent(in) :: pairs
        logical, save :: has_told = .false.
        integer(psa_int) :: solved, whole_mesh
        character(400) :: shortfall, text
        call check(psa_pairs_get_savings(pairs, solved, whole_mesh, shortfall))
        if (has_told .or. whole_mesh == 0) return
        write (text, '(*(g0))') 'symmetry leaves ', solved, ' of ', whole_mesh, ' blocks (k, q)'
        if (shortfall /= '') text = trim(text)//'; '//trim(shortfall)
        call say(text)
        has_told = .true.
    end subroutine

    subroutine tell_choice(pairs)
        type(c_ptr), intent(in) :: pairs
        logical, save :: has_told = .false.
        character(1024) :: choice
        if (has_told) return
        call check(psa_pairs_get_choice(pairs, choice))
        has_told = choice /= ''
        if (has_told) call say('exchange_tolerance first chose '//choice)
    end subroutine
end module
