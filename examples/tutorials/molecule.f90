! The program of docs/tutorials/molecule.md: the Hartree and exchange energies of a closed shell.
!
!     molecule FILE        (see ../molecules/README.md)
program molecule_tutorial
    use checks
    use orbital_files
    implicit none
    type(molecule) :: m
    type(c_ptr) :: context, plan, green, pairs
    real(c_double), allocatable, target :: phi(:, :, :, :), vx_phi(:, :, :, :), rho(:, :, :)
    real(c_double) :: spacing(3), hartree(1), exchange, dv
    integer(psa_int) :: bands, i
    character(4096) :: path

    call get_command_argument(1, path)
    m = read_molecule(trim(path))
    bands = size(m%occupation, kind=psa_int)
    allocate (phi(m%n(1), m%n(2), m%n(3), bands), rho(m%n(1), m%n(2), m%n(3)))
    call orbitals_on_planes(m, [(i, i=1, bands)], 1_psa_int, phi)
    spacing = [(m%cell(i, i)/real(m%n(i), c_double), i=1, 3)]
    dv = product(spacing)

    call check(psa_context_create('auto', context))
    call check(psa_plan_create(context, m%n, [0_psa_int, 0_psa_int, 0_psa_int], plan))
    call check(psa_green_create(plan, spacing, green))

    rho = 2*sum(phi**2, dim=4)
    print '(a,f12.6)', 'electrons      ', dv*sum(rho)
    call check(psa_solve_batch(plan, green, 1_psa_int, rho, energies=hartree))
    print '(a,f12.6)', 'Hartree energy ', hartree

    allocate (vx_phi, mold=phi)
    vx_phi = 0
    call check(psa_pairs_create(pairs))
    call check(psa_pairs_set_host(pairs, 1_psa_int, 0_psa_int))
    call check(psa_pairs_set_orbitals(pairs, PSA_LEFT, bands, psa_address_of(phi), 0_psa_int, m%occupation))
    call check(psa_pairs_set_gradients(pairs, PSA_LEFT, psa_address_of(vx_phi), 0_psa_int))
    call check(psa_pairs_set_scale(pairs, 0.5_c_double))
    call check(psa_exchange(plan, green, pairs, exchange))
    print '(a,f12.6)', 'exchange energy', exchange

    do i = 1, bands
        print '(a,i0,f18.6)', 'orbital ', i, dv*sum(phi(:, :, :, i)*vx_phi(:, :, :, i))
    end do

    call check(psa_pairs_destroy(pairs))
    call check(psa_context_destroy(context))
end program
