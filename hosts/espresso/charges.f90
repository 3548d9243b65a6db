! Ultrasoft and PAW potentials: their species and projections as the library takes them, and the terms
! that stay with pw.x, which are the projectors and the exchange within a PAW atom.
module psa_espresso_charges
    use, intrinsic :: iso_c_binding, only: c_ptr
    use psolveraccel
    use psa_espresso_ranks, only: check
    use kinds, only: dp
    use control_flags, only: gamma_only
    use ions_base, only: ityp, nat, nsp
    use uspp, only: indv, nhtolm, nkb, ofsbeta, okvan, vkb
    use uspp_param, only: nh, upf
    implicit none
    private
    public :: describe_charges, augmented_atoms, load_projectors, project, to_library, from_library
    public :: add_projectors, prepare_on_site, on_site_term

    complex(dp), allocatable :: on_site(:, :, :, :) ! projector, projector, atom, k-point of the pool

contains

    function augmented_atoms() result(atoms)
        integer, allocatable :: atoms(:)
        integer :: atom
        atoms = pack([(atom, atom=1, nat)], upf(ityp(:nat))%tvanp)
    end function

    ! pw.x counts the harmonics of a degree as m = 0, 1, -1, 2, -2 and so on, with the sign (-1)^m.
    elemental integer function degree_of(harmonic)
        integer, intent(in) :: harmonic
        degree_of = int(sqrt(harmonic - 0.5))
    end function

    elemental integer function order_of(harmonic)
        integer, intent(in) :: harmonic
        integer :: place
        place = harmonic - degree_of(harmonic)**2
        order_of = merge(place/2, -(place/2), mod(place, 2) == 0)
    end function

    elemental integer function sign_of(harmonic)
        integer, intent(in) :: harmonic
        sign_of = 1 - 2*modulo(order_of(harmonic), 2)
    end function

    ! How far the library has a harmonic from where pw.x has it.
    elemental integer function move_of(harmonic)
        integer, intent(in) :: harmonic
        move_of = degree_of(harmonic)*(degree_of(harmonic) + 1) + order_of(harmonic) + 1 - harmonic
    end function

    ! Of the radial functions a and b, in one degree: [projector, projector, order].
    function moments_of(species, a, b, degree) result(moments)
        use uspp, only: ap
        integer, intent(in) :: species, a, b, degree
        real(dp) :: moments(nh(species), nh(species), 2*degree + 1)
        real(dp), parameter :: rounding = 1e-9_dp
        integer :: i, j, harmonic
        moments = 0
        associate (radial => indv(:, species), own => nhtolm(:, species))
            do concurrent(i=1:nh(species), j=1:nh(species), harmonic=degree**2 + 1:(degree + 1)**2, &
                          min(radial(i), radial(j)) == a .and. max(radial(i), radial(j)) == b)
                moments(i + move_of(own(i)), j + move_of(own(j)), degree + 1 + order_of(harmonic)) = &
                    ap(harmonic, own(i), own(j))*sign_of(harmonic)*sign_of(own(i))*sign_of(own(j))
            end do
        end associate
        where (abs(moments) < rounding) moments = 0
    end function

    subroutine describe_species(pairs, species)
        use cell_base, only: omega
        use qrad_mod, only: dq, tab_qrad
        type(c_ptr), intent(in) :: pairs
        integer, intent(in) :: species
        integer(psa_int), allocatable :: degrees(:)
        real(dp), allocatable :: tables(:), moments(:)
        integer :: a, b, degree
        allocate (degrees(0), tables(0), moments(0))
        associate (shells => upf(species)%lll(:upf(species)%nbeta))
            do b = 1, size(shells)
                do a = 1, b
                    do degree = abs(shells(a) - shells(b)), min(shells(a) + shells(b), upf(species)%nqlc - 1), 2
                        degrees = [degrees, int(degree, psa_int)]
                        tables = [tables, omega*tab_qrad(:, b*(b - 1)/2 + a, degree + 1, species)]
                        moments = [moments, moments_of(species, a, b, degree)]
                    end do
                end do
            end do
            call check(psa_pairs_set_species(pairs, species - 1_psa_int, size(shells, kind=psa_int), int(shells, psa_int), &
                                             size(degrees, kind=psa_int), degrees, size(tab_qrad, 1, psa_int), dq, tables, moments))
        end associate
    end subroutine

    ! The tables must have the wave numbers up to `reach`.
    subroutine describe_charges(pairs, reach)
        use cell_base, only: alat, at, bg, omega
        use ions_base, only: tau
        use mp_bands, only: intra_bgrp_comm
        use qrad_mod, only: init_tab_qrad
        type(c_ptr), intent(in) :: pairs
        real(dp), intent(in) :: reach
        integer, allocatable :: atoms(:)
        integer :: species, outcome
        if (.not. okvan) return
        call init_tab_qrad(reach, omega, intra_bgrp_comm, outcome)
        do species = 1, nsp
            if (upf(species)%tvanp) call describe_species(pairs, species)
        end do
        atoms = augmented_atoms()
        call check(psa_pairs_set_atoms(pairs, size(atoms, kind=psa_int), ityp(atoms) - 1_psa_int, &
                                       matmul(transpose(bg), tau(:, atoms)), reshape(alat*at, [9])))
    end subroutine

    ! Of each of the library's projections: where pw.x has it, with its sign.
    function signed_places() result(places)
        integer, allocatable :: places(:), atoms(:)
        integer :: first, a, i
        allocate (atoms, source=augmented_atoms())
        allocate (places(sum(nh(ityp(atoms)))))
        first = 0
        do a = 1, size(atoms)
            associate (own => nhtolm(:nh(ityp(atoms(a))), ityp(atoms(a))))
                do i = 1, size(own)
                    places(first + i + move_of(own(i))) = sign_of(own(i))*(ofsbeta(atoms(a)) + i)
                end do
                first = first + size(own)
            end associate
        end do
    end function

    ! The library's are [part, projection, band], with one part at Gamma.
    function to_library(projections) result(packed)
        complex(dp), intent(in) :: projections(:, :)
        real(dp), allocatable :: packed(:, :, :)
        integer, allocatable :: places(:)
        integer :: i
        allocate (places, source=signed_places())
        allocate (packed(merge(1, 2, gamma_only), size(places), size(projections, 2)))
        do i = 1, size(places)
            packed(1, i, :) = sign(1, places(i))*real(projections(abs(places(i)), :))
            if (.not. gamma_only) packed(2, i, :) = sign(1, places(i))*aimag(projections(abs(places(i)), :))
        end do
    end function

    function from_library(packed) result(projections)
        real(dp), intent(in) :: packed(:, :, :)
        complex(dp) :: projections(nkb, size(packed, 3))
        integer, allocatable :: places(:)
        integer :: i
        allocate (places, source=signed_places())
        projections = 0
        do i = 1, size(places)
            projections(abs(places(i)), :) = sign(1, places(i))*packed(1, i, :)
            if (.not. gamma_only) projections(abs(places(i)), :) = sign(1, places(i))*cmplx(packed(1, i, :), packed(2, i, :), dp)
        end do
    end function

    subroutine load_projectors(k)
        use klist, only: igk_k, ngk, xk
        use uspp_init, only: init_us_2
        integer, intent(in) :: k
        call init_us_2(ngk(k), igk_k(:, k), xk(:, k), vkb)
    end subroutine

    ! Onto vkb or its like, over all of a band's G-vectors.
    function project(waves, projectors, psi) result(projections)
        use becmod, only: calbec
        integer, intent(in) :: waves
        complex(dp), intent(in) :: projectors(:, :), psi(:, :)
        complex(dp) :: projections(nkb, size(psi, 2))
        real(dp), allocatable :: at_gamma(:, :)
        if (gamma_only) then
            allocate (at_gamma(nkb, size(psi, 2)))
            call calbec(waves, projectors, psi, at_gamma)
            projections = at_gamma
        else
            call calbec(waves, projectors, psi, projections)
        end if
    end function

    subroutine add_projectors(waves, factors, leading, vpsi)
        integer, intent(in) :: waves, leading
        complex(dp), intent(in), contiguous :: factors(:, :)
        complex(dp), intent(inout) :: vpsi(*)
        complex(dp), parameter :: one = 1
        external :: zgemm
        call zgemm('N', 'N', waves, size(factors, 2), nkb, one, vkb, size(vkb, 1), factors, nkb, one, vpsi, leading)
    end subroutine

    ! Adds occupied bands to each PAW atom's density matrix.
    subroutine add_density(projections, occupations, density)
        complex(dp), intent(in) :: projections(:, :)
        real(dp), intent(in) :: occupations(:)
        complex(dp), intent(inout) :: density(:, :, :)
        integer :: atom, n
        do atom = 1, nat
            n = merge(nh(ityp(atom)), 0, upf(ityp(atom))%tpawp)
            associate (own => projections(ofsbeta(atom) + 1:ofsbeta(atom) + n, :size(occupations)))
                density(:n, :n, atom) = density(:n, :n, atom) + matmul(own*spread(occupations, 1, n), conjg(transpose(own)))
            end associate
        end do
    end subroutine

    ! The operator within the atoms at the pool's k-point k, which is `global_k` among all. At Gamma that
    ! point is its own only partner. Elsewhere pw.x has turned its projections to each partner.
    subroutine prepare_on_site(k, global_k, projections)
        use exx, only: exxalfa, x_nbnd_occ, x_occupation
        use exx_base, only: index_xk, index_xkq, nqs
        use klist, only: nks
        use paw_exx, only: ke
        use us_exx, only: becxx
        use uspp_param, only: nhm
        integer, intent(in) :: k, global_k
        complex(dp), intent(in) :: projections(:, :)
        complex(dp), allocatable :: density(:, :, :)
        integer :: q, atom, n, i, o
        if (k == 1 .and. allocated(on_site)) deallocate (on_site)
        if (k == 1) allocate (on_site(nhm, nhm, nat, nks), source=(0.0_dp, 0.0_dp))
        allocate (density(nhm, nhm, nat), source=(0.0_dp, 0.0_dp))
        if (gamma_only) call add_density(projections, x_occupation(:x_nbnd_occ, global_k), density)
        do q = 1, merge(0, nqs, gamma_only)
            associate (partner => index_xkq(global_k, q))
                call add_density(becxx(partner)%k, x_occupation(:x_nbnd_occ, index_xk(partner))/nqs, density)
            end associate
        end do
        do atom = 1, nat
            n = merge(nh(ityp(atom)), 0, upf(ityp(atom))%tpawp)
            do concurrent(i=1:n, o=1:n)
                on_site(i, o, atom, k) = -exxalfa/2*sum(ke(ityp(atom))%k(i, :, o, :)*density(:n, :n, atom))
            end do
        end do
    end subroutine

    function on_site_term(k, projections) result(applied)
        integer, intent(in) :: k
        complex(dp), intent(in) :: projections(:, :)
        complex(dp) :: applied(nkb, size(projections, 2))
        integer :: atom, first, n
        applied = 0
        do atom = 1, merge(nat, 0, allocated(on_site))
            first = ofsbeta(atom)
            n = nh(ityp(atom))
            applied(first + 1:first + n, :) = matmul(on_site(:n, :n, atom, k), projections(first + 1:first + n, :))
        end do
    end function
end module
