! Reads a file of plane-wave orbitals (see crystals/README.md).
module crystal_files
    use word_files
    implicit none
    private
    public :: crystal, kpoint, read_crystal

    type :: kpoint
        real(dp) :: k(3)
        integer(ip), allocatable :: miller(:, :)
        real(dp), allocatable :: occupation(:)
        complex(dp), allocatable :: psi(:, :, :), vx_psi(:, :, :) ! (wave, component, band)
    end type

    type :: crystal
        real(dp) :: cell(3, 3), fraction(1), range(1), cutoffs(2)
        integer(ip) :: n(3), mesh(3), extrapolation(1), components(1), half(1)
        character(8) :: interaction
        logical :: has_gygi_term
        type(kpoint), allocatable :: at(:)
    end type

contains

    subroutine read_kpoint(file, components, at)
        type(reader), intent(inout) :: file
        integer, intent(in) :: components
        type(kpoint), intent(out) :: at
        integer :: waves(1), bands(1), band
        real(dp), allocatable :: parts(:)
        call expect(file, 'k')
        at%k = numbers(file, 3, 'a component of k')
        call expect(file, 'waves')
        waves = int(integers(file, 1, 'the number of waves', 1, len(file%text)))
        call expect(file, 'bands')
        bands = int(integers(file, 1, 'the number of bands', 0, len(file%text)/waves(1)))
        allocate (at%miller(3, waves(1)), at%occupation(bands(1)), parts(2*components*waves(1)))
        allocate (at%psi(waves(1), components, bands(1)), at%vx_psi(waves(1), components, bands(1)))
        at%vx_psi = 0
        at%miller(:, :) = reshape(integers(file, 3*waves(1), 'a Miller index', -100000, 100000), [3, waves])
        do band = 1, bands(1)
            at%occupation(band:band) = numbers(file, 1, 'an occupation')
            parts(:) = numbers(file, size(parts), 'a coefficient')
            at%psi(:, :, band) = reshape(cmplx(parts(1::2), parts(2::2), dp), [waves, components])
        end do
    end subroutine

    ! From the file that the command line names.
    subroutine read_crystal(c)
        type(crystal), intent(out) :: c
        character(8), parameter :: interactions(3) = [character(8) :: 'coulomb', 'erfc', 'gaussian']
        character(4096) :: path
        type(reader) :: file
        integer(ip) :: count(1), k
        if (command_argument_count() /= 1) call quit('give one file of plane-wave orbitals, unpacked')
        call get_command_argument(1, path)
        file = whole_file(trim(path))
        call expect(file, 'cell')
        c%cell = reshape(numbers(file, 9, 'a cell component'), [3, 3])
        call expect(file, 'grid')
        c%n = integers(file, 3, 'a grid length', 1, 100000)
        call expect(file, 'mesh')
        c%mesh = integers(file, 3, 'a mesh length', 1, 4096)
        call expect(file, 'fraction')
        c%fraction = numbers(file, 1, 'the fraction of exact exchange')
        call expect(file, 'interaction')
        c%interaction = interactions(one_of(file, interactions))
        c%range = numbers(file, 1, 'the parameter of the interaction')
        call expect(file, 'divergence')
        c%has_gygi_term = one_of(file, [character(16) :: 'gygi-baldereschi', 'none']) == 1
        count = integers(file, 1, 'the parameter of the divergence', 0, 0)
        call expect(file, 'extrapolation')
        c%extrapolation = integers(file, 1, 'the extrapolation flag', 0, 1)
        call expect(file, 'cutoffs')
        c%cutoffs = numbers(file, 2, 'a cut-off')
        if (any(c%cutoffs <= 0)) call complain(file, 'a cut-off must be positive')
        call expect(file, 'components')
        c%components = integers(file, 1, 'the number of components', 1, 2)
        call expect(file, 'half')
        c%half = integers(file, 1, 'the flag for half a sphere', 0, 1)
        call expect(file, 'kpoints')
        count = integers(file, 1, 'the number of k-points', 1, len(file%text))
        allocate (c%at(count(1)))
        do k = 1, count(1)
            call read_kpoint(file, int(c%components(1)), c%at(k))
        end do
        call expect(file, '')
    end subroutine
end module
