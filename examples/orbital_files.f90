! Reads a file of orbitals (see molecules/README.md) and puts them on its grid.
module orbital_files
    use word_files
    implicit none
    private
    public :: molecule, read_molecule, orbitals_on_planes, quit

    ! exp(-reach) is where a Gaussian's sum over the lattice stops.
    real(dp), parameter :: reach = 30

    type :: molecule
        integer(ip) :: periodic(3), n(3)
        real(dp) :: cell(3, 3) ! a column for each vector
        real(dp), allocatable :: centre(:, :), exponent(:), occupation(:), coefficient(:, :)
        integer(ip), allocatable :: power(:, :), spin(:)
    end type

contains

    function read_molecule(path) result(m)
        character(*), intent(in) :: path
        type(molecule) :: m
        type(reader) :: file
        integer(ip) :: count(1), i
        file = whole_file(path)
        call expect(file, 'periodic')
        m%periodic = integers(file, 3, 'a periodic flag', 0, 1)
        call expect(file, 'grid')
        m%n = integers(file, 3, 'a grid length', 1, 100000)
        call expect(file, 'cell')
        m%cell = reshape(numbers(file, 9, 'a cell component'), [3, 3])

        call expect(file, 'gaussians')
        count = integers(file, 1, 'the number of Gaussians', 1, len(file%text))
        allocate (m%centre(3, count(1)), m%exponent(count(1)), m%power(3, count(1)))
        do i = 1, count(1)
            m%centre(:, i) = numbers(file, 3, 'a centre')
            m%exponent(i:i) = numbers(file, 1, 'an exponent')
            if (m%exponent(i) <= 0) call complain(file, 'an exponent must be positive')
            m%power(:, i) = integers(file, 3, 'a power', 0, 20)
        end do

        call expect(file, 'orbitals')
        count = integers(file, 1, 'the number of orbitals', 1, len(file%text)/size(m%exponent))
        allocate (m%spin(count(1)), m%occupation(count(1)))
        allocate (m%coefficient(size(m%exponent), count(1)))
        do i = 1, count(1)
            m%spin(i:i) = integers(file, 1, 'a spin', -1, 1)
            m%occupation(i:i) = numbers(file, 1, 'an occupation')
            m%coefficient(:, i) = numbers(file, size(m%exponent), 'a coefficient')
        end do
        call expect(file, '')
    end function

    ! How many cells away along an axis a Gaussian's images still count.
    integer function images_along(m, g, axis)
        type(molecule), intent(in) :: m
        integer, intent(in) :: g, axis
        real(dp) :: u(3), v(3), normal(3), height
        u = m%cell(:, mod(axis, 3) + 1)
        v = m%cell(:, mod(axis + 1, 3) + 1)
        normal = cshift(u, 1)*cshift(v, 2) - cshift(u, 2)*cshift(v, 1)
        normal = normal/norm2(normal)
        height = abs(dot_product(normal, m%cell(:, axis)))
        images_along = int(m%periodic(axis))*(1 + int((sqrt(reach/m%exponent(g)) &
                                                       + abs(dot_product(normal, m%centre(:, g))))/height))
    end function

    ! Gaussian g and its images along the row that starts at `start`, in any cell.
    function skew_row(m, g, start) result(row)
        type(molecule), intent(in) :: m
        integer, intent(in) :: g
        real(dp), intent(in) :: start(3)
        real(dp) :: row(m%n(1)), step(3), origin(3), d(3), nearest, half
        integer(ip) :: i
        integer :: b, c, far(2)
        row = 0
        step = m%cell(:, 1)/real(m%n(1), dp)
        far = [images_along(m, g, 2), images_along(m, g, 3)]
        do c = -far(2), far(2)
            do b = -far(1), far(1)
                origin = start - m%centre(:, g) + b*m%cell(:, 2) + c*m%cell(:, 3)
                nearest = -dot_product(origin, step)/sum(step**2)
                half = (reach/m%exponent(g) - sum((origin + nearest*step)**2))/sum(step**2)
                if (half < 0) cycle
                do i = ceiling(nearest - sqrt(half), ip), floor(nearest + sqrt(half), ip)
                    if (m%periodic(1) == 0 .and. (i < 0 .or. i >= m%n(1))) cycle
                    d = origin + real(i, dp)*step
                    row(modulo(i, m%n(1)) + 1) = row(modulo(i, m%n(1)) + 1) &
                                                 + product(d**m%power(:, g))*exp(-m%exponent(g)*sum(d**2))
                end do
            end do
        end do
    end function

    ! In a cell along the coordinate axes, each Gaussian is a product of three such factors.
    function axis_factors(m, axis) result(factors)
        type(molecule), intent(in) :: m
        integer, intent(in) :: axis
        real(dp), allocatable :: factors(:, :), d(:)
        integer(ip) :: i
        integer :: g, image
        allocate (factors(m%n(axis), size(m%exponent)), d(m%n(axis)), source=0.0_dp)
        do g = 1, size(m%exponent)
            do image = -images_along(m, g, axis), images_along(m, g, axis)
                d(:) = [((real(i, dp)/real(m%n(axis), dp) + image)*m%cell(axis, axis), &
                         i=0, m%n(axis) - 1)] - m%centre(axis, g)
                where (m%exponent(g)*d**2 < 2*reach) &
                    factors(:, g) = factors(:, g) + d**m%power(axis, g)*exp(-m%exponent(g)*d**2)
            end do
        end do
    end function

    ! phi(x, y, z, orbital) for the chosen orbitals, on as many planes as it has, from `first` on.
    subroutine orbitals_on_planes(m, chosen, first, phi)
        type(molecule), intent(in) :: m
        integer(ip), intent(in) :: chosen(:), first
        real(dp), intent(out) :: phi(:, :, :, :)
        real(dp), allocatable :: fx(:, :), fy(:, :), fz(:, :), basis(:, :), coefficients(:, :)
        integer(ip) :: y, z, plane
        integer :: g
        logical :: is_upright
        is_upright = count(abs(m%cell) > 0) == 3 .and. all([(abs(m%cell(g, g)) > 0, g=1, 3)])
        allocate (basis(m%n(1), size(m%exponent)))
        allocate (coefficients(size(m%exponent), size(chosen)))
        coefficients(:, :) = m%coefficient(:, chosen)
        allocate (fx, source=axis_factors(m, 1))
        allocate (fy, source=axis_factors(m, 2))
        allocate (fz, source=axis_factors(m, 3))
        do plane = 1, size(phi, 3, ip)
            z = first + plane - 1
            do y = 1, m%n(2)
                do g = 1, size(m%exponent)
                    if (is_upright) then
                        basis(:, g) = fx(:, g)*(fy(y, g)*fz(z, g))
                    else
                        basis(:, g) = skew_row(m, g, matmul(m%cell(:, 2:3), &
                                                            real([y, z] - 1, dp)/real(m%n(2:3), dp)))
                    end if
                end do
                phi(:, y, plane, :) = matmul(basis, coefficients)
            end do
        end do
    end subroutine
end module
