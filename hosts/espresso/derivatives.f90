! The exchange's forces and stress. The library holds the projections fixed, so their own changes are added
! here. pw.x asks for both when the last outer step has frozen the converged orbitals.
module psa_espresso_derivatives
    use psa_espresso_charges, only: augmented_atoms, load_projectors, project
    use psa_espresso_operator, only: differentiate_frozen, load_k_point
    use kinds, only: dp
    use cell_base, only: omega, tpiba
    use gvect, only: g
    use klist, only: igk_k, ngk, nks, xk
    use mp, only: mp_sum
    use mp_pools, only: inter_pool_comm
    use uspp, only: okvan, vkb
    use wavefunctions, only: evc
    use wvfct, only: npwx, wg
    implicit none
    private
    public :: frozen_forces, frozen_stress

contains

    ! k + G, in 1/bohr, as [wave, axis].
    function wave_vectors(k) result(vectors)
        integer, intent(in) :: k
        real(dp) :: vectors(npwx, 3)
        vectors = 0
        vectors(:ngk(k), :) = tpiba*transpose(g(:, igk_k(:ngk(k), k)) + spread(xk(:, k), 2, ngk(k)))
    end function

    ! How the energy changes through each projection, when the projectors change by `changes`, times the
    ! conjugate of a factor for each wave.
    function through_projections(k, changes, factors, gradients) result(slopes)
        integer, intent(in) :: k
        complex(dp), intent(in) :: changes(:, :), factors(:), gradients(:, :)
        real(dp) :: slopes(size(gradients, 1))
        integer :: count
        count = size(gradients, 2)
        slopes = 2*matmul(real(conjg(project(ngk(k), changes, evc(:, :count)*spread(factors, 2, count)))*gradients), wg(:count, k))
    end function

    function frozen_forces() result(forces)
        use ions_base, only: ityp, nat
        use symme, only: symvector
        use uspp, only: ofsbeta
        use uspp_param, only: nh
        real(dp) :: forces(3, nat)
        real(dp), allocatable :: of_charges(:, :), slopes(:), vectors(:, :)
        complex(dp), allocatable :: gradients(:, :, :)
        integer :: k, axis, atom
        allocate (of_charges(3, size(augmented_atoms())))
        call differentiate_frozen(gradients, forces=of_charges)
        forces = 0
        do k = 1, nks
            call load_k_point(k)
            call load_projectors(k)
            vectors = wave_vectors(k)
            do axis = 1, 3
                slopes = through_projections(k, vkb, cmplx(0, vectors(:, axis), dp), gradients(:, :, k))
                forces(axis, :) = forces(axis, :) - [(sum(slopes(ofsbeta(atom) + 1:ofsbeta(atom) + nh(ityp(atom)))), atom=1, nat)]
            end do
        end do
        call mp_sum(forces, inter_pool_comm)
        forces(:, augmented_atoms()) = forces(:, augmented_atoms()) + of_charges
        call symvector(nat, forces)
    end function

    ! A strain shortens k + G, and a projector goes as one over the root of the volume.
    function strain_slopes(k, gradients) result(slopes)
        use uspp_init, only: gen_us_dj, gen_us_dy
        integer, intent(in) :: k
        complex(dp), intent(in) :: gradients(:, :)
        real(dp) :: slopes(3, 3), vectors(npwx, 3), direction(3)
        complex(dp), allocatable :: radial(:, :), along(:, :)
        integer :: a, b
        call load_k_point(k)
        call load_projectors(k)
        allocate (radial, along, mold=vkb)
        call gen_us_dj(k, radial)
        vectors = wave_vectors(k)
        do a = 1, 3
            direction = merge(1, 0, [1, 2, 3] == a)
            call gen_us_dy(k, direction, along)
            along = along + radial*spread(vectors(:, a)/max(norm2(vectors, 2), tiny(omega)), 2, size(vkb, 2))
            do b = 1, 3
                slopes(a, b) = sum(through_projections(k, along, cmplx(-vectors(:, b), 0, dp), gradients))
            end do
            slopes(a, a) = slopes(a, a) + sum(through_projections(k, vkb, spread((-0.5_dp, 0.0_dp), 1, npwx), gradients))
        end do
    end function

    ! Minus the derivative of the frozen bands' energy by the strain, over the volume.
    function frozen_stress() result(stress)
        real(dp) :: stress(3, 3), slopes(3, 3)
        complex(dp), allocatable :: gradients(:, :, :)
        integer :: k
        call differentiate_frozen(gradients, stress=stress)
        slopes = 0
        do k = 1, merge(nks, 0, okvan)
            slopes = slopes + strain_slopes(k, gradients(:, :, k))
        end do
        call mp_sum(slopes, inter_pool_comm)
        stress = -stress - (slopes + transpose(slopes))/(2*omega)
    end function
end module
