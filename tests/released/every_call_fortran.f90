! The twin of every_call.c, which says why it must not change.
module released_callbacks
    use, intrinsic :: iso_c_binding
    implicit none
contains
    subroutine called_back(status, data) bind(c)
        integer(c_int64_t), value :: status
        type(c_ptr), value :: data
        integer(c_int64_t), pointer :: calls
        call c_f_pointer(data, calls)
        calls = calls + 1 + status
    end subroutine

    integer(c_int64_t) function progress(done, total, data) bind(c)
        integer(c_int64_t), value :: done, total
        type(c_ptr), value :: data
        integer(c_int64_t), pointer :: calls
        call c_f_pointer(data, calls)
        calls = 100*done + total
        progress = 0
    end function
end module

program every_call
    use, intrinsic :: iso_c_binding
    use, intrinsic :: ieee_exceptions
    use psolveraccel
    use released_callbacks
    implicit none

    integer, parameter :: dp = c_double, ip = psa_int
    integer(ip), parameter :: n(3) = [6, 5, 4], periodic(3) = 1, points = 120, bytes = 8*points
    real(dp), parameter :: spacing(3) = [0.3_dp, 0.4_dp, 0.5_dp]
    real(dp), target :: host(9*points), landed(1), tensor(9), values(80), potentials(2*points)
    integer(ip), target, volatile :: calls = 0
    integer(ip) :: number, other, padded(3), a, b, c, i
    real(dp) :: x
    character(100) :: text
    type(c_ptr) :: context, options, plan, green, pinned, event, part, of_part, skew, copy, pairs

    if (ieee_support_halting(ieee_invalid)) call ieee_set_halting_mode(ieee_usual, .true.)
    call ok(psa_interface_check(1_ip))
    call ok(psa_version(text))
    call show(real(psa_error_report(PSA_ERROR_CANCELLED, 'xyz'), dp))
    call ok(psa_error_message(text))
    call show(real(iachar(text(3:3)), dp))
    call ok(psa_options_create(options))
    call ok(psa_options_set_int(options, 'workspace_limit', 5*2_ip**32))
    call ok(psa_options_set_real(options, 'screening', 0.25_dp))
    call ok(psa_options_set_text(options, 'g0', 'neutral'))
    call ok(psa_options_parse(options, 'profile=1,threads=2'))
    call ok(psa_device_count('cpu', number, options))
    call show(real(number, dp))
    call ok(psa_context_create('cpu', context, options))
    call ok(psa_context_get_int(context, 'host_addresses', number))
    call ok(psa_context_get_text(context, 'backend', text))
    call show(real(number + iachar(text(2:2)), dp))
    call ok(psa_plan_estimate(context, n, periodic, padded, number))
    call show(real(padded(2), dp))
    call ok(psa_plan_create(context, n, periodic, plan, options))
    call ok(psa_plan_get_int(plan, 'workspace_limit', number))
    call show(real(number, dp))
    call ok(psa_plan_get_text(plan, 'route', text))
    call ok(psa_green_create(plan, spacing, green, options))

    host = [(sin(0.37_dp*real(i, dp)*real(i, dp)), i=0, 9*points - 1)]
    call ok(psa_memory_allocate(context, 9*bytes, 'grids', a))
    b = a + 3*bytes
    c = b + 3*bytes
    call ok(psa_memory_upload(context, a, host, 9*bytes))
    call ok(psa_memory_allocate_pinned(context, 16_ip, 'pinned', pinned))
    call ok(psa_memory_free_pinned(context, pinned))
    call ok(psa_memory_usage(context, 'pinned', number, other))
    call show(real(100*number + other, dp))
    call ok(psa_memory_label(context, 1000_ip, text))
    call ok(psa_memory_set(context, c, 63_ip, 8_ip))
    call show_at(c)
    call ok(psa_memory_upload_async(context, c, c_loc(host(6)), 16_ip))
    call ok(psa_memory_copy(context, c + 16, c + 8, 8_ip))
    call ok(psa_memory_download_async(context, c_loc(landed), c + 16, 8_ip))
    call ok(psa_event_create(context, event))
    call ok(psa_event_wait(event))
    call ok(psa_event_query(event, number))
    call ok(psa_event_destroy(event))
    call ok(psa_context_callback(context, c_funloc(called_back), c_loc(calls)))
    call ok(psa_context_synchronize(context))
    call ok(psa_context_query(context, other))
    call show(landed(1) + real(number + 10*other + 100*calls, dp))
    call ok(psa_memory_copy_box(context, [2_ip, 3_ip, 4_ip], c, [3_ip, 4_ip], a, n))
    call show_at(c + 8*16)

    call ok(psa_stage_pre(context, points, 0.7_dp, a, b, c))
    call ok(psa_stage_pad(plan, c))
    call ok(psa_stage_convolve(plan, green))
    call ok(psa_stage_unpad(plan, c + bytes))
    call ok(psa_stage_post(context, points, 0.9_dp, c + bytes, a, c))
    call ok(psa_stage_combine(context, points, 1.1_dp, c, 1.3_dp, b, c))
    call ok(psa_stage_reduce(context, points, c, a, c + bytes))
    call ok(psa_stage_accumulate(context, 1.7_dp, c + bytes, c))
    call show_at(c)
    call ok(psa_plan_create_part(context, n, periodic, 4_ip, 0_ip, 1_ip, part))
    call ok(psa_green_create(part, spacing, of_part, options))
    call ok(psa_stage_rows_forward(part, a, c))
    call ok(psa_stage_columns(part, of_part, c))
    call ok(psa_stage_rows_inverse(part, of_part, c, a, c + 2*bytes, x))
    call show(x)
    call ok(psa_plan_destroy(part))

    call ok(psa_solve(plan, green, psa_address_of(host), c, x))
    call show(x)
    call ok(psa_green_create_cell(plan, [2.0_dp, 0.1_dp, 0.0_dp, 0.3_dp, 2.1_dp, 0.0_dp, 0.2_dp, 0.4_dp, 2.2_dp], skew))
    call ok(psa_green_update(skew, options=options))
    call ok(psa_green_download(skew, values, 80_ip))
    call ok(psa_green_create_from_array(plan, values, 80_ip, 0.6_dp, copy))
    call ok(psa_solve_complex(plan, copy, a, c, x))
    call show(x)
    call ok(psa_green_destroy(copy))
    call ok(psa_solve_batch(plan, skew, 2_ip, host, potentials, tensor))
    call show(tensor(2) + potentials(points + 1))
    call ok(psa_field(plan, skew, a, c))
    call show_at(c + bytes)
    call ok(psa_stress(plan, skew, a, tensor))
    call show(tensor(6))
    call ok(psa_memory_set(context, c, 64_ip, bytes))
    call ok(psa_solve_solvent(plan, green, a, c, c, c + bytes, energy=x, iterations=number, residuals=tensor))
    call show(x)
    call ok(psa_plan_release(plan))

    call ok(psa_pairs_create(pairs))
    call ok(psa_pairs_set_orbitals(pairs, PSA_LEFT, 2_ip, a, points + 1, [0.5_dp, 0.75_dp]))
    call ok(psa_pairs_set_orbitals(pairs, PSA_RIGHT, 3_ip, b, 0_ip))
    call ok(psa_memory_set(context, c, 0_ip, 3*bytes))
    call ok(psa_pairs_set_gradients(pairs, PSA_LEFT, c, points + 2))
    call ok(psa_pairs_set_scale(pairs, 0.2_dp))
    call ok(psa_pairs_set_complex(pairs, 0_ip))
    call ok(psa_pairs_set_host(pairs, 1_ip, 3*2_ip**32))
    call ok(psa_pairs_set_progress(pairs, c_funloc(progress), c_loc(calls)))
    call ok(psa_pairs_set_device_energy(pairs, c + bytes))
    call ok(psa_pairs_screen(pairs, plan, green, 1e9_dp, number, x))
    call show(real(number, dp))
    call ok(psa_pairs_set_list(pairs, 2_ip, [0_ip, 1_ip], [2_ip, 1_ip]))
    call ok(psa_profile_reset(context))
    call ok(psa_exchange(plan, green, pairs, x))
    call show(x + real(calls, dp))
    call show_at(c + bytes)
    call show_at(c + bytes + 16)
    call ok(psa_profile_get(context, 0_ip, text, number, x, other))
    call show(merge(1.0_dp, 0.0_dp, number > 0 .and. other > 0 .and. x > 0))
    call ok(psa_exchange_stress(plan, green, pairs, tensor))
    call show(tensor(2))
    call ok(psa_pairs_destroy(pairs))

    call show(real(psa_solve(plan, green, psa_address_of(host(::2)), c), dp))
    call show(real(psa_memory_allocate(context, -8_ip, '', b), dp))
    call show(real(psa_plan_keep_tuning(c_null_ptr), dp))
    call ok(psa_memory_free(context, a))
    call ok(psa_options_destroy(options))
    call ok(psa_context_destroy(context))

contains

    subroutine ok(status)
        integer(c_int), intent(in) :: status
        if (status == PSA_OK) return
        if (psa_error_message(text) == PSA_OK) print '(a)', trim(text)
        error stop
    end subroutine

    subroutine show(value)
        real(dp), intent(in) :: value
        print '(es23.15)', value
    end subroutine

    subroutine show_at(address)
        integer(ip), intent(in) :: address
        call ok(psa_memory_download(context, landed, address, 8_ip))
        call show(landed(1))
    end subroutine
end program
