! What a plane-wave code tells the library: its grid, its interaction and its k-points.
module plane_wave_calls
    use psolveraccel
    use crystal_files
    use word_files, only: dp, ip, quit
    implicit none

contains

    ! Of the k-points, this process has every `step`th from `first` on.
    subroutine describe(c, first, step, context, plan, green, pairs)
        type(crystal), intent(in), target :: c
        integer, intent(in) :: first, step
        type(c_ptr), intent(out) :: context, plan, green, pairs
        type(c_ptr) :: options
        integer :: k
        call check(psa_context_create('auto', context))
        call check(psa_plan_create(context, c%n, [1_ip, 1_ip, 1_ip], plan))
        call check(psa_options_create(options))
        call check(psa_options_parse(options, interaction(c)))
        call check(psa_green_create_cell(plan, c%cell, green, options))
        call check(psa_options_destroy(options))
        call check(psa_pairs_create(pairs))
        call check(psa_pairs_set_host(pairs, 1_ip, 0_ip))
        call check(psa_pairs_set_complex(pairs, 1 - c%half(1)))
        call check(psa_pairs_set_spinors(pairs, c%components(1) - 1))
        call check(psa_pairs_set_scale(pairs, c%fraction(1)))
        do k = first, size(c%at), step
            call check(psa_pairs_add_waves(pairs, PSA_LEFT, c%at(k)%k, 1.0_dp/size(c%at), &
                                           size(c%at(k)%psi, 1, ip), c%at(k)%miller, size(c%at(k)%psi, 3, ip), &
                                           psa_address_of(c%at(k)%psi), psa_address_of(c%at(k)%vx_psi), &
                                           0_ip, c%at(k)%occupation))
        end do
    end subroutine

    ! Quantum ESPRESSO's settings, as options.
    function interaction(c) result(text)
        type(crystal), intent(in) :: c
        character(512) :: text, more
        write (text, '(a,es24.17,a,i0)') 'strict=1,pair_cutoff=', c%cutoffs(2), ',extrapolation=', c%extrapolation
        more = ''
        if (c%interaction == 'erfc') write (more, '(a,es24.17)') ',beta=-1,omega=', c%range
        if (c%interaction == 'gaussian') write (more, '(a,es24.17)') ',alpha=0,gamma=1,exponent=', c%range
        text = trim(text)//more
        more = ''
        if (c%has_gygi_term) write (more, '(a,es24.17)') ',g0=gygi,g0_alpha=', 5/c%cutoffs(1)
        if (.not. c%has_gygi_term .and. c%extrapolation(1) == 1) more = ',g0=drop'
        text = trim(text)//more
        write (more, '(3(a,i0))') ',mesh_x=', c%mesh(1), ',mesh_y=', c%mesh(2), ',mesh_z=', c%mesh(3)
        if (c%has_gygi_term .or. c%extrapolation(1) == 1) text = trim(text)//more
    end function

    ! Half the sum of w f <psi|Vx psi> over this process's k-points, which is their share of E.
    real(dp) function from_gradients(c) result(energy)
        type(crystal), intent(in) :: c
        integer :: k, w
        energy = 0
        do k = 1, size(c%at)
            associate (at => c%at(k))
                do w = 1, size(at%psi, 1)
                    energy = energy + merge(1.0_dp, 0.5_dp, c%half(1) == 1 .and. any(at%miller(:, w) /= 0))/size(c%at) &
                             *dot_product(at%occupation, sum(real(conjg(at%psi(w, :, :))*at%vx_psi(w, :, :), dp), 1))
                end do
            end associate
        end do
    end function

    ! Without spinors the orbitals are those of one spin, and the other has as much.
    subroutine print_energies(c, energy, again)
        type(crystal), intent(in) :: c
        real(dp), intent(in) :: energy, again
        print '(a,f18.12)', 'exchange energy = ', energy*2/real(c%components(1), dp)
        print '(a,f18.12)', 'from the gradients = ', again*2/real(c%components(1), dp)
    end subroutine

    subroutine check(status)
        integer(c_int), intent(in) :: status
        character(1024) :: message
        if (status == PSA_OK) return
        if (psa_error_message(message) == PSA_OK) call quit(message)
    end subroutine
end module
