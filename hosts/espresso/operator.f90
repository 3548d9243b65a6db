! The exchange operator of pw.x's frozen orbitals, in rydberg. Every rank hands the library its own
! G-vectors of the irreducible k-points, and the library does the rest.
module psa_espresso_operator
    use, intrinsic :: iso_c_binding, only: c_associated, c_null_ptr, c_ptr
    use psolveraccel
    use psa_espresso_charges
    use psa_espresso_crystal
    use psa_espresso_ranks
    use psa_espresso_service, only: tell_choice, tell_savings
    use psa_espresso_solver, only: green, longest_wave, plan
    use kinds, only: dp
    use exx, only: x_nbnd_occ, x_occupation
    use klist, only: igk_k, ngk, nks, nkstot
    use lsda_mod, only: lsda
    use mp, only: mp_max, mp_sum
    use mp_bands, only: inter_bgrp_comm, my_bgrp_id, nbgrp
    use mp_images, only: intra_image_comm
    use mp_pools, only: inter_pool_comm, intra_pool_comm
    use noncollin_module, only: npol
    use uspp, only: nkb, okvan, vkb
    use wvfct, only: npwx
    implicit none
    private
    public :: load_k_point, freeze, collect_other_pools, apply_to_frozen, apply_to_trial, twice_energy
    public :: differentiate_frozen

    ! This rank's G-vectors of one k-point's bands. Band groups have the same ones, and each gives
    ! the library a part.
    type :: slice
        integer(psa_int), allocatable :: miller(:, :)
        complex(dp), allocatable :: bands(:, :, :) ! wave, component, band
        real(dp), allocatable :: projections(:, :, :) ! whole, as the library has them; with ultrasoft or PAW only
    end type

    type(slice), allocatable, target :: frozen(:) ! of every k-point, but of other pools' only if needed
    logical :: has_other_pools = .false.
    type(ranks), target :: pool, image
    type(c_ptr) :: one_set(2) = c_null_ptr, two_sets(2) = c_null_ptr ! descriptors, for each spin

