! The exact exchange of a plane-wave code, over its whole k mesh, from coefficients to coefficients.
!
!     plane_waves FILE        (see crystals/README.md)
program plane_waves
    use plane_wave_calls
    implicit none
    type(crystal), target :: c
    type(c_ptr) :: context, plan, green, pairs
    real(dp) :: energy

    call read_crystal(c)
    call describe(c, 1, 1, context, plan, green, pairs)
    call check(psa_exchange(plan, green, pairs, energy))
    call print_energies(c, energy, from_gradients(c))
    call check(psa_pairs_destroy(pairs))
    call check(psa_context_destroy(context))
end program
