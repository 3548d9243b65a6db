! The program of docs/tutorials/crystal.md: exact exchange over a k mesh, from plane waves.
!
!     crystal FILE        (see ../crystals/README.md)
program crystal_tutorial
    use checks
    use crystal_files
    implicit none
    type(crystal), target :: c
    type(c_ptr) :: context, plan, green, pairs, options
    real(c_double) :: energy, stress(3, 3)
    integer(psa_int) :: k, band, waves, bands

    call read_crystal(c)
    call check(psa_context_create('auto', context))
    call check(psa_plan_create(context, c%n, [1_psa_int, 1_psa_int, 1_psa_int], plan))
    call check(psa_green_create_cell(plan, c%cell, green))

    call check(psa_pairs_create(pairs))
    call check(psa_pairs_set_complex(pairs, 1_psa_int))
    call check(psa_pairs_set_host(pairs, 1_psa_int, 0_psa_int))
    call check(psa_pairs_set_scale(pairs, 0.25_c_double))
    do k = 1, size(c%at)
        waves = size(c%at(k)%psi, 1, psa_int)
        bands = size(c%at(k)%psi, 3, psa_int)
        call check(psa_pairs_add_waves(pairs, PSA_LEFT, c%at(k)%k, 1.0_c_double/size(c%at), waves, c%at(k)%miller, &
                                       bands, psa_address_of(c%at(k)%psi), psa_address_of(c%at(k)%vx_psi), &
                                       0_psa_int, c%at(k)%occupation))
    end do

    call check(psa_exchange(plan, green, pairs, energy))
    print '(a,f12.7)', 'exchange energy by default', 2*energy
    do band = 1, size(c%at(1)%psi, 3)
        print '(a,i0,f32.7)', 'band ', band, real(sum(conjg(c%at(1)%psi(:, 1, band))*c%at(1)%vx_psi(:, 1, band)), c_double)
    end do
    call check(psa_exchange_stress(plan, green, pairs, stress))
    print '(a,f12.7)', 'pressure                  ', -2*(stress(1, 1) + stress(2, 2) + stress(3, 3))/3

    call show_with('g0=neutral', 'with no correction        ')
    call show_with('g0=gygi, g0_alpha=0.8333333333, extrapolation=1, pair_cutoff=24', 'as Quantum ESPRESSO has it')

    call check(psa_pairs_destroy(pairs))
    call check(psa_context_destroy(context))

contains

    subroutine show_with(settings, title)
        character(*), intent(in) :: settings, title
        call check(psa_options_create(options))
        call check(psa_options_parse(options, settings))
        call check(psa_green_update(green, options=options))
        call check(psa_options_destroy(options))
        call check(psa_exchange(plan, green, pairs, energy))
        print '(a,f12.7)', title, 2*energy
    end subroutine
end program
