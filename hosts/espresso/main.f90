! A main program for an installed Quantum ESPRESSO, which has archives but no object for its own.
program psa_espresso
    use command_line_options, only: command_line, input_file_, nimage_
    use environment, only: environment_start
    use mp_global, only: mp_startup
    use read_input, only: read_input_file
    implicit none
    integer :: status
    call mp_startup(start_images=.true., images_only=.true.)
    call environment_start('PWSCF')
    if (nimage_ > 1 .or. index(command_line, '-ipi ') > 0) call errore('libpsolveraccel', &
        'images and i-PI need a pw.x that was made from a build tree', 1)
    call read_input_file('PW', input_file_)
    call run_pwscf(status)
    call laxlib_end()
    call stop_run(status)
    call do_stop(status)
end program
