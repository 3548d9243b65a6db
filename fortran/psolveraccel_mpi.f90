! The Fortran interface of libpsolveraccel-mpi. psolveraccel_mpi.h says what each call does, and the
! rules of the module psolveraccel hold here too. It needs no module of MPI's: a communicator is its
! integer handle (with mpi_f08, comm%mpi_val).
! SPDX-License-Identifier: BSD-3-Clause
! Made by `make generate`, from tools/generate/templates/psolveraccel_mpi.f90.in.
module psolveraccel_mpi
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_int32_t, c_int64_t, c_loc, &
        c_null_char, c_null_ptr, c_ptr
    implicit none
    private :: create_32, create_64, c_text, or_null

    interface psa_mpi_create
        module procedure create_32, create_64
    end interface

    interface
        integer(c_int) function psa_mpi_create_fortran(context, communicator, mpi) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: communicator
            type(c_ptr), intent(out) :: mpi
        end function

        integer(c_int) function psa_mpi_destroy(mpi) bind(c)
            import
            type(c_ptr), value :: mpi
        end function

        integer(c_int) function psa_c_mpi_agree(mpi, status) bind(c,name='psa_mpi_agree')
            import
            type(c_ptr), value :: mpi
            integer(c_int64_t), value :: status
        end function

        integer(c_int) function psa_c_mpi_set_int(mpi, name, value) bind(c,name='psa_mpi_set_int')
            import
            type(c_ptr), value :: mpi
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), value :: value
        end function

        integer(c_int) function psa_c_mpi_get_int(mpi, name, value) bind(c,name='psa_mpi_get_int')
            import
            type(c_ptr), value :: mpi
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), intent(out) :: value
        end function

        integer(c_int) function psa_c_mpi_exchange_pairs(mpi, plan, green, pairs, energy) &
                bind(c,name='psa_mpi_exchange_pairs')
            import
            type(c_ptr), value :: mpi
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            type(c_ptr), value :: pairs
            type(c_ptr), value :: energy
        end function

        integer(c_int) function psa_mpi_exchange_stress(mpi, plan, green, pairs, stress) bind(c)
            import
            type(c_ptr), value :: mpi
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            type(c_ptr), value :: pairs
            real(c_double), intent(inout) :: stress(9)
        end function

        integer(c_int) function psa_c_mpi_plan_create(mpi, n, periodic, planes, options, plan) &
                bind(c,name='psa_mpi_plan_create')
            import
            type(c_ptr), value :: mpi
            integer(c_int64_t), intent(in) :: n(3)
            integer(c_int64_t), intent(in) :: periodic(3)
            integer(c_int64_t), value :: planes
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: plan
        end function

        integer(c_int) function psa_c_mpi_create(context, communicator, mpi) &
                bind(c, name='psa_mpi_create')
            import
            type(c_ptr), value :: context, communicator
            type(c_ptr), intent(out) :: mpi
        end function

        integer(c_int) function psa_c_mpi_exchange(mpi, plan, green, count, orbitals, gradients, &
                leading, occupations, spins, is_complex, scale, energy) &
                bind(c, name='psa_mpi_exchange')
            import
            type(c_ptr), value :: mpi, plan, green, occupations, spins
            integer(c_int64_t), value :: count, orbitals, gradients, leading, is_complex
            real(c_double), value :: scale
            real(c_double), intent(out) :: energy
        end function

        integer(c_int) function psa_c_mpi_solve(mpi, plan, green, rho, potential, energy) &
                bind(c, name='psa_mpi_solve')
            import
            type(c_ptr), value :: mpi, plan, green
            integer(c_int64_t), value :: rho, potential
            real(c_double), intent(out) :: energy
        end function
    end interface

contains

    integer(c_int) function psa_mpi_agree(mpi, own) result(status)
        type(c_ptr), intent(in) :: mpi
        integer(c_int), intent(in) :: own
        status = psa_c_mpi_agree(mpi, int(own, c_int64_t))
    end function

    integer(c_int) function psa_mpi_set_int(mpi, name, value) result(status)
        type(c_ptr), intent(in) :: mpi
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: value
        status = psa_c_mpi_set_int(mpi, c_text(name), value)
    end function

    integer(c_int) function psa_mpi_get_int(mpi, name, value) result(status)
        type(c_ptr), intent(in) :: mpi
        character(*), intent(in) :: name
        integer(c_int64_t), intent(out) :: value
        status = psa_c_mpi_get_int(mpi, c_text(name), value)
    end function

    integer(c_int) function psa_mpi_exchange_pairs(mpi, plan, green, pairs, energy) result(status)
        type(c_ptr), intent(in) :: mpi
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        type(c_ptr), intent(in) :: pairs
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        status = psa_c_mpi_exchange_pairs(mpi, plan, green, pairs, energy_at)
    end function

    integer(c_int) function psa_mpi_plan_create(mpi, n, periodic, planes, plan, options) &
            result(status)
        type(c_ptr), intent(in) :: mpi
        integer(c_int64_t), intent(in) :: n(3)
        integer(c_int64_t), intent(in) :: periodic(3)
        integer(c_int64_t), intent(in) :: planes
        type(c_ptr), intent(in), optional :: options
        type(c_ptr), intent(out) :: plan
        status = psa_c_mpi_plan_create(mpi, n, periodic, planes, or_null(options), plan)
    end function

    integer(c_int) function create_32(context, communicator, mpi) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int32_t), intent(in) :: communicator
        type(c_ptr), intent(out) :: mpi
        status = psa_mpi_create_fortran(context, int(communicator, c_int64_t), mpi)
    end function

    integer(c_int) function create_64(context, communicator, mpi) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: communicator
        type(c_ptr), intent(out) :: mpi
        status = psa_mpi_create_fortran(context, communicator, mpi)
    end function

    integer(c_int) function psa_mpi_exchange(mpi, plan, green, count, orbitals, gradients, &
            leading, is_complex, scale, energy, occupations, spins) result(status)
        type(c_ptr), intent(in) :: mpi, plan, green
        integer(c_int64_t), intent(in) :: count, orbitals, gradients, leading, is_complex
        real(c_double), intent(in) :: scale
        real(c_double), intent(out), optional :: energy
        real(c_double), intent(in), optional, target :: occupations(count)
        integer(c_int64_t), intent(in), optional, target :: spins(count)
        type(c_ptr) :: occupations_at, spins_at
        real(c_double) :: total
        occupations_at = c_null_ptr
        spins_at = c_null_ptr
        total = 0
        if (present(occupations) .and. count > 0) occupations_at = c_loc(occupations)
        if (present(spins) .and. count > 0) spins_at = c_loc(spins)
        status = psa_c_mpi_exchange(mpi, plan, green, count, orbitals, gradients, leading, &
                occupations_at, spins_at, is_complex, scale, total)
        if (present(energy)) energy = total
    end function

    integer(c_int) function psa_mpi_solve(mpi, plan, green, rho, potential, energy) result(status)
        type(c_ptr), intent(in) :: mpi, plan, green
        integer(c_int64_t), intent(in) :: rho, potential
        real(c_double), intent(out), optional :: energy
        real(c_double) :: total
        total = 0
        status = psa_c_mpi_solve(mpi, plan, green, rho, potential, total)
        if (present(energy)) energy = total
    end function

    function c_text(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: c_text
        c_text = trim(text)//c_null_char
    end function

    type(c_ptr) function or_null(handle)
        type(c_ptr), intent(in), optional :: handle
        or_null = c_null_ptr
        if (present(handle)) or_null = handle
    end function
end module
