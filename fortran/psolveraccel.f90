! The Fortran interface of libpsolveraccel. psolveraccel.h says what each call does.
! SPDX-License-Identifier: BSD-3-Clause
! Made by `make generate`, from tools/generate/templates/psolveraccel.f90.in.
!
! Every function returns the status. Handles are type(c_ptr); counts and device addresses are
! integer(psa_int). The arguments are those of C, except that
!   - strings are ordinary Fortran strings, and output text has no size;
!   - an argument that C allows to be NULL is optional, and comes last;
!   - arrays of any rank are passed as they are;
!   - a function that the library calls is c_funloc of a bind(c) procedure, with the interface
!     that has the name of its type in C, such as psa_progress_fn.
! Where they differ, psa_c_<name> is the C function itself.
! Every kind is named, so that a host may compile this file with its own compiler and flags.
module psolveraccel
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_double_complex, c_funptr, c_int, &
        c_int64_t, c_loc, c_null_char, c_null_funptr, c_null_ptr, c_ptr
    implicit none
    private :: c_text, or_null
    private :: address_of_real_0, address_of_real_1, address_of_real_2, address_of_real_3, &
            address_of_real_4, address_of_real_5, address_of_complex_0, address_of_complex_1, &
            address_of_complex_2, address_of_complex_3, address_of_complex_4, address_of_complex_5

    integer, parameter :: psa_int = c_int64_t
    integer(c_int64_t), parameter :: PSA_INTERFACE_VERSION = 3
    integer(c_int), parameter :: PSA_OK = 0
    integer(c_int), parameter :: PSA_ERROR_ARGUMENT = 1
    integer(c_int), parameter :: PSA_ERROR_UNAVAILABLE = 2
    integer(c_int), parameter :: PSA_ERROR_MEMORY = 3
    integer(c_int), parameter :: PSA_ERROR_UNSUPPORTED = 4
    integer(c_int), parameter :: PSA_ERROR_DEVICE = 5
    integer(c_int), parameter :: PSA_ERROR_COMPILE = 6
    integer(c_int), parameter :: PSA_ERROR_VERSION = 7
    integer(c_int), parameter :: PSA_ERROR_NOT_CONVERGED = 8
    integer(c_int), parameter :: PSA_ERROR_CANCELLED = 9
    integer(c_int64_t), parameter :: PSA_LEFT = 0
    integer(c_int64_t), parameter :: PSA_RIGHT = 1

    ! The address of a target array, which the CPU backend then uses in place. A section that is
    ! not contiguous has none, and gives a number that every call refuses, saying why.
    integer(c_int64_t), parameter, private :: not_contiguous = -2_c_int64_t**62
    interface psa_address_of
        module procedure address_of_real_0, address_of_real_1, address_of_real_2, &
                address_of_real_3, address_of_real_4, address_of_real_5, address_of_complex_0, &
                address_of_complex_1, address_of_complex_2, address_of_complex_3, &
                address_of_complex_4, address_of_complex_5
    end interface

    abstract interface
        subroutine psa_callback_fn(status, data) bind(c)
            import
            integer(c_int64_t), value :: status
            type(c_ptr), value :: data
        end subroutine

        integer(c_int64_t) function psa_progress_fn(done, total, data) bind(c)
            import
            integer(c_int64_t), value :: done, total
            type(c_ptr), value :: data
        end function

        integer(c_int64_t) function psa_supplier_fn(shift, values, data) bind(c)
            import
            real(c_double), intent(in) :: shift(3)
            real(c_double), intent(out) :: values(*)
            type(c_ptr), value :: data
        end function

        integer(c_int64_t) function psa_start_fn(channel, to, out, out_bytes, from, in, in_bytes, &
                data) bind(c)
            import
            integer(c_int64_t), value :: channel, to, out_bytes, from, in_bytes
            type(c_ptr), value :: out, in, data
        end function

        integer(c_int64_t) function psa_test_fn(channel, data) bind(c)
            import
            integer(c_int64_t), value :: channel
            type(c_ptr), value :: data
        end function
    end interface

    interface
        integer(c_int) function psa_interface_check(version) bind(c)
            import
            integer(c_int64_t), value :: version
        end function

        integer(c_int) function psa_c_version(text, size) bind(c,name='psa_version')
            import
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_c_error_message(text, size) bind(c,name='psa_error_message')
            import
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_c_error_report(status, message) &
                bind(c,name='psa_error_report')
            import
            integer(c_int64_t), value :: status
            character(kind=c_char), intent(in) :: message(*)
        end function

        integer(c_int) function psa_options_create(options) bind(c)
            import
            type(c_ptr), intent(out) :: options
        end function

        integer(c_int) function psa_options_destroy(options) bind(c)
            import
            type(c_ptr), value :: options
        end function

        integer(c_int) function psa_c_options_set_int(options, name, value) &
                bind(c,name='psa_options_set_int')
            import
            type(c_ptr), value :: options
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), value :: value
        end function

        integer(c_int) function psa_c_options_set_real(options, name, value) &
                bind(c,name='psa_options_set_real')
            import
            type(c_ptr), value :: options
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: value
        end function

        integer(c_int) function psa_c_options_set_text(options, name, value) &
                bind(c,name='psa_options_set_text')
            import
            type(c_ptr), value :: options
            character(kind=c_char), intent(in) :: name(*)
            character(kind=c_char), intent(in) :: value(*)
        end function

        integer(c_int) function psa_c_options_parse(options, settings) &
                bind(c,name='psa_options_parse')
            import
            type(c_ptr), value :: options
            character(kind=c_char), intent(in) :: settings(*)
        end function

        integer(c_int) function psa_c_options_describe(index, field, text, size) &
                bind(c,name='psa_options_describe')
            import
            integer(c_int64_t), value :: index
            character(kind=c_char), intent(in) :: field(*)
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_c_device_count(backend, options, count) &
                bind(c,name='psa_device_count')
            import
            character(kind=c_char), intent(in) :: backend(*)
            type(c_ptr), value :: options
            integer(c_int64_t), intent(out) :: count
        end function

        integer(c_int) function psa_c_context_create(backend, options, context) &
                bind(c,name='psa_context_create')
            import
            character(kind=c_char), intent(in) :: backend(*)
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: context
        end function

        integer(c_int) function psa_context_destroy(context) bind(c)
            import
            type(c_ptr), value :: context
        end function

        integer(c_int) function psa_context_synchronize(context) bind(c)
            import
            type(c_ptr), value :: context
        end function

        integer(c_int) function psa_c_context_get_int(context, name, value) &
                bind(c,name='psa_context_get_int')
            import
            type(c_ptr), value :: context
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), intent(out) :: value
        end function

        integer(c_int) function psa_c_context_get_text(context, name, text, size) &
                bind(c,name='psa_context_get_text')
            import
            type(c_ptr), value :: context
            character(kind=c_char), intent(in) :: name(*)
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_context_enter(context) bind(c)
            import
            type(c_ptr), value :: context
        end function

        integer(c_int) function psa_context_leave(context) bind(c)
            import
            type(c_ptr), value :: context
        end function

        integer(c_int) function psa_context_query(context, is_done) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), intent(out) :: is_done
        end function

        integer(c_int) function psa_context_callback(context, callback, data) bind(c)
            import
            type(c_ptr), value :: context
            type(c_funptr), value :: callback
            type(c_ptr), value :: data
        end function

        integer(c_int) function psa_event_create(context, event) bind(c)
            import
            type(c_ptr), value :: context
            type(c_ptr), intent(out) :: event
        end function

        integer(c_int) function psa_event_query(event, is_done) bind(c)
            import
            type(c_ptr), value :: event
            integer(c_int64_t), intent(out) :: is_done
        end function

        integer(c_int) function psa_event_wait(event) bind(c)
            import
            type(c_ptr), value :: event
        end function

        integer(c_int) function psa_event_destroy(event) bind(c)
            import
            type(c_ptr), value :: event
        end function

        integer(c_int) function psa_c_profile_get(context, index, text, size, calls, seconds, &
                peak_bytes) bind(c,name='psa_profile_get')
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: index
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
            integer(c_int64_t), intent(out) :: calls
            real(c_double), intent(out) :: seconds
            integer(c_int64_t), intent(out) :: peak_bytes
        end function

        integer(c_int) function psa_profile_reset(context) bind(c)
            import
            type(c_ptr), value :: context
        end function

        integer(c_int) function psa_c_memory_allocate(context, bytes, label, address) &
                bind(c,name='psa_memory_allocate')
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: bytes
            character(kind=c_char), intent(in) :: label(*)
            integer(c_int64_t), intent(out) :: address
        end function

        integer(c_int) function psa_memory_free(context, address) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: address
        end function

        integer(c_int) function psa_c_memory_allocate_pinned(context, bytes, label, pointer) &
                bind(c,name='psa_memory_allocate_pinned')
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: bytes
            character(kind=c_char), intent(in) :: label(*)
            type(c_ptr), intent(out) :: pointer
        end function

        integer(c_int) function psa_memory_free_pinned(context, pointer) bind(c)
            import
            type(c_ptr), value :: context
            type(c_ptr), value :: pointer
        end function

        integer(c_int) function psa_memory_set(context, to, value, bytes) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: to
            integer(c_int64_t), value :: value
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function psa_memory_upload(context, to, from, bytes) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: to
            real(c_double), intent(in) :: from(*)
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function psa_memory_download(context, to, from, bytes) bind(c)
            import
            type(c_ptr), value :: context
            real(c_double), intent(inout) :: to(*)
            integer(c_int64_t), value :: from
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function psa_memory_upload_async(context, to, from, bytes) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: to
            type(c_ptr), value :: from
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function psa_memory_download_async(context, to, from, bytes) bind(c)
            import
            type(c_ptr), value :: context
            type(c_ptr), value :: to
            integer(c_int64_t), value :: from
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function psa_memory_copy(context, to, from, bytes) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: to
            integer(c_int64_t), value :: from
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function psa_memory_copy_box(context, shape, to, to_lengths, from, &
                from_lengths) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), intent(in) :: shape(3)
            integer(c_int64_t), value :: to
            integer(c_int64_t), intent(in) :: to_lengths(2)
            integer(c_int64_t), value :: from
            integer(c_int64_t), intent(in) :: from_lengths(2)
        end function

        integer(c_int) function psa_c_memory_check(context, name, address, bytes) &
                bind(c,name='psa_memory_check')
            import
            type(c_ptr), value :: context
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), value :: address
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function psa_c_memory_usage(context, label, live, peak) &
                bind(c,name='psa_memory_usage')
            import
            type(c_ptr), value :: context
            character(kind=c_char), intent(in) :: label(*)
            integer(c_int64_t), intent(out) :: live
            integer(c_int64_t), intent(out) :: peak
        end function

        integer(c_int) function psa_c_memory_label(context, index, text, size) &
                bind(c,name='psa_memory_label')
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: index
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_next_fast_length(n, length) bind(c)
            import
            integer(c_int64_t), value :: n
            integer(c_int64_t), intent(out) :: length
        end function

        integer(c_int) function psa_c_plan_estimate(context, n, periodic, options, padded, bytes) &
                bind(c,name='psa_plan_estimate')
            import
            type(c_ptr), value :: context
            integer(c_int64_t), intent(in) :: n(3)
            integer(c_int64_t), intent(in) :: periodic(3)
            type(c_ptr), value :: options
            integer(c_int64_t), intent(inout) :: padded(3)
            integer(c_int64_t), intent(out) :: bytes
        end function

        integer(c_int) function psa_c_plan_create(context, n, periodic, options, plan) &
                bind(c,name='psa_plan_create')
            import
            type(c_ptr), value :: context
            integer(c_int64_t), intent(in) :: n(3)
            integer(c_int64_t), intent(in) :: periodic(3)
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: plan
        end function

        integer(c_int) function psa_plan_destroy(plan) bind(c)
            import
            type(c_ptr), value :: plan
        end function

        integer(c_int) function psa_plan_release(plan) bind(c)
            import
            type(c_ptr), value :: plan
        end function

        integer(c_int) function psa_plan_keep_tuning(plan) bind(c)
            import
            type(c_ptr), value :: plan
        end function

        integer(c_int) function psa_c_plan_get_int(plan, name, value) &
                bind(c,name='psa_plan_get_int')
            import
            type(c_ptr), value :: plan
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), intent(out) :: value
        end function

        integer(c_int) function psa_c_plan_get_text(plan, name, text, size) &
                bind(c,name='psa_plan_get_text')
            import
            type(c_ptr), value :: plan
            character(kind=c_char), intent(in) :: name(*)
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_c_green_create(plan, spacing, options, green) &
                bind(c,name='psa_green_create')
            import
            type(c_ptr), value :: plan
            real(c_double), intent(in) :: spacing(3)
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: green
        end function

        integer(c_int) function psa_c_green_create_cell(plan, cell, options, green) &
                bind(c,name='psa_green_create_cell')
            import
            type(c_ptr), value :: plan
            real(c_double), intent(in) :: cell(9)
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: green
        end function

        integer(c_int) function psa_green_create_from_array(plan, values, count, volume_element, &
                green) bind(c)
            import
            type(c_ptr), value :: plan
            real(c_double), intent(in) :: values(*)
            integer(c_int64_t), value :: count
            real(c_double), value :: volume_element
            type(c_ptr), intent(out) :: green
        end function

        integer(c_int) function psa_green_create_from_spectrum(plan, values, count, &
                volume_element, green) bind(c)
            import
            type(c_ptr), value :: plan
            real(c_double), intent(in) :: values(*)
            integer(c_int64_t), value :: count
            real(c_double), value :: volume_element
            type(c_ptr), intent(out) :: green
        end function

        integer(c_int) function psa_green_set_spectrum(green, values, count) bind(c)
            import
            type(c_ptr), value :: green
            real(c_double), intent(in) :: values(*)
            integer(c_int64_t), value :: count
        end function

        integer(c_int) function psa_green_set_supplier(green, supplier, data) bind(c)
            import
            type(c_ptr), value :: green
            type(c_funptr), value :: supplier
            type(c_ptr), value :: data
        end function

        integer(c_int) function psa_c_green_update(green, cell, options) &
                bind(c,name='psa_green_update')
            import
            type(c_ptr), value :: green
            type(c_ptr), value :: cell
            type(c_ptr), value :: options
        end function

        integer(c_int) function psa_green_download(green, values, count) bind(c)
            import
            type(c_ptr), value :: green
            real(c_double), intent(inout) :: values(*)
            integer(c_int64_t), value :: count
        end function

        integer(c_int) function psa_c_green_get_real(green, name, value) &
                bind(c,name='psa_green_get_real')
            import
            type(c_ptr), value :: green
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), intent(out) :: value
        end function

        integer(c_int) function psa_green_destroy(green) bind(c)
            import
            type(c_ptr), value :: green
        end function

        integer(c_int) function psa_stage_pre(context, count, c, a, b, rho) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: count
            real(c_double), value :: c
            integer(c_int64_t), value :: a
            integer(c_int64_t), value :: b
            integer(c_int64_t), value :: rho
        end function

        integer(c_int) function psa_stage_pad(plan, rho) bind(c)
            import
            type(c_ptr), value :: plan
            integer(c_int64_t), value :: rho
        end function

        integer(c_int) function psa_stage_convolve(plan, green) bind(c)
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
        end function

        integer(c_int) function psa_stage_unpad(plan, potential) bind(c)
            import
            type(c_ptr), value :: plan
            integer(c_int64_t), value :: potential
        end function

        integer(c_int) function psa_stage_reduce(context, count, rho, potential, sum) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: count
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: potential
            integer(c_int64_t), value :: sum
        end function

        integer(c_int) function psa_stage_accumulate(context, weight, term, total) bind(c)
            import
            type(c_ptr), value :: context
            real(c_double), value :: weight
            integer(c_int64_t), value :: term
            integer(c_int64_t), value :: total
        end function

        integer(c_int) function psa_stage_post(context, count, c, potential, orbital, gradient) &
                bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: count
            real(c_double), value :: c
            integer(c_int64_t), value :: potential
            integer(c_int64_t), value :: orbital
            integer(c_int64_t), value :: gradient
        end function

        integer(c_int) function psa_stage_combine(context, count, a, x, b, y, result) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: count
            real(c_double), value :: a
            integer(c_int64_t), value :: x
            real(c_double), value :: b
            integer(c_int64_t), value :: y
            integer(c_int64_t), value :: result
        end function

        integer(c_int) function psa_stage_defer(context, is_on) bind(c)
            import
            type(c_ptr), value :: context
            integer(c_int64_t), value :: is_on
        end function

        integer(c_int) function psa_c_solve(plan, green, rho, potential, energy) &
                bind(c,name='psa_solve')
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: potential
            type(c_ptr), value :: energy
        end function

        integer(c_int) function psa_c_solve_complex(plan, green, rho, potential, energy) &
                bind(c,name='psa_solve_complex')
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: potential
            type(c_ptr), value :: energy
        end function

        integer(c_int) function psa_field(plan, green, rho, field) bind(c)
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: field
        end function

        integer(c_int) function psa_stress(plan, green, rho, stress) bind(c)
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: rho
            real(c_double), intent(inout) :: stress(9)
        end function

        integer(c_int) function psa_c_solve_solvent(plan, green, rho, epsilon, ions, potential, &
                options, energy, iterations, residuals, count) bind(c,name='psa_solve_solvent')
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: epsilon
            integer(c_int64_t), value :: ions
            integer(c_int64_t), value :: potential
            type(c_ptr), value :: options
            type(c_ptr), value :: energy
            type(c_ptr), value :: iterations
            type(c_ptr), value :: residuals
            integer(c_int64_t), value :: count
        end function

        integer(c_int) function psa_c_plan_create_part(context, n, periodic, planes, part, parts, &
                options, plan) bind(c,name='psa_plan_create_part')
            import
            type(c_ptr), value :: context
            integer(c_int64_t), intent(in) :: n(3)
            integer(c_int64_t), intent(in) :: periodic(3)
            integer(c_int64_t), value :: planes
            integer(c_int64_t), value :: part
            integer(c_int64_t), value :: parts
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: plan
        end function

        integer(c_int) function psa_stage_rows_forward(plan, rho, spectrum) bind(c)
            import
            type(c_ptr), value :: plan
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: spectrum
        end function

        integer(c_int) function psa_stage_columns(plan, green, spectrum) bind(c)
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: spectrum
        end function

        integer(c_int) function psa_c_stage_rows_inverse(plan, green, spectrum, rho, potential, &
                energy) bind(c,name='psa_stage_rows_inverse')
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: spectrum
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: potential
            type(c_ptr), value :: energy
        end function

        integer(c_int) function psa_pairs_create(pairs) bind(c)
            import
            type(c_ptr), intent(out) :: pairs
        end function

        integer(c_int) function psa_pairs_destroy(pairs) bind(c)
            import
            type(c_ptr), value :: pairs
        end function

        integer(c_int) function psa_c_pairs_set_orbitals(pairs, side, count, orbitals, leading, &
                occupations) bind(c,name='psa_pairs_set_orbitals')
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: side
            integer(c_int64_t), value :: count
            integer(c_int64_t), value :: orbitals
            integer(c_int64_t), value :: leading
            type(c_ptr), value :: occupations
        end function

        integer(c_int) function psa_pairs_set_gradients(pairs, side, gradients, leading) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: side
            integer(c_int64_t), value :: gradients
            integer(c_int64_t), value :: leading
        end function

        integer(c_int) function psa_pairs_set_scale(pairs, scale) bind(c)
            import
            type(c_ptr), value :: pairs
            real(c_double), value :: scale
        end function

        integer(c_int) function psa_pairs_set_complex(pairs, is_complex) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: is_complex
        end function

        integer(c_int) function psa_pairs_set_spinors(pairs, has_spinors) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: has_spinors
        end function

        integer(c_int) function psa_pairs_set_list(pairs, count, left, right) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: left(*)
            integer(c_int64_t), intent(in) :: right(*)
        end function

        integer(c_int) function psa_pairs_screen(pairs, plan, green, threshold, skipped, bound) &
                bind(c)
            import
            type(c_ptr), value :: pairs
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            real(c_double), value :: threshold
            integer(c_int64_t), intent(out) :: skipped
            real(c_double), intent(out) :: bound
        end function

        integer(c_int) function psa_pairs_set_device_energy(pairs, total) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: total
        end function

        integer(c_int) function psa_pairs_set_host(pairs, is_on_host, limit) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: is_on_host
            integer(c_int64_t), value :: limit
        end function

        integer(c_int) function psa_pairs_set_progress(pairs, progress, data) bind(c)
            import
            type(c_ptr), value :: pairs
            type(c_funptr), value :: progress
            type(c_ptr), value :: data
        end function

        integer(c_int) function psa_c_exchange(plan, green, pairs, energy) &
                bind(c,name='psa_exchange')
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            type(c_ptr), value :: pairs
            type(c_ptr), value :: energy
        end function

        integer(c_int) function psa_exchange_stress(plan, green, pairs, stress) bind(c)
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            type(c_ptr), value :: pairs
            real(c_double), intent(inout) :: stress(9)
        end function

        integer(c_int) function psa_pairs_set_stress(pairs, is_wanted) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: is_wanted
        end function

        integer(c_int) function psa_pairs_get_stress(pairs, stress) bind(c)
            import
            type(c_ptr), value :: pairs
            real(c_double), intent(inout) :: stress(9)
        end function

        integer(c_int) function psa_c_exchange_shared(plan, green, pairs, rank, ranks, swap, data, &
                energy, stress) bind(c,name='psa_exchange_shared')
            import
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: rank
            integer(c_int64_t), value :: ranks
            type(c_funptr), value :: swap
            type(c_ptr), value :: data
            type(c_ptr), value :: energy
            type(c_ptr), value :: stress
        end function

        integer(c_int) function psa_pairs_set_tolerance(pairs, tolerance) bind(c)
            import
            type(c_ptr), value :: pairs
            real(c_double), value :: tolerance
        end function

        integer(c_int) function psa_pairs_set_localised(pairs, are_localised) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: are_localised
        end function

        integer(c_int) function psa_pairs_set_warm_start(pairs, is_on) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: is_on
        end function

        integer(c_int) function psa_c_pairs_get_report(pairs, error, share, text, size) &
                bind(c,name='psa_pairs_get_report')
            import
            type(c_ptr), value :: pairs
            real(c_double), intent(out) :: error
            real(c_double), intent(out) :: share
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_c_pairs_get_choice(pairs, text, size) &
                bind(c,name='psa_pairs_get_choice')
            import
            type(c_ptr), value :: pairs
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_c_pairs_add_kpoint(pairs, side, k, weight, count, orbitals, &
                gradients, leading, occupations) bind(c,name='psa_pairs_add_kpoint')
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: side
            real(c_double), intent(in) :: k(3)
            real(c_double), value :: weight
            integer(c_int64_t), value :: count
            integer(c_int64_t), value :: orbitals
            integer(c_int64_t), value :: gradients
            integer(c_int64_t), value :: leading
            type(c_ptr), value :: occupations
        end function

        integer(c_int) function psa_c_pairs_add_waves(pairs, side, k, weight, waves, miller, &
                count, coefficients, gradients, leading, occupations) &
                bind(c,name='psa_pairs_add_waves')
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: side
            real(c_double), intent(in) :: k(3)
            real(c_double), value :: weight
            integer(c_int64_t), value :: waves
            integer(c_int64_t), intent(in) :: miller(*)
            integer(c_int64_t), value :: count
            integer(c_int64_t), value :: coefficients
            integer(c_int64_t), value :: gradients
            integer(c_int64_t), value :: leading
            type(c_ptr), value :: occupations
        end function

        integer(c_int) function psa_c_pairs_add_slice(pairs, side, label, k, weight, waves, &
                miller, count, coefficients, gradients, leading, occupations) &
                bind(c,name='psa_pairs_add_slice')
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: side
            integer(c_int64_t), value :: label
            real(c_double), intent(in) :: k(3)
            real(c_double), value :: weight
            integer(c_int64_t), value :: waves
            integer(c_int64_t), intent(in) :: miller(*)
            integer(c_int64_t), value :: count
            integer(c_int64_t), value :: coefficients
            integer(c_int64_t), value :: gradients
            integer(c_int64_t), value :: leading
            type(c_ptr), value :: occupations
        end function

        integer(c_int) function psa_c_pairs_set_symmetry(pairs, count, rotations, translations, &
                has_time_reversal, leeway, reversals) bind(c,name='psa_pairs_set_symmetry')
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: rotations(*)
            real(c_double), intent(in) :: translations(*)
            integer(c_int64_t), value :: has_time_reversal
            real(c_double), value :: leeway
            type(c_ptr), value :: reversals
        end function

        integer(c_int) function psa_c_pairs_get_savings(pairs, solved, all, text, size) &
                bind(c,name='psa_pairs_get_savings')
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), intent(out) :: solved
            integer(c_int64_t), intent(out) :: all
            character(kind=c_char), intent(inout) :: text(*)
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function psa_pairs_set_mesh_only(pairs, is_mesh_only) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: is_mesh_only
        end function

        integer(c_int) function psa_waves_to_grids(plan, waves, miller, is_complex, count, scale, &
                coefficients, leading, grids) bind(c)
            import
            type(c_ptr), value :: plan
            integer(c_int64_t), value :: waves
            integer(c_int64_t), intent(in) :: miller(*)
            integer(c_int64_t), value :: is_complex
            integer(c_int64_t), value :: count
            real(c_double), value :: scale
            integer(c_int64_t), value :: coefficients
            integer(c_int64_t), value :: leading
            integer(c_int64_t), value :: grids
        end function

        integer(c_int) function psa_waves_from_grids(plan, waves, miller, is_complex, count, &
                scale, grids, coefficients, leading) bind(c)
            import
            type(c_ptr), value :: plan
            integer(c_int64_t), value :: waves
            integer(c_int64_t), intent(in) :: miller(*)
            integer(c_int64_t), value :: is_complex
            integer(c_int64_t), value :: count
            real(c_double), value :: scale
            integer(c_int64_t), value :: grids
            integer(c_int64_t), value :: coefficients
            integer(c_int64_t), value :: leading
        end function

        integer(c_int) function psa_pairs_set_species(pairs, species, shells, shell_degrees, &
                shapes, shape_degrees, length, step, tables, moments) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: species
            integer(c_int64_t), value :: shells
            integer(c_int64_t), intent(in) :: shell_degrees(*)
            integer(c_int64_t), value :: shapes
            integer(c_int64_t), intent(in) :: shape_degrees(*)
            integer(c_int64_t), value :: length
            real(c_double), value :: step
            real(c_double), intent(in) :: tables(*)
            real(c_double), intent(in) :: moments(*)
        end function

        integer(c_int) function psa_c_pairs_set_atoms(pairs, count, species, positions, cell) &
                bind(c,name='psa_pairs_set_atoms')
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: species(*)
            real(c_double), intent(in) :: positions(*)
            type(c_ptr), value :: cell
        end function

        integer(c_int) function psa_pairs_set_projections(pairs, side, length, projections, &
                gradients) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: side
            integer(c_int64_t), value :: length
            integer(c_int64_t), value :: projections
            integer(c_int64_t), value :: gradients
        end function

        integer(c_int) function psa_pairs_set_forces(pairs, is_wanted) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: is_wanted
        end function

        integer(c_int) function psa_pairs_get_forces(pairs, count, forces) bind(c)
            import
            type(c_ptr), value :: pairs
            integer(c_int64_t), value :: count
            real(c_double), intent(inout) :: forces(*)
        end function

        integer(c_int) function psa_communicator_create(rank, ranks, start, test, data, &
                communicator) bind(c)
            import
            integer(c_int64_t), value :: rank
            integer(c_int64_t), value :: ranks
            type(c_funptr), value :: start
            type(c_funptr), value :: test
            type(c_ptr), value :: data
            type(c_ptr), intent(out) :: communicator
        end function

        integer(c_int) function psa_communicator_destroy(communicator) bind(c)
            import
            type(c_ptr), value :: communicator
        end function

        integer(c_int) function psa_communicator_set_direct(communicator, context) bind(c)
            import
            type(c_ptr), value :: communicator
            type(c_ptr), value :: context
        end function

        integer(c_int) function psa_c_communicator_get_int(communicator, name, value) &
                bind(c,name='psa_communicator_get_int')
            import
            type(c_ptr), value :: communicator
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), intent(out) :: value
        end function

        integer(c_int) function psa_c_communicator_agree(communicator, status) &
                bind(c,name='psa_communicator_agree')
            import
            type(c_ptr), value :: communicator
            integer(c_int64_t), value :: status
        end function

        integer(c_int) function psa_c_communicator_exchange(communicator, plan, green, pairs, &
                spins, energy) bind(c,name='psa_communicator_exchange')
            import
            type(c_ptr), value :: communicator
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            type(c_ptr), value :: pairs
            type(c_ptr), value :: spins
            type(c_ptr), value :: energy
        end function

        integer(c_int) function psa_communicator_exchange_stress(communicator, plan, green, pairs, &
                stress) bind(c)
            import
            type(c_ptr), value :: communicator
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            type(c_ptr), value :: pairs
            real(c_double), intent(inout) :: stress(9)
        end function

        integer(c_int) function psa_c_communicator_plan_create(communicator, context, n, periodic, &
                planes, options, plan) bind(c,name='psa_communicator_plan_create')
            import
            type(c_ptr), value :: communicator
            type(c_ptr), value :: context
            integer(c_int64_t), intent(in) :: n(3)
            integer(c_int64_t), intent(in) :: periodic(3)
            integer(c_int64_t), value :: planes
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: plan
        end function

        integer(c_int) function psa_c_communicator_solve(communicator, plan, green, rho, &
                potential, energy) bind(c,name='psa_communicator_solve')
            import
            type(c_ptr), value :: communicator
            type(c_ptr), value :: plan
            type(c_ptr), value :: green
            integer(c_int64_t), value :: rho
            integer(c_int64_t), value :: potential
            type(c_ptr), value :: energy
        end function

        integer(c_int) function psa_c_solve_batch(plan, green, count, densities, potentials, &
                energies) bind(c, name='psa_solve_batch')
            import
            type(c_ptr), value :: plan, green, densities, potentials, energies
            integer(c_int64_t), value :: count
        end function
    end interface

