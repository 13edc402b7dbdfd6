! DrHook's Fortran interface, served by probe. Compile this file with the program, and link with -lprobe_c.
module yomhook
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_null_char
    implicit none (type, external)
    private
    public :: lhook, jphook, dr_hook, dr_hook_calltree

    ! The kind of a handle.
    integer, parameter :: jphook = c_double
    ! True until the first call finds that DR_HOOK is off.
    logical :: lhook = .true.

    ! dr_hook(name, 0 or 1, handle [, file] [, size]). The arguments have DrHook's names, for calls by keyword.
    interface dr_hook
        module procedure plain, in_single_precision, with_file, with_size, with_file_and_size
    end interface dr_hook

    interface
        function probe_drhook(name, option, handle, file, amount, name_length, file_length) result(on) bind(c)
            import :: c_char, c_double, c_int
            implicit none (type, external)
            character(kind=c_char), intent(in) :: name(*), file(*)
            integer(c_int), value, intent(in) :: option, amount, name_length, file_length
            real(c_double), intent(inout) :: handle
            integer(c_int) :: on
        end function probe_drhook

        subroutine dr_hook_calltree() bind(c, name="drhook_calltree")
            implicit none (type, external)
        end subroutine dr_hook_calltree
    end interface

contains

    recursive subroutine with_file_and_size(cdname, kswitch, pkey, cdfile, ksizeinfo)
        character(len=*), intent(in) :: cdname, cdfile
        integer(c_int), intent(in) :: kswitch, ksizeinfo
        real(jphook), intent(inout) :: pkey
        integer(c_int) :: on, name_length, file_length

        name_length = len(cdname, c_int)
        file_length = len(cdfile, c_int)
        ! To C, a length of zero means a text that ends in a zero byte.
        if (name_length == 0) then
            on = probe_drhook(c_null_char, kswitch, pkey, c_null_char, ksizeinfo, name_length, 0_c_int)
        else if (file_length == 0) then
            on = probe_drhook(cdname, kswitch, pkey, c_null_char, ksizeinfo, name_length, file_length)
        else
            on = probe_drhook(cdname, kswitch, pkey, cdfile, ksizeinfo, name_length, file_length)
        end if
        if (on == 0) lhook = .false.
    end subroutine with_file_and_size

    recursive subroutine plain(cdname, kswitch, pkey)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch
        real(jphook), intent(inout) :: pkey

        call with_file_and_size(cdname, kswitch, pkey, "", 0_c_int)
    end subroutine plain

    ! A handle is a whole number that single precision holds exactly.
    recursive subroutine in_single_precision(cdname, kswitch, pkey)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch
        real(c_float), intent(inout) :: pkey
        real(jphook) :: handle

        handle = 0
        if (kswitch == 1) handle = real(pkey, jphook)
        call plain(cdname, kswitch, handle)
        pkey = real(handle, c_float)
    end subroutine in_single_precision

    recursive subroutine with_file(cdname, kswitch, pkey, cdfile)
        character(len=*), intent(in) :: cdname, cdfile
        integer(c_int), intent(in) :: kswitch
        real(jphook), intent(inout) :: pkey

        call with_file_and_size(cdname, kswitch, pkey, cdfile, 0_c_int)
    end subroutine with_file

    recursive subroutine with_size(cdname, kswitch, pkey, ksizeinfo)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch, ksizeinfo
        real(jphook), intent(inout) :: pkey

        call with_file_and_size(cdname, kswitch, pkey, "", ksizeinfo)
    end subroutine with_size
end module yomhook

! Optional: reads the variables and installs the handlers and traps now, instead of at the first region.
subroutine dr_hook_init()
    use, intrinsic :: iso_c_binding, only: c_int, c_null_ptr, c_ptr
    use yomhook, only: lhook
    implicit none (type, external)
    interface
        subroutine drhook_init(argument_count, arguments) bind(c)
            import :: c_int, c_ptr
            implicit none (type, external)
            integer(c_int), value, intent(in) :: argument_count
            type(c_ptr), value, intent(in) :: arguments
        end subroutine drhook_init

        function drhook_active() result(on) bind(c)
            import :: c_int
            implicit none (type, external)
            integer(c_int) :: on
        end function drhook_active
    end interface

    call drhook_init(0_c_int, c_null_ptr)
    if (drhook_active() == 0) lhook = .false.
end subroutine dr_hook_init

! Optional: writes the profile now, as well as at exit.
subroutine dr_hook_end()
    implicit none (type, external)
    interface
        subroutine probe_drhook_end() bind(c)
            implicit none (type, external)
        end subroutine probe_drhook_end
    end interface

    call probe_drhook_end()
end subroutine dr_hook_end
