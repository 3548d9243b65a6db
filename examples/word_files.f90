! Reads the examples' files: words and numbers between blanks, with comments after a #.
module word_files
    use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
    use, intrinsic :: iso_fortran_env, only: error_unit
    use, intrinsic :: ieee_arithmetic, only: ieee_is_finite
    implicit none
    private
    public :: dp, ip, reader, whole_file, expect, one_of, numbers, integers, complain, quit

    integer, parameter :: dp = c_double, ip = c_int64_t

    type :: reader
        character(:), allocatable :: path, text
        integer(ip) :: at = 1, line = 1
    end type

contains

    subroutine quit(message)
        character(*), intent(in) :: message
        character(4096) :: program
        call get_command_argument(0, program)
        write (error_unit, '(3a)') trim(program(index(program, '/', back=.true.) + 1:)), ': ', trim(message)
        flush (error_unit)
        stop 1
    end subroutine

    subroutine complain(file, problem)
        type(reader), intent(in) :: file
        character(*), intent(in) :: problem
        character(20) :: line
        write (line, '(i0)') file%line
        call quit(file%path//', line '//trim(line)//': '//problem)
    end subroutine

    ! Byte by byte, since a pipe has no size.
    function whole_file(path) result(file)
        character(*), intent(in) :: path
        type(reader) :: file
        character(256) :: problem
        integer :: unit, status
        integer(ip) :: length
        open (newunit=unit, file=path, access='stream', action='read', status='old', &
              iostat=status, iomsg=problem)
        file%path = path
        file%text = repeat(' ', 4096)
        length = 0
        do while (status == 0)
            length = length + 1
            if (length > len(file%text, ip)) file%text = file%text//repeat(' ', length)
            read (unit, iostat=status, iomsg=problem) file%text(length:length)
        end do
        if (status > 0) call quit('cannot read '//path//': '//problem)
        close (unit)
        file%text = file%text(:length - 1)
        if (index(file%text, achar(0)) > 0) call quit(path//' is not ASCII or UTF-8 text')
        if (index(file%text, char(239)//char(187)//char(191)) == 1) file%at = 4 ! a byte order mark
    end function

    ! Empty at the end of the file.
    function next_word(file) result(word)
        type(reader), intent(inout) :: file
        character(:), allocatable :: word
        character :: c
        logical :: in_comment
        word = ''
        in_comment = .false.
        do while (file%at <= len(file%text, ip))
            c = file%text(file%at:file%at)
            if (len(word) > 0 .and. (c <= ' ' .or. c == '#')) exit
            if (c == achar(10)) file%line = file%line + 1
            in_comment = (in_comment .or. c == '#') .and. c /= achar(10) .and. c /= achar(13)
            if (c > ' ' .and. .not. in_comment) word = word//c
            file%at = file%at + 1
        end do
    end function

    ! Which of the keywords comes next, in any letter case.
    integer function one_of(file, keywords)
        type(reader), intent(inout) :: file
        character(*), intent(in) :: keywords(:)
        character(:), allocatable :: word, lowered, wanted
        integer :: i
        word = next_word(file)
        lowered = word
        do i = 1, len(word)
            if (word(i:i) >= 'A' .and. word(i:i) <= 'Z') lowered(i:i) = achar(iachar(word(i:i)) + 32)
        end do
        wanted = ''
        do one_of = 1, size(keywords)
            if (lowered == keywords(one_of)) return
            wanted = wanted//repeat(' or ', min(one_of - 1, 1))//"'"//trim(keywords(one_of))//"'"
        end do
        if (keywords(1) == '') call complain(file, "'"//word//"' comes after the last orbital")
        if (word == '') call complain(file, 'the file ends before '//wanted)
        call complain(file, 'expected '//wanted//", found '"//word//"'")
    end function

    subroutine expect(file, keyword)
        type(reader), intent(inout) :: file
        character(*), intent(in) :: keyword
        if (one_of(file, [keyword]) > 0) return
    end subroutine

    function numbers(file, count, what)
        type(reader), intent(inout) :: file
        integer, intent(in) :: count
        character(*), intent(in) :: what
        real(dp) :: numbers(count)
        character(:), allocatable :: word
        integer :: i, status
        do i = 1, count
            word = next_word(file)
            if (word == '') call complain(file, 'the file ends before '//what)
            status = verify(word, '0123456789+-.eEdD')
            if (status == 0) read (word, *, iostat=status) numbers(i)
            if (status == 0) status = merge(0, 1, ieee_is_finite(numbers(i)))
            if (status /= 0) call complain(file, 'expected '//what//", found '"//word//"'")
        end do
    end function

    function integers(file, count, what, least, most)
        type(reader), intent(inout) :: file
        integer, intent(in) :: count, least, most
        character(*), intent(in) :: what
        integer(ip) :: integers(count)
        real(dp) :: values(count)
        character(40) :: range
        values = numbers(file, count, what)
        write (range, '(i0,a,i0)') least, ' to ', most
        if (any(values < least .or. values > most .or. abs(values - anint(values)) > 0)) &
            call complain(file, what//' must be a whole number from '//trim(range))
        integers = nint(values, ip)
    end function
end module
