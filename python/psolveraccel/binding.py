"""The constants of psolveraccel.h, and the arguments of its calls, which all return a status."""

# Made by `make generate`, from tools/generate/templates/binding.py.in.

from ctypes import POINTER, c_char_p, c_double, c_int64, c_void_p

PSA_INTERFACE_VERSION = 3
PSA_OK = 0
PSA_ERROR_ARGUMENT = 1
PSA_ERROR_UNAVAILABLE = 2
PSA_ERROR_MEMORY = 3
PSA_ERROR_UNSUPPORTED = 4
PSA_ERROR_DEVICE = 5
PSA_ERROR_COMPILE = 6
PSA_ERROR_VERSION = 7
PSA_ERROR_NOT_CONVERGED = 8
PSA_ERROR_CANCELLED = 9
PSA_LEFT = 0
PSA_RIGHT = 1

CALLS: "dict[str, list[type]]" = {
    "psa_interface_check": [
        c_int64,  # version
    ],
    "psa_version": [
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_error_message": [
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_error_report": [
        c_int64,  # status
        c_char_p,  # message
    ],
    "psa_options_create": [
        POINTER(c_void_p),  # options
    ],
    "psa_options_destroy": [
        c_void_p,  # options
    ],
    "psa_options_set_int": [
        c_void_p,  # options
        c_char_p,  # name
        c_int64,  # value
    ],
    "psa_options_set_real": [
        c_void_p,  # options
        c_char_p,  # name
        c_double,  # value
    ],
    "psa_options_set_text": [
        c_void_p,  # options
        c_char_p,  # name
        c_char_p,  # value
    ],
    "psa_options_parse": [
        c_void_p,  # options
        c_char_p,  # settings
    ],
    "psa_options_describe": [
        c_int64,  # index
        c_char_p,  # field
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_device_count": [
        c_char_p,  # backend
        c_void_p,  # options
        POINTER(c_int64),  # count
    ],
    "psa_context_create": [
        c_char_p,  # backend
        c_void_p,  # options
        POINTER(c_void_p),  # context
    ],
    "psa_context_destroy": [
        c_void_p,  # context
    ],
    "psa_context_synchronize": [
        c_void_p,  # context
    ],
    "psa_context_get_int": [
        c_void_p,  # context
        c_char_p,  # name
        POINTER(c_int64),  # value
    ],
    "psa_context_get_text": [
        c_void_p,  # context
        c_char_p,  # name
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_context_enter": [
        c_void_p,  # context
    ],
    "psa_context_leave": [
        c_void_p,  # context
    ],
    "psa_context_query": [
        c_void_p,  # context
        POINTER(c_int64),  # is_done
    ],
    "psa_context_callback": [
        c_void_p,  # context
        c_void_p,  # callback
        c_void_p,  # data
    ],
    "psa_event_create": [
        c_void_p,  # context
        POINTER(c_void_p),  # event
    ],
    "psa_event_query": [
        c_void_p,  # event
        POINTER(c_int64),  # is_done
    ],
    "psa_event_wait": [
        c_void_p,  # event
    ],
    "psa_event_destroy": [
        c_void_p,  # event
    ],
    "psa_profile_get": [
        c_void_p,  # context
        c_int64,  # index
        c_char_p,  # text
        c_int64,  # size
        POINTER(c_int64),  # calls
        POINTER(c_double),  # seconds
        POINTER(c_int64),  # peak_bytes
    ],
    "psa_profile_reset": [
        c_void_p,  # context
    ],
    "psa_memory_allocate": [
        c_void_p,  # context
        c_int64,  # bytes
        c_char_p,  # label
        POINTER(c_int64),  # address
    ],
    "psa_memory_free": [
        c_void_p,  # context
        c_int64,  # address
    ],
    "psa_memory_allocate_pinned": [
        c_void_p,  # context
        c_int64,  # bytes
        c_char_p,  # label
        POINTER(c_void_p),  # pointer
    ],
    "psa_memory_free_pinned": [
        c_void_p,  # context
        c_void_p,  # pointer
    ],
    "psa_memory_set": [
        c_void_p,  # context
        c_int64,  # to
        c_int64,  # value
        c_int64,  # bytes
    ],
    "psa_memory_upload": [
        c_void_p,  # context
        c_int64,  # to
        c_void_p,  # from
        c_int64,  # bytes
    ],
    "psa_memory_download": [
        c_void_p,  # context
        c_void_p,  # to
        c_int64,  # from
        c_int64,  # bytes
    ],
    "psa_memory_upload_async": [
        c_void_p,  # context
        c_int64,  # to
        c_void_p,  # from
        c_int64,  # bytes
    ],
    "psa_memory_download_async": [
        c_void_p,  # context
        c_void_p,  # to
        c_int64,  # from
        c_int64,  # bytes
    ],
    "psa_memory_copy": [
        c_void_p,  # context
        c_int64,  # to
        c_int64,  # from
        c_int64,  # bytes
    ],
    "psa_memory_copy_box": [
        c_void_p,  # context
        POINTER(c_int64),  # shape
        c_int64,  # to
        POINTER(c_int64),  # to_lengths
        c_int64,  # from
        POINTER(c_int64),  # from_lengths
    ],
    "psa_memory_check": [
        c_void_p,  # context
        c_char_p,  # name
        c_int64,  # address
        c_int64,  # bytes
    ],
    "psa_memory_usage": [
        c_void_p,  # context
        c_char_p,  # label
        POINTER(c_int64),  # live
        POINTER(c_int64),  # peak
    ],
    "psa_memory_label": [
        c_void_p,  # context
        c_int64,  # index
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_next_fast_length": [
        c_int64,  # n
        POINTER(c_int64),  # length
    ],
    "psa_plan_estimate": [
        c_void_p,  # context
        POINTER(c_int64),  # n
        POINTER(c_int64),  # periodic
        c_void_p,  # options
        POINTER(c_int64),  # padded
        POINTER(c_int64),  # bytes
    ],
    "psa_plan_create": [
        c_void_p,  # context
        POINTER(c_int64),  # n
        POINTER(c_int64),  # periodic
        c_void_p,  # options
        POINTER(c_void_p),  # plan
    ],
    "psa_plan_destroy": [
        c_void_p,  # plan
    ],
    "psa_plan_release": [
        c_void_p,  # plan
    ],
    "psa_plan_keep_tuning": [
        c_void_p,  # plan
    ],
    "psa_plan_get_int": [
        c_void_p,  # plan
        c_char_p,  # name
        POINTER(c_int64),  # value
    ],
    "psa_plan_get_text": [
        c_void_p,  # plan
        c_char_p,  # name
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_green_create": [
        c_void_p,  # plan
        POINTER(c_double),  # spacing
        c_void_p,  # options
        POINTER(c_void_p),  # green
    ],
    "psa_green_create_cell": [
        c_void_p,  # plan
        POINTER(c_double),  # cell
        c_void_p,  # options
        POINTER(c_void_p),  # green
    ],
    "psa_green_create_from_array": [
        c_void_p,  # plan
        POINTER(c_double),  # values
        c_int64,  # count
        c_double,  # volume_element
        POINTER(c_void_p),  # green
    ],
    "psa_green_create_from_spectrum": [
        c_void_p,  # plan
        POINTER(c_double),  # values
        c_int64,  # count
        c_double,  # volume_element
        POINTER(c_void_p),  # green
    ],
    "psa_green_set_spectrum": [
        c_void_p,  # green
        POINTER(c_double),  # values
        c_int64,  # count
    ],
    "psa_green_set_supplier": [
        c_void_p,  # green
        c_void_p,  # supplier
        c_void_p,  # data
    ],
    "psa_green_update": [
        c_void_p,  # green
        POINTER(c_double),  # cell
        c_void_p,  # options
    ],
    "psa_green_download": [
        c_void_p,  # green
        POINTER(c_double),  # values
        c_int64,  # count
    ],
    "psa_green_get_real": [
        c_void_p,  # green
        c_char_p,  # name
        POINTER(c_double),  # value
    ],
    "psa_green_destroy": [
        c_void_p,  # green
    ],
    "psa_stage_pre": [
        c_void_p,  # context
        c_int64,  # count
        c_double,  # c
        c_int64,  # a
        c_int64,  # b
        c_int64,  # rho
    ],
    "psa_stage_pad": [
        c_void_p,  # plan
        c_int64,  # rho
    ],
    "psa_stage_convolve": [
        c_void_p,  # plan
        c_void_p,  # green
    ],
    "psa_stage_unpad": [
        c_void_p,  # plan
        c_int64,  # potential
    ],
    "psa_stage_reduce": [
        c_void_p,  # context
        c_int64,  # count
        c_int64,  # rho
        c_int64,  # potential
        c_int64,  # sum
    ],
    "psa_stage_accumulate": [
        c_void_p,  # context
        c_double,  # weight
        c_int64,  # term
        c_int64,  # total
    ],
    "psa_stage_post": [
        c_void_p,  # context
        c_int64,  # count
        c_double,  # c
        c_int64,  # potential
        c_int64,  # orbital
        c_int64,  # gradient
    ],
    "psa_stage_combine": [
        c_void_p,  # context
        c_int64,  # count
        c_double,  # a
        c_int64,  # x
        c_double,  # b
        c_int64,  # y
        c_int64,  # result
    ],
    "psa_stage_defer": [
        c_void_p,  # context
        c_int64,  # is_on
    ],
    "psa_solve": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # rho
        c_int64,  # potential
        POINTER(c_double),  # energy
    ],
    "psa_solve_complex": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # rho
        c_int64,  # potential
        POINTER(c_double),  # energy
    ],
    "psa_solve_batch": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # count
        POINTER(c_double),  # densities
        POINTER(c_double),  # potentials
        POINTER(c_double),  # energies
    ],
    "psa_field": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # rho
        c_int64,  # field
    ],
    "psa_stress": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # rho
        POINTER(c_double),  # stress
    ],
    "psa_solve_solvent": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # rho
        c_int64,  # epsilon
        c_int64,  # ions
        c_int64,  # potential
        c_void_p,  # options
        POINTER(c_double),  # energy
        POINTER(c_int64),  # iterations
        POINTER(c_double),  # residuals
        c_int64,  # count
    ],
    "psa_plan_create_part": [
        c_void_p,  # context
        POINTER(c_int64),  # n
        POINTER(c_int64),  # periodic
        c_int64,  # planes
        c_int64,  # part
        c_int64,  # parts
        c_void_p,  # options
        POINTER(c_void_p),  # plan
    ],
    "psa_stage_rows_forward": [
        c_void_p,  # plan
        c_int64,  # rho
        c_int64,  # spectrum
    ],
    "psa_stage_columns": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # spectrum
    ],
    "psa_stage_rows_inverse": [
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # spectrum
        c_int64,  # rho
        c_int64,  # potential
        POINTER(c_double),  # energy
    ],
    "psa_pairs_create": [
        POINTER(c_void_p),  # pairs
    ],
    "psa_pairs_destroy": [
        c_void_p,  # pairs
    ],
    "psa_pairs_set_orbitals": [
        c_void_p,  # pairs
        c_int64,  # side
        c_int64,  # count
        c_int64,  # orbitals
        c_int64,  # leading
        POINTER(c_double),  # occupations
    ],
    "psa_pairs_set_gradients": [
        c_void_p,  # pairs
        c_int64,  # side
        c_int64,  # gradients
        c_int64,  # leading
    ],
    "psa_pairs_set_scale": [
        c_void_p,  # pairs
        c_double,  # scale
    ],
    "psa_pairs_set_complex": [
        c_void_p,  # pairs
        c_int64,  # is_complex
    ],
    "psa_pairs_set_spinors": [
        c_void_p,  # pairs
        c_int64,  # has_spinors
    ],
    "psa_pairs_set_list": [
        c_void_p,  # pairs
        c_int64,  # count
        POINTER(c_int64),  # left
        POINTER(c_int64),  # right
    ],
    "psa_pairs_screen": [
        c_void_p,  # pairs
        c_void_p,  # plan
        c_void_p,  # green
        c_double,  # threshold
        POINTER(c_int64),  # skipped
        POINTER(c_double),  # bound
    ],
    "psa_pairs_set_device_energy": [
        c_void_p,  # pairs
        c_int64,  # total
    ],
    "psa_pairs_set_host": [
        c_void_p,  # pairs
        c_int64,  # is_on_host
        c_int64,  # limit
    ],
    "psa_pairs_set_progress": [
        c_void_p,  # pairs
        c_void_p,  # progress
        c_void_p,  # data
    ],
    "psa_exchange": [
        c_void_p,  # plan
        c_void_p,  # green
        c_void_p,  # pairs
        POINTER(c_double),  # energy
    ],
    "psa_exchange_stress": [
        c_void_p,  # plan
        c_void_p,  # green
        c_void_p,  # pairs
        POINTER(c_double),  # stress
    ],
    "psa_pairs_set_stress": [
        c_void_p,  # pairs
        c_int64,  # is_wanted
    ],
    "psa_pairs_get_stress": [
        c_void_p,  # pairs
        POINTER(c_double),  # stress
    ],
    "psa_exchange_shared": [
        c_void_p,  # plan
        c_void_p,  # green
        c_void_p,  # pairs
        c_int64,  # rank
        c_int64,  # ranks
        c_void_p,  # swap
        c_void_p,  # data
        POINTER(c_double),  # energy
        POINTER(c_double),  # stress
    ],
    "psa_pairs_set_tolerance": [
        c_void_p,  # pairs
        c_double,  # tolerance
    ],
    "psa_pairs_set_localised": [
        c_void_p,  # pairs
        c_int64,  # are_localised
    ],
    "psa_pairs_set_warm_start": [
        c_void_p,  # pairs
        c_int64,  # is_on
    ],
    "psa_pairs_get_report": [
        c_void_p,  # pairs
        POINTER(c_double),  # error
        POINTER(c_double),  # share
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_pairs_get_choice": [
        c_void_p,  # pairs
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_pairs_add_kpoint": [
        c_void_p,  # pairs
        c_int64,  # side
        POINTER(c_double),  # k
        c_double,  # weight
        c_int64,  # count
        c_int64,  # orbitals
        c_int64,  # gradients
        c_int64,  # leading
        POINTER(c_double),  # occupations
    ],
    "psa_pairs_add_waves": [
        c_void_p,  # pairs
        c_int64,  # side
        POINTER(c_double),  # k
        c_double,  # weight
        c_int64,  # waves
        POINTER(c_int64),  # miller
        c_int64,  # count
        c_int64,  # coefficients
        c_int64,  # gradients
        c_int64,  # leading
        POINTER(c_double),  # occupations
    ],
    "psa_pairs_add_slice": [
        c_void_p,  # pairs
        c_int64,  # side
        c_int64,  # label
        POINTER(c_double),  # k
        c_double,  # weight
        c_int64,  # waves
        POINTER(c_int64),  # miller
        c_int64,  # count
        c_int64,  # coefficients
        c_int64,  # gradients
        c_int64,  # leading
        POINTER(c_double),  # occupations
    ],
    "psa_pairs_set_symmetry": [
        c_void_p,  # pairs
        c_int64,  # count
        POINTER(c_int64),  # rotations
        POINTER(c_double),  # translations
        c_int64,  # has_time_reversal
        c_double,  # leeway
        POINTER(c_int64),  # reversals
    ],
    "psa_pairs_get_savings": [
        c_void_p,  # pairs
        POINTER(c_int64),  # solved
        POINTER(c_int64),  # all
        c_char_p,  # text
        c_int64,  # size
    ],
    "psa_pairs_set_mesh_only": [
        c_void_p,  # pairs
        c_int64,  # is_mesh_only
    ],
    "psa_waves_to_grids": [
        c_void_p,  # plan
        c_int64,  # waves
        POINTER(c_int64),  # miller
        c_int64,  # is_complex
        c_int64,  # count
        c_double,  # scale
        c_int64,  # coefficients
        c_int64,  # leading
        c_int64,  # grids
    ],
    "psa_waves_from_grids": [
        c_void_p,  # plan
        c_int64,  # waves
        POINTER(c_int64),  # miller
        c_int64,  # is_complex
        c_int64,  # count
        c_double,  # scale
        c_int64,  # grids
        c_int64,  # coefficients
        c_int64,  # leading
    ],
    "psa_pairs_set_species": [
        c_void_p,  # pairs
        c_int64,  # species
        c_int64,  # shells
        POINTER(c_int64),  # shell_degrees
        c_int64,  # shapes
        POINTER(c_int64),  # shape_degrees
        c_int64,  # length
        c_double,  # step
        POINTER(c_double),  # tables
        POINTER(c_double),  # moments
    ],
    "psa_pairs_set_atoms": [
        c_void_p,  # pairs
        c_int64,  # count
        POINTER(c_int64),  # species
        POINTER(c_double),  # positions
        POINTER(c_double),  # cell
    ],
    "psa_pairs_set_projections": [
        c_void_p,  # pairs
        c_int64,  # side
        c_int64,  # length
        c_int64,  # projections
        c_int64,  # gradients
    ],
    "psa_pairs_set_forces": [
        c_void_p,  # pairs
        c_int64,  # is_wanted
    ],
    "psa_pairs_get_forces": [
        c_void_p,  # pairs
        c_int64,  # count
        POINTER(c_double),  # forces
    ],
    "psa_communicator_create": [
        c_int64,  # rank
        c_int64,  # ranks
        c_void_p,  # start
        c_void_p,  # test
        c_void_p,  # data
        POINTER(c_void_p),  # communicator
    ],
    "psa_communicator_destroy": [
        c_void_p,  # communicator
    ],
    "psa_communicator_set_direct": [
        c_void_p,  # communicator
        c_void_p,  # context
    ],
    "psa_communicator_get_int": [
        c_void_p,  # communicator
        c_char_p,  # name
        POINTER(c_int64),  # value
    ],
    "psa_communicator_agree": [
        c_void_p,  # communicator
        c_int64,  # status
    ],
    "psa_communicator_exchange": [
        c_void_p,  # communicator
        c_void_p,  # plan
        c_void_p,  # green
        c_void_p,  # pairs
        POINTER(c_int64),  # spins
        POINTER(c_double),  # energy
    ],
    "psa_communicator_exchange_stress": [
        c_void_p,  # communicator
        c_void_p,  # plan
        c_void_p,  # green
        c_void_p,  # pairs
        POINTER(c_double),  # stress
    ],
    "psa_communicator_plan_create": [
        c_void_p,  # communicator
        c_void_p,  # context
        POINTER(c_int64),  # n
        POINTER(c_int64),  # periodic
        c_int64,  # planes
        c_void_p,  # options
        POINTER(c_void_p),  # plan
    ],
    "psa_communicator_solve": [
        c_void_p,  # communicator
        c_void_p,  # plan
        c_void_p,  # green
        c_int64,  # rho
        c_int64,  # potential
        POINTER(c_double),  # energy
    ],
}