contains

    integer(c_int) function psa_version(text) result(status)
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_version(buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_error_message(text) result(status)
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_error_message(buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_error_report(own, message) result(status)
        integer(c_int), intent(in) :: own
        character(*), intent(in) :: message
        status = psa_c_error_report(int(own, c_int64_t), c_text(message))
    end function

    integer(c_int) function psa_options_set_int(options, name, value) result(status)
        type(c_ptr), intent(in) :: options
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: value
        status = psa_c_options_set_int(options, c_text(name), value)
    end function

    integer(c_int) function psa_options_set_real(options, name, value) result(status)
        type(c_ptr), intent(in) :: options
        character(*), intent(in) :: name
        real(c_double), intent(in) :: value
        status = psa_c_options_set_real(options, c_text(name), value)
    end function

    integer(c_int) function psa_options_set_text(options, name, value) result(status)
        type(c_ptr), intent(in) :: options
        character(*), intent(in) :: name
        character(*), intent(in) :: value
        status = psa_c_options_set_text(options, c_text(name), c_text(value))
    end function

    integer(c_int) function psa_options_parse(options, settings) result(status)
        type(c_ptr), intent(in) :: options
        character(*), intent(in) :: settings
        status = psa_c_options_parse(options, c_text(settings))
    end function

    integer(c_int) function psa_options_describe(index, field, text) result(status)
        integer(c_int64_t), intent(in) :: index
        character(*), intent(in) :: field
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_options_describe(index, c_text(field), buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_device_count(backend, count, options) result(status)
        character(*), intent(in) :: backend
        type(c_ptr), intent(in), optional :: options
        integer(c_int64_t), intent(out) :: count
        status = psa_c_device_count(c_text(backend), or_null(options), count)
    end function

    integer(c_int) function psa_context_create(backend, context, options) result(status)
        character(*), intent(in) :: backend
        type(c_ptr), intent(in), optional :: options
        type(c_ptr), intent(out) :: context
        status = psa_c_context_create(c_text(backend), or_null(options), context)
    end function

    integer(c_int) function psa_context_get_int(context, name, value) result(status)
        type(c_ptr), intent(in) :: context
        character(*), intent(in) :: name
        integer(c_int64_t), intent(out) :: value
        status = psa_c_context_get_int(context, c_text(name), value)
    end function

    integer(c_int) function psa_context_get_text(context, name, text) result(status)
        type(c_ptr), intent(in) :: context
        character(*), intent(in) :: name
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_context_get_text(context, c_text(name), buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_profile_get(context, index, text, calls, seconds, peak_bytes) &
            result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: index
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        integer(c_int64_t), intent(out) :: calls
        real(c_double), intent(out) :: seconds
        integer(c_int64_t), intent(out) :: peak_bytes
        buffer = c_null_char
        status = psa_c_profile_get(context, index, buffer, len(buffer, c_int64_t), calls, seconds, &
                peak_bytes)
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_memory_allocate(context, bytes, label, address) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: bytes
        character(*), intent(in) :: label
        integer(c_int64_t), intent(out) :: address
        status = psa_c_memory_allocate(context, bytes, c_text(label), address)
    end function

    integer(c_int) function psa_memory_allocate_pinned(context, bytes, label, pointer) &
            result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: bytes
        character(*), intent(in) :: label
        type(c_ptr), intent(out) :: pointer
        status = psa_c_memory_allocate_pinned(context, bytes, c_text(label), pointer)
    end function

    integer(c_int) function psa_memory_check(context, name, address, bytes) result(status)
        type(c_ptr), intent(in) :: context
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: address
        integer(c_int64_t), intent(in) :: bytes
        status = psa_c_memory_check(context, c_text(name), address, bytes)
    end function

    integer(c_int) function psa_memory_usage(context, label, live, peak) result(status)
        type(c_ptr), intent(in) :: context
        character(*), intent(in) :: label
        integer(c_int64_t), intent(out) :: live
        integer(c_int64_t), intent(out) :: peak
        status = psa_c_memory_usage(context, c_text(label), live, peak)
    end function

    integer(c_int) function psa_memory_label(context, index, text) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: index
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_memory_label(context, index, buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_plan_estimate(context, n, periodic, padded, bytes, options) &
            result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: n(3)
        integer(c_int64_t), intent(in) :: periodic(3)
        type(c_ptr), intent(in), optional :: options
        integer(c_int64_t), intent(inout) :: padded(3)
        integer(c_int64_t), intent(out) :: bytes
        status = psa_c_plan_estimate(context, n, periodic, or_null(options), padded, bytes)
    end function

    integer(c_int) function psa_plan_create(context, n, periodic, plan, options) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: n(3)
        integer(c_int64_t), intent(in) :: periodic(3)
        type(c_ptr), intent(in), optional :: options
        type(c_ptr), intent(out) :: plan
        status = psa_c_plan_create(context, n, periodic, or_null(options), plan)
    end function

    integer(c_int) function psa_plan_get_int(plan, name, value) result(status)
        type(c_ptr), intent(in) :: plan
        character(*), intent(in) :: name
        integer(c_int64_t), intent(out) :: value
        status = psa_c_plan_get_int(plan, c_text(name), value)
    end function

    integer(c_int) function psa_plan_get_text(plan, name, text) result(status)
        type(c_ptr), intent(in) :: plan
        character(*), intent(in) :: name
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_plan_get_text(plan, c_text(name), buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_green_create(plan, spacing, green, options) result(status)
        type(c_ptr), intent(in) :: plan
        real(c_double), intent(in) :: spacing(3)
        type(c_ptr), intent(in), optional :: options
        type(c_ptr), intent(out) :: green
        status = psa_c_green_create(plan, spacing, or_null(options), green)
    end function

    integer(c_int) function psa_green_create_cell(plan, cell, green, options) result(status)
        type(c_ptr), intent(in) :: plan
        real(c_double), intent(in) :: cell(9)
        type(c_ptr), intent(in), optional :: options
        type(c_ptr), intent(out) :: green
        status = psa_c_green_create_cell(plan, cell, or_null(options), green)
    end function

    integer(c_int) function psa_green_update(green, cell, options) result(status)
        type(c_ptr), intent(in) :: green
        type(c_ptr) :: cell_at
        real(c_double), intent(in), optional, target :: cell(9)
        type(c_ptr), intent(in), optional :: options
        cell_at = c_null_ptr
        if (present(cell)) cell_at = c_loc(cell)
        status = psa_c_green_update(green, cell_at, or_null(options))
    end function

    integer(c_int) function psa_green_get_real(green, name, value) result(status)
        type(c_ptr), intent(in) :: green
        character(*), intent(in) :: name
        real(c_double), intent(out) :: value
        status = psa_c_green_get_real(green, c_text(name), value)
    end function

    integer(c_int) function psa_solve(plan, green, rho, potential, energy) result(status)
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        integer(c_int64_t), intent(in) :: rho
        integer(c_int64_t), intent(in) :: potential
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        status = psa_c_solve(plan, green, rho, potential, energy_at)
    end function

    integer(c_int) function psa_solve_complex(plan, green, rho, potential, energy) result(status)
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        integer(c_int64_t), intent(in) :: rho
        integer(c_int64_t), intent(in) :: potential
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        status = psa_c_solve_complex(plan, green, rho, potential, energy_at)
    end function

    integer(c_int) function psa_solve_solvent(plan, green, rho, epsilon, ions, potential, options, &
            energy, iterations, residuals) result(status)
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        integer(c_int64_t), intent(in) :: rho
        integer(c_int64_t), intent(in) :: epsilon
        integer(c_int64_t), intent(in) :: ions
        integer(c_int64_t), intent(in) :: potential
        type(c_ptr), intent(in), optional :: options
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        type(c_ptr) :: iterations_at
        integer(c_int64_t), intent(out), optional, target :: iterations
        type(c_ptr) :: residuals_at
        real(c_double), intent(inout), optional, target, contiguous :: residuals(:)
        integer(c_int64_t) :: count
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        iterations_at = c_null_ptr
        if (present(iterations)) iterations_at = c_loc(iterations)
        residuals_at = c_null_ptr
        if (present(residuals)) residuals_at = c_loc(residuals)
        count = 0
        if (present(residuals)) count = size(residuals, kind=c_int64_t)
        status = psa_c_solve_solvent(plan, green, rho, epsilon, ions, potential, or_null(options), &
                energy_at, iterations_at, residuals_at, count)
    end function

    integer(c_int) function psa_plan_create_part(context, n, periodic, planes, part, parts, plan, &
            options) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: n(3)
        integer(c_int64_t), intent(in) :: periodic(3)
        integer(c_int64_t), intent(in) :: planes
        integer(c_int64_t), intent(in) :: part
        integer(c_int64_t), intent(in) :: parts
        type(c_ptr), intent(in), optional :: options
        type(c_ptr), intent(out) :: plan
        status = psa_c_plan_create_part(context, n, periodic, planes, part, parts, &
                or_null(options), plan)
    end function

    integer(c_int) function psa_stage_rows_inverse(plan, green, spectrum, rho, potential, energy) &
            result(status)
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        integer(c_int64_t), intent(in) :: spectrum
        integer(c_int64_t), intent(in) :: rho
        integer(c_int64_t), intent(in) :: potential
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        status = psa_c_stage_rows_inverse(plan, green, spectrum, rho, potential, energy_at)
    end function

    integer(c_int) function psa_pairs_set_orbitals(pairs, side, count, orbitals, leading, &
            occupations) result(status)
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(in) :: side
        integer(c_int64_t), intent(in) :: count
        integer(c_int64_t), intent(in) :: orbitals
        integer(c_int64_t), intent(in) :: leading
        type(c_ptr) :: occupations_at
        real(c_double), intent(in), optional, target :: occupations(*)
        occupations_at = c_null_ptr
        if (present(occupations)) occupations_at = c_loc(occupations)
        status = psa_c_pairs_set_orbitals(pairs, side, count, orbitals, leading, occupations_at)
    end function

    integer(c_int) function psa_exchange(plan, green, pairs, energy) result(status)
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        type(c_ptr), intent(in) :: pairs
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        status = psa_c_exchange(plan, green, pairs, energy_at)
    end function

    integer(c_int) function psa_exchange_shared(plan, green, pairs, rank, ranks, swap, data, &
            energy, stress) result(status)
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(in) :: rank
        integer(c_int64_t), intent(in) :: ranks
        type(c_funptr), intent(in) :: swap
        type(c_ptr), intent(in) :: data
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        type(c_ptr) :: stress_at
        real(c_double), intent(inout), optional, target :: stress(9)
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        stress_at = c_null_ptr
        if (present(stress)) stress_at = c_loc(stress)
        status = psa_c_exchange_shared(plan, green, pairs, rank, ranks, swap, data, energy_at, &
                stress_at)
    end function

    integer(c_int) function psa_pairs_get_report(pairs, error, share, text) result(status)
        type(c_ptr), intent(in) :: pairs
        real(c_double), intent(out) :: error
        real(c_double), intent(out) :: share
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_pairs_get_report(pairs, error, share, buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_pairs_get_choice(pairs, text) result(status)
        type(c_ptr), intent(in) :: pairs
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_pairs_get_choice(pairs, buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_pairs_add_kpoint(pairs, side, k, weight, count, orbitals, &
            gradients, leading, occupations) result(status)
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(in) :: side
        real(c_double), intent(in) :: k(3)
        real(c_double), intent(in) :: weight
        integer(c_int64_t), intent(in) :: count
        integer(c_int64_t), intent(in) :: orbitals
        integer(c_int64_t), intent(in) :: gradients
        integer(c_int64_t), intent(in) :: leading
        type(c_ptr) :: occupations_at
        real(c_double), intent(in), optional, target :: occupations(*)
        occupations_at = c_null_ptr
        if (present(occupations)) occupations_at = c_loc(occupations)
        status = psa_c_pairs_add_kpoint(pairs, side, k, weight, count, orbitals, gradients, &
                leading, occupations_at)
    end function

    integer(c_int) function psa_pairs_add_waves(pairs, side, k, weight, waves, miller, count, &
            coefficients, gradients, leading, occupations) result(status)
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(in) :: side
        real(c_double), intent(in) :: k(3)
        real(c_double), intent(in) :: weight
        integer(c_int64_t), intent(in) :: waves
        integer(c_int64_t), intent(in) :: miller(*)
        integer(c_int64_t), intent(in) :: count
        integer(c_int64_t), intent(in) :: coefficients
        integer(c_int64_t), intent(in) :: gradients
        integer(c_int64_t), intent(in) :: leading
        type(c_ptr) :: occupations_at
        real(c_double), intent(in), optional, target :: occupations(*)
        occupations_at = c_null_ptr
        if (present(occupations)) occupations_at = c_loc(occupations)
        status = psa_c_pairs_add_waves(pairs, side, k, weight, waves, miller, count, coefficients, &
                gradients, leading, occupations_at)
    end function

    integer(c_int) function psa_pairs_add_slice(pairs, side, label, k, weight, waves, miller, &
            count, coefficients, gradients, leading, occupations) result(status)
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(in) :: side
        integer(c_int64_t), intent(in) :: label
        real(c_double), intent(in) :: k(3)
        real(c_double), intent(in) :: weight
        integer(c_int64_t), intent(in) :: waves
        integer(c_int64_t), intent(in) :: miller(*)
        integer(c_int64_t), intent(in) :: count
        integer(c_int64_t), intent(in) :: coefficients
        integer(c_int64_t), intent(in) :: gradients
        integer(c_int64_t), intent(in) :: leading
        type(c_ptr) :: occupations_at
        real(c_double), intent(in), optional, target :: occupations(*)
        occupations_at = c_null_ptr
        if (present(occupations)) occupations_at = c_loc(occupations)
        status = psa_c_pairs_add_slice(pairs, side, label, k, weight, waves, miller, count, &
                coefficients, gradients, leading, occupations_at)
    end function

    integer(c_int) function psa_pairs_set_symmetry(pairs, count, rotations, translations, &
            has_time_reversal, leeway, reversals) result(status)
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(in) :: count
        integer(c_int64_t), intent(in) :: rotations(*)
        real(c_double), intent(in) :: translations(*)
        integer(c_int64_t), intent(in) :: has_time_reversal
        real(c_double), intent(in) :: leeway
        type(c_ptr) :: reversals_at
        integer(c_int64_t), intent(in), optional, target :: reversals(*)
        reversals_at = c_null_ptr
        if (present(reversals)) reversals_at = c_loc(reversals)
        status = psa_c_pairs_set_symmetry(pairs, count, rotations, translations, &
                has_time_reversal, leeway, reversals_at)
    end function

    integer(c_int) function psa_pairs_get_savings(pairs, solved, all, text) result(status)
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(out) :: solved
        integer(c_int64_t), intent(out) :: all
        character(*), intent(out) :: text
        character(len(text) + 1, c_char) :: buffer
        buffer = c_null_char
        status = psa_c_pairs_get_savings(pairs, solved, all, buffer, len(buffer, c_int64_t))
        text = buffer(:scan(buffer, c_null_char) - 1)
    end function

    integer(c_int) function psa_pairs_set_atoms(pairs, count, species, positions, cell) &
            result(status)
        type(c_ptr), intent(in) :: pairs
        integer(c_int64_t), intent(in) :: count
        integer(c_int64_t), intent(in) :: species(*)
        real(c_double), intent(in) :: positions(*)
        type(c_ptr) :: cell_at
        real(c_double), intent(in), optional, target :: cell(9)
        cell_at = c_null_ptr
        if (present(cell)) cell_at = c_loc(cell)
        status = psa_c_pairs_set_atoms(pairs, count, species, positions, cell_at)
    end function

    integer(c_int) function psa_communicator_get_int(communicator, name, value) result(status)
        type(c_ptr), intent(in) :: communicator
        character(*), intent(in) :: name
        integer(c_int64_t), intent(out) :: value
        status = psa_c_communicator_get_int(communicator, c_text(name), value)
    end function

    integer(c_int) function psa_communicator_agree(communicator, own) result(status)
        type(c_ptr), intent(in) :: communicator
        integer(c_int), intent(in) :: own
        status = psa_c_communicator_agree(communicator, int(own, c_int64_t))
    end function

    integer(c_int) function psa_communicator_exchange(communicator, plan, green, pairs, spins, &
            energy) result(status)
        type(c_ptr), intent(in) :: communicator
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        type(c_ptr), intent(in) :: pairs
        type(c_ptr) :: spins_at
        integer(c_int64_t), intent(in), optional, target :: spins(*)
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        spins_at = c_null_ptr
        if (present(spins)) spins_at = c_loc(spins)
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        status = psa_c_communicator_exchange(communicator, plan, green, pairs, spins_at, &
                energy_at)
    end function

    integer(c_int) function psa_communicator_plan_create(communicator, context, n, periodic, &
            planes, plan, options) result(status)
        type(c_ptr), intent(in) :: communicator
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: n(3)
        integer(c_int64_t), intent(in) :: periodic(3)
        integer(c_int64_t), intent(in) :: planes
        type(c_ptr), intent(in), optional :: options
        type(c_ptr), intent(out) :: plan
        status = psa_c_communicator_plan_create(communicator, context, n, periodic, planes, &
                or_null(options), plan)
    end function

    integer(c_int) function psa_communicator_solve(communicator, plan, green, rho, potential, &
            energy) result(status)
        type(c_ptr), intent(in) :: communicator
        type(c_ptr), intent(in) :: plan
        type(c_ptr), intent(in) :: green
        integer(c_int64_t), intent(in) :: rho
        integer(c_int64_t), intent(in) :: potential
        type(c_ptr) :: energy_at
        real(c_double), intent(out), optional, target :: energy
        energy_at = c_null_ptr
        if (present(energy)) energy_at = c_loc(energy)
        status = psa_c_communicator_solve(communicator, plan, green, rho, potential, energy_at)
    end function

    ! Without `potentials`, they take the place of the densities.
    integer(c_int) function psa_solve_batch(plan, green, count, densities, potentials, energies) &
            result(status)
        type(c_ptr), intent(in) :: plan, green
        integer(c_int64_t), intent(in) :: count
        real(c_double), intent(inout), target :: densities(*)
        real(c_double), intent(inout), optional, target :: potentials(*), energies(*)
        type(c_ptr) :: potentials_at, energies_at
        potentials_at = c_loc(densities)
        energies_at = c_null_ptr
        if (present(potentials)) potentials_at = c_loc(potentials)
        if (present(energies)) energies_at = c_loc(energies)
        status = psa_c_solve_batch(plan, green, count, c_loc(densities), potentials_at, energies_at)
    end function

    integer(c_int) function psa_memory_upload_complex(context, to, from, bytes) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: to, bytes
        complex(c_double_complex), intent(in), target :: from(*)
        status = psa_memory_upload_async(context, to, c_loc(from), bytes)
        if (status == PSA_OK) status = psa_context_synchronize(context)
    end function

    integer(c_int) function psa_memory_download_complex(context, to, from, bytes) result(status)
        type(c_ptr), intent(in) :: context
        integer(c_int64_t), intent(in) :: from, bytes
        complex(c_double_complex), intent(inout), target :: to(*)
        status = psa_memory_download_async(context, c_loc(to), from, bytes)
        if (status == PSA_OK) status = psa_context_synchronize(context)
    end function

    integer(c_int64_t) function address_of_real_0(array) result(address)
        real(c_double), intent(in), target :: array
        address = transfer(c_loc(array), address)
    end function

    integer(c_int64_t) function address_of_real_1(array) result(address)
        real(c_double), intent(in), target :: array(:)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1)), address)
    end function

    integer(c_int64_t) function address_of_real_2(array) result(address)
        real(c_double), intent(in), target :: array(:, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1)), address)
    end function

    integer(c_int64_t) function address_of_real_3(array) result(address)
        real(c_double), intent(in), target :: array(:, :, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1, 1)), address)
    end function

    integer(c_int64_t) function address_of_real_4(array) result(address)
        real(c_double), intent(in), target :: array(:, :, :, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1, 1, 1)), address)
    end function

    integer(c_int64_t) function address_of_real_5(array) result(address)
        real(c_double), intent(in), target :: array(:, :, :, :, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1, 1, 1, 1)), address)
    end function

    integer(c_int64_t) function address_of_complex_0(array) result(address)
        complex(c_double_complex), intent(in), target :: array
        address = transfer(c_loc(array), address)
    end function

    integer(c_int64_t) function address_of_complex_1(array) result(address)
        complex(c_double_complex), intent(in), target :: array(:)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1)), address)
    end function

    integer(c_int64_t) function address_of_complex_2(array) result(address)
        complex(c_double_complex), intent(in), target :: array(:, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1)), address)
    end function

    integer(c_int64_t) function address_of_complex_3(array) result(address)
        complex(c_double_complex), intent(in), target :: array(:, :, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1, 1)), address)
    end function

    integer(c_int64_t) function address_of_complex_4(array) result(address)
        complex(c_double_complex), intent(in), target :: array(:, :, :, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1, 1, 1)), address)
    end function

    integer(c_int64_t) function address_of_complex_5(array) result(address)
        complex(c_double_complex), intent(in), target :: array(:, :, :, :, :)
        address = 0
        if (size(array, kind=c_int64_t) == 0) return
        address = not_contiguous
        if (is_contiguous(array)) address = transfer(c_loc(array(1, 1, 1, 1, 1)), address)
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