contains

    integer function global(k)
        integer, intent(in) :: k
        integer, external :: global_kpoint_index
        global = global_kpoint_index(nkstot, k)
    end function

    integer function spin_of(global_k)
        integer, intent(in) :: global_k
        spin_of = merge(2, 1, lsda .and. global_k > nkstot/2)
    end function

    ! This band group's first and last wave at a k-point of the pool.
    function own_waves(k)
        integer, intent(in) :: k
        integer :: own_waves(2)
        own_waves = [ngk(k)*my_bgrp_id/nbgrp + 1, ngk(k)*(my_bgrp_id + 1)/nbgrp]
    end function

    subroutine load_k_point(k)
        use buffers, only: get_buffer
        use io_files, only: iunwfc, nwordwfc
        use wavefunctions, only: evc
        integer, intent(in) :: k
        if (nks > 1) call get_buffer(evc, nwordwfc, iunwfc, k)
    end subroutine

    subroutine take_slice(k, leading, count, psi, taken)
        use gvect, only: mill
        integer, intent(in) :: k, leading, count
        complex(dp), intent(in) :: psi(leading, npol, count)
        type(slice), intent(out) :: taken
        integer :: own(2)
        own = own_waves(k)
        taken%miller = mill(:, igk_k(own(1):own(2), k))
        taken%bands = psi(own(1):own(2), :, :)
        if (.not. okvan) return
        call load_projectors(k)
        taken%projections = to_library(project(ngk(k), vkb, psi(:, 1, :)))
    end subroutine

    ! The library's, with the term within PAW atoms, in pw.x's order.
    function by_projections(k, bands, gradients)
        integer, intent(in) :: k
        type(slice), intent(in) :: bands, gradients
        complex(dp) :: by_projections(nkb, size(gradients%projections, 3))
        by_projections = from_library(gradients%projections) + &
                         on_site_term(k, from_library(bands%projections(:, :, :size(by_projections, 2))))
    end function

    ! Adds the band groups' gradients to pw.x's array.
    subroutine add_gradients(k, bands, gradients, leading, vpsi)
        integer, intent(in) :: k, leading
        type(slice), intent(in) :: bands, gradients
        complex(dp), intent(inout) :: vpsi(leading, npol, size(gradients%bands, 3))
        complex(dp), allocatable :: whole(:, :, :)
        integer :: own(2)
        own = own_waves(k)
        allocate (whole(ngk(k), npol, size(vpsi, 3)), source=(0.0_dp, 0.0_dp))
        whole(own(1):own(2), :, :) = gradients%bands
        call mp_sum(whole, inter_bgrp_comm)
        vpsi(:ngk(k), :, :) = vpsi(:ngk(k), :, :) + whole
        if (.not. okvan) return
        call load_projectors(k)
        call add_projectors(ngk(k), by_projections(k, bands, gradients), leading, vpsi)
    end subroutine

    subroutine freeze_within_atoms()
        use control_flags, only: gamma_only
        use exx_base, only: index_sym, index_xk, nkqs, xkq_collect
        use paw_exx, only: paw_init_fock_kernel
        use us_exx, only: rotate_becxx
        integer :: k
        call paw_init_fock_kernel()
        if (.not. gamma_only) call rotate_becxx(nkqs, index_xk, index_sym, xkq_collect)
        do k = 1, nks
            call prepare_on_site(k, global(k), from_library(frozen(global(k))%projections))
        end do
    end subroutine

    ! Keeps the first `count` bands as they are now.
    subroutine freeze(count)
        use paw_variables, only: okpaw
        use wavefunctions, only: evc
        integer, intent(in) :: count
        integer :: k
        call open_ranks(pool, intra_pool_comm)
        call open_ranks(image, intra_image_comm)
        if (allocated(frozen)) deallocate (frozen)
        allocate (frozen(nkstot))
        do k = 1, nks
            call load_k_point(k)
            call take_slice(k, npwx, count, evc, frozen(global(k)))
        end do
        if (okpaw) call freeze_within_atoms()
        has_other_pools = .false.
        do k = 1, spin_of(nkstot)
            call describe_operator(one_set(k))
            call describe_operator(two_sets(k))
        end do
    end subroutine

    ! Each rank takes the slices of the ranks that have its place in the other pools.
    subroutine collect_other_pools()
        integer, allocatable :: miller(:, :)
        integer :: k, extents(3)
        if (has_other_pools) return
        do k = 1, nkstot
            extents = 0
            if (allocated(frozen(k)%bands)) extents = shape(frozen(k)%bands)
            call mp_max(extents, inter_pool_comm)
            if (.not. allocated(frozen(k)%bands)) then
                allocate (frozen(k)%miller(3, extents(1)), source=0_psa_int)
                allocate (frozen(k)%bands(extents(1), extents(2), extents(3)), source=(0.0_dp, 0.0_dp))
            end if
            miller = int(frozen(k)%miller)
            call mp_sum(miller, inter_pool_comm)
            frozen(k)%miller = miller
            call mp_sum(frozen(k)%bands, inter_pool_comm)
            if (.not. okvan) cycle
            if (.not. allocated(frozen(k)%projections)) frozen(k)%projections = 0*frozen(global(1))%projections
            call mp_sum(frozen(k)%projections, inter_pool_comm)
        end do
        has_other_pools = .true.
    end subroutine

    ! The square of a band's error is what the eigensolver's threshold bounds, and what the energy feels.
    real(dp) function leeway()
        use control_flags, only: tr2
        real(dp), parameter :: per_root = 10, most = 1e-3_dp
        leeway = min(most, per_root*sqrt(tr2))
    end function

    ! A partner weighs 1 / nqs in pw.x, and 1 / mesh_points here.
    subroutine describe_operator(pairs)
        use control_flags, only: gamma_only
        use exx, only: exxalfa
        use exx_base, only: nqs
        use symm_base, only: nsym, time_reversal
        type(c_ptr), intent(inout) :: pairs
        if (.not. c_associated(pairs)) call check(psa_pairs_create(pairs))
        call check(psa_pairs_set_host(pairs, 1_psa_int, 0_psa_int))
        call check(psa_pairs_set_complex(pairs, merge(0_psa_int, 1_psa_int, gamma_only)))
        call check(psa_pairs_set_spinors(pairs, npol - 1_psa_int))
        call check(psa_pairs_set_scale(pairs, 2*exxalfa*mesh_points/nqs))
        call check(psa_pairs_set_mesh_only(pairs, merge(1_psa_int, 0_psa_int, mesh_points /= nqs)))
        call check(psa_pairs_set_symmetry(pairs, int(merge(0, nsym, gamma_only), psa_int), rotations(), translations(), &
                                          merge(1_psa_int, 0_psa_int, time_reversal), leeway()))
        call describe_charges(pairs, longest_wave(k_points))
    end subroutine

    function emptied(pairs, side)
        type(c_ptr), intent(in) :: pairs
        integer(psa_int), intent(in) :: side
        type(c_ptr) :: emptied
        call check(psa_pairs_set_orbitals(pairs, side, 0_psa_int, 0_psa_int, 0_psa_int))
        emptied = pairs
    end function

    subroutine add_slice(pairs, side, global_k, bands, occupations, gradients)
        type(c_ptr), intent(in) :: pairs
        integer(psa_int), intent(in) :: side
        integer, intent(in) :: global_k
        type(slice), intent(in), target :: bands
        real(dp), intent(in) :: occupations(:)
        type(slice), intent(inout), target, optional :: gradients
        integer(psa_int) :: address
        address = 0
        if (present(gradients)) then
            allocate (gradients%bands, mold=bands%bands)
            gradients%bands = 0
            address = psa_address_of(gradients%bands)
        end if
        call check(psa_pairs_add_slice(pairs, side, int(global_k, psa_int), k_points(:, global_k), weights(global_k), &
                                       size(bands%bands, 1, psa_int), bands%miller, size(occupations, kind=psa_int), &
                                       psa_address_of(bands%bands), address, 0_psa_int, occupations))
        if (.not. okvan) return
        if (present(gradients)) then
            gradients%projections = 0*bands%projections(:, :, :size(occupations))
            address = psa_address_of(gradients%projections)
        end if
        call check(psa_pairs_set_projections(pairs, side, size(bands%projections, 2, psa_int), &
                                             psa_address_of(bands%projections), address))
    end subroutine

    ! pw.x's own loop passes over the bands that are all but empty.
    function frozen_occupations(global_k, count) result(occupations)
        use exx, only: eps_occ
        integer, intent(in) :: global_k, count
        real(dp) :: occupations(count)
        occupations = merge(x_occupation(:count, global_k), 0.0_dp, abs(x_occupation(:count, global_k)) >= eps_occ)
    end function

    ! A descriptor whose right side is the whole operator of one spin, for the ranks of a pool.
    function operator_of(spin) result(pairs)
        integer, intent(in) :: spin
        type(c_ptr) :: pairs
        integer :: k
        pairs = emptied(emptied(two_sets(spin), PSA_LEFT), PSA_RIGHT)
        do k = 1, nkstot
            if (spin_of(k) == spin) call add_slice(pairs, PSA_RIGHT, k, frozen(k), frozen_occupations(k, x_nbnd_occ))
        end do
    end function

    ! A descriptor of the first `count` frozen bands of one spin, for all ranks.
    function frozen_set(spin, count, gradients) result(pairs)
        integer, intent(in) :: spin, count
        type(slice), intent(inout), target :: gradients(:)
        type(c_ptr) :: pairs
        integer :: k
        pairs = emptied(one_set(spin), PSA_LEFT)
        do k = 1, nks
            if (spin_of(global(k)) /= spin) cycle
            call add_slice(pairs, PSA_LEFT, global(k), frozen(global(k)), frozen_occupations(global(k), count), gradients(k))
        end do
    end function

    ! Adds the operator, applied to the frozen bands themselves, to vpsi for all k-points at once.
    subroutine apply_to_frozen(vpsi)
        complex(dp), intent(inout), contiguous :: vpsi(:, :, :)
        type(slice), allocatable, target :: gradients(:)
        type(c_ptr) :: pairs
        integer :: spin, k
        allocate (gradients(nks))
        do spin = 1, spin_of(nkstot)
            pairs = frozen_set(spin, size(vpsi, 2), gradients)
            call check(psa_communicator_exchange(image%handle, plan, green, pairs))
            call tell_savings(pairs)
            call tell_choice(pairs)
        end do
        do k = 1, nks
            call add_gradients(k, frozen(global(k)), gradients(k), npwx, vpsi(:, :, k))
        end do
    end subroutine

    ! The same for any orbitals at one k-point. Only the pool takes part.
    subroutine apply_to_trial(k, leading, count, psi, vpsi)
        integer, intent(in) :: k, leading, count
        complex(dp), intent(in) :: psi(*)
        complex(dp), intent(inout) :: vpsi(*)
        type(slice), target :: trial, gradients
        type(c_ptr) :: pairs
        call take_slice(k, leading, count, psi, trial)
        pairs = operator_of(spin_of(global(k)))
        call add_slice(pairs, PSA_LEFT, global(k), trial, spread(0.0_dp, 1, count), gradients)
        call check(psa_communicator_exchange(pool%handle, plan, green, pairs))
        call tell_choice(pairs)
        call add_gradients(k, trial, gradients, leading, vpsi)
    end subroutine

    ! The sum of wg <psi|Vx psi> over pw.x's present orbitals.
    real(dp) function twice_energy()
        use wavefunctions, only: evc
        use wvfct, only: nbnd, wg
        type(slice), allocatable, target :: current(:)
        type(c_ptr) :: pairs
        complex(dp), allocatable :: projections(:, :)
        real(dp) :: energy
        integer :: spin, k
        call collect_other_pools()
        allocate (current(nks))
        twice_energy = 0
        do spin = 1, spin_of(nkstot)
            pairs = operator_of(spin)
            do k = 1, nks
                if (spin_of(global(k)) /= spin) cycle
                call load_k_point(k)
                call take_slice(k, npwx, nbnd, evc, current(k))
                call add_slice(pairs, PSA_LEFT, global(k), current(k), wg(:, k)/weights(global(k)))
                if (.not. okvan) cycle
                projections = from_library(current(k)%projections)
                twice_energy = twice_energy + sum(matmul(real(conjg(projections)*on_site_term(k, projections)), wg(:, k)))
            end do
            call check(psa_communicator_exchange(pool%handle, plan, green, pairs, energy=energy))
            twice_energy = twice_energy + energy
        end do
        call mp_sum(twice_energy, inter_pool_comm)
    end function

    ! The library's forces or stress, for both spins, and with ultrasoft or PAW the occupied bands' gradients
    ! by their projections, as [projector, band, k-point].
    subroutine differentiate_frozen(projected, forces, stress)
        complex(dp), allocatable, intent(out) :: projected(:, :, :)
        real(dp), intent(out), optional :: forces(:, :), stress(3, 3)
        type(slice), allocatable, target :: gradients(:)
        real(dp), allocatable :: of_spin(:), total(:)
        type(c_ptr) :: pairs
        integer :: spin, k
        allocate (gradients(nks), projected(nkb, x_nbnd_occ, merge(nks, 0, okvan)))
        if (present(forces)) allocate (of_spin(size(forces)), total(size(forces)), source=0.0_dp)
        if (present(stress)) allocate (of_spin(9), total(9), source=0.0_dp)
        do spin = 1, spin_of(nkstot)
            pairs = frozen_set(spin, x_nbnd_occ, gradients)
            call check(psa_pairs_set_forces(pairs, merge(1_psa_int, 0_psa_int, present(forces))))
            if (okvan) call check(psa_communicator_exchange(image%handle, plan, green, pairs))
            if (present(forces)) call check(psa_pairs_get_forces(pairs, size(forces, 2, psa_int), of_spin))
            if (present(stress)) call check(psa_communicator_exchange_stress(image%handle, plan, green, pairs, of_spin))
            call check(psa_pairs_set_forces(pairs, 0_psa_int))
            total = total + of_spin*merge(1, 2, lsda .or. npol == 2)
        end do
        if (present(forces)) forces = reshape(total, shape(forces))
        if (present(stress)) stress = reshape(total, [3, 3])
        do k = 1, size(projected, 3)
            projected(:, :, k) = by_projections(k, frozen(global(k)), gradients(k))
        end do
    end subroutine
end module
