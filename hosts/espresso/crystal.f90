! pw.x's symmetry and k-points, as the library takes them.
module psa_espresso_crystal
    use psolveraccel, only: psa_int
    use kinds, only: dp
    use cell_base, only: at
    use exx_base, only: nq1, nq2, nq3
    use symm_base, only: ft, invs, nsym, s, time_reversal
    implicit none
    private
    public :: read_k_points, rotations, translations, fits_q_mesh
    public :: k_points, weights, mesh_points, is_even_mesh

    real(dp), parameter :: same_k = 1e-5_dp

    ! Of all pools and both spins, in reciprocal lattice vectors. A spin's weights add up to 1.
    real(dp), allocatable, protected :: k_points(:, :), weights(:)
    integer, protected :: mesh_points = 0 ! that symmetry makes of one spin's
    logical, protected :: is_even_mesh = .false. ! each of those comes once, and all weigh the same

contains

    ! pw.x's s acts on k-points, so the operation that acts so on positions has its inverse's s.
    function rotations()
        integer(psa_int) :: rotations(3, 3, nsym)
        rotations = s(:, :, invs(:nsym))
    end function

    function translations()
        real(dp) :: translations(3, nsym)
        translations = -ft(:, invs(:nsym))
    end function

    logical function fits_q_mesh()
        integer :: mesh(3), a, b
        mesh = [nq1, nq2, nq3]
        fits_q_mesh = all([((mod(s(a, b, :nsym)*mesh(a), mesh(b)) == 0, a=1, 3), b=1, 3)])
    end function

    ! How many operations take k to q.
    integer function ways(k, q)
        real(dp), intent(in) :: k(3), q(3)
        real(dp) :: gap(3)
        integer :: n, sign
        ways = 0
        do n = 1, nsym
            do sign = merge(-1, 1, time_reversal), 1, 2
                gap = sign*matmul(real(s(:, :, n), dp), k) - q
                if (all(abs(gap - anint(gap)) < same_k)) ways = ways + 1
            end do
        end do
    end function

    subroutine read_k_points()
        use klist, only: nks, nkstot, wk, xk
        use lsda_mod, only: lsda
        integer, allocatable :: stars(:)
        integer :: k, q, of_spin
        if (allocated(k_points)) deallocate (k_points, weights)
        allocate (k_points(3, nkstot), weights(nkstot))
        call poolcollect(3, nks, xk, nkstot, k_points)
        call poolcollect(1, nks, wk, nkstot, weights)
        of_spin = nkstot/merge(2, 1, lsda)
        k_points = matmul(transpose(at), k_points)
        weights = weights/sum(weights(:of_spin))
        stars = [(nsym*merge(2, 1, time_reversal)/ways(k_points(:, k), k_points(:, k)), k=1, of_spin)]
        mesh_points = sum(stars)
        is_even_mesh = all(abs(weights(:of_spin)*mesh_points - stars) < same_k*stars)
        do k = 1, of_spin
            is_even_mesh = is_even_mesh .and. all([(ways(k_points(:, k), k_points(:, q)) == 0, q=1, k - 1)])
        end do
    end subroutine
end module
