! What the tutorials do with a status. The library itself never prints or stops.
module checks
    use psolveraccel
    implicit none

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        character(1000) :: message
        if (status == PSA_OK) return
        if (psa_error_message(message) == PSA_OK) print '(a)', trim(message)
        error stop
    end subroutine
end module
