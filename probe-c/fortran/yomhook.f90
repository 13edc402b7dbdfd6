! DrHook's Fortran interface, served by probe. Compile this file with the program, and link with -lprobe_c.
! Procedures and arguments have fiat's names, so that calls by keyword and libraries built with fiat find them.
module yomhook
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_null_char
    implicit none (type, external)
    private
    public :: lhook, jphook, dr_hook, dr_hook_calltree, dr_hook_init, dr_hook_end, dr_hook_util, dr_hook_util_multi
    public :: dr_hook_default4, dr_hook_default8, dr_hook_file, dr_hook_size, dr_hook_file_size
    public :: dr_hook_multi_default, dr_hook_multi_file, dr_hook_multi_size, dr_hook_multi_file_size

    ! The kind of a handle.
    integer, parameter :: jphook = c_double
    ! True until the first call finds that DR_HOOK is off.
    logical :: lhook = .true.

    ! dr_hook(name, 0 or 1, handle [, file] [, size]). An array of handles stands for so many threads.
    interface dr_hook
        module procedure dr_hook_default4, dr_hook_default8, dr_hook_file, dr_hook_size, dr_hook_file_size
        module procedure dr_hook_multi_default, dr_hook_multi_file, dr_hook_multi_size, dr_hook_multi_file_size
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

        function probe_drhook_init() result(on) bind(c)
            import :: c_int
            implicit none (type, external)
            integer(c_int) :: on
        end function probe_drhook_init

        subroutine probe_drhook_share(threads) bind(c)
            import :: c_int
            implicit none (type, external)
            integer(c_int), value, intent(in) :: threads
        end subroutine probe_drhook_share

        subroutine probe_drhook_calltree(thread) bind(c)
            import :: c_int
            implicit none (type, external)
            integer(c_int), value, intent(in) :: thread
        end subroutine probe_drhook_calltree

        subroutine probe_drhook_end() bind(c)
            implicit none (type, external)
        end subroutine probe_drhook_end
    end interface

contains

    ! Optional: reads the variables and installs the handlers and traps now, instead of at the first region.
    subroutine dr_hook_init()
        if (probe_drhook_init() == 0) lhook = .false.
    end subroutine dr_hook_init

    ! Optional: writes the profile now, as well as at exit.
    subroutine dr_hook_end()
        call probe_drhook_end()
    end subroutine dr_hook_end

    ! Prints the open regions of this thread, or of the one whose number in OpenMP is ktid - 1.
    recursive subroutine dr_hook_calltree(ktid)
        integer(c_int), intent(in), optional :: ktid

        if (present(ktid)) then
            call probe_drhook_calltree(ktid)
        else
            call probe_drhook_calltree(0_c_int)
        end if
    end subroutine dr_hook_calltree

    recursive subroutine hook(name, option, handle, file, amount)
        character(len=*), intent(in) :: name, file
        integer(c_int), intent(in) :: option, amount
        real(jphook), intent(inout) :: handle
        integer(c_int) :: on, name_length, file_length

        name_length = len(name, c_int)
        file_length = len(file, c_int)
        ! To C, a length of zero means a text that ends in a zero byte.
        if (name_length == 0) then
            on = probe_drhook(c_null_char, option, handle, c_null_char, amount, name_length, 0_c_int)
        else if (file_length == 0) then
            on = probe_drhook(name, option, handle, c_null_char, amount, name_length, file_length)
        else
            on = probe_drhook(name, option, handle, file, amount, name_length, file_length)
        end if
        if (on == 0) lhook = .false.
    end subroutine hook

    ! Any other case than 0 and 1 only starts DrHook.
    recursive subroutine dr_hook_util(ldhook, cdname, kcase, pkey, cdfilename, ksizeinfo)
        logical, intent(inout) :: ldhook
        character(len=*), intent(in) :: cdname, cdfilename
        integer(c_int), intent(in) :: kcase, ksizeinfo
        real(jphook), intent(inout) :: pkey

        if (.not. ldhook) return
        if (kcase == 0 .or. kcase == 1) then
            call hook(cdname, kcase, pkey, cdfilename, ksizeinfo)
        else
            call dr_hook_init()
        end if
    end subroutine dr_hook_util

    ! The call is recorded once, on this thread. The others' regions come under it in a parallel section.
    recursive subroutine dr_hook_util_multi(ldhook, cdname, kcase, pkey, kpkey, cdfilename, ksizeinfo)
        logical, intent(inout) :: ldhook
        character(len=*), intent(in) :: cdname, cdfilename
        integer(c_int), intent(in) :: kcase, kpkey, ksizeinfo
        real(jphook), intent(inout) :: pkey(kpkey)

        if (kpkey < 1 .or. .not. ldhook) return
        call dr_hook_util(ldhook, cdname, kcase, pkey(1), cdfilename, ksizeinfo)
        if (kcase == 0) call probe_drhook_share(kpkey)
    end subroutine dr_hook_util_multi

    ! A handle is a whole number that single precision holds exactly.
    recursive subroutine dr_hook_default4(cdname, kswitch, pkey)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch
        real(c_float), intent(inout) :: pkey
        real(jphook) :: handle

        handle = 0
        if (kswitch == 1) handle = real(pkey, jphook)
        call hook(cdname, kswitch, handle, "", 0_c_int)
        pkey = real(handle, c_float)
    end subroutine dr_hook_default4

    recursive subroutine dr_hook_default8(cdname, kswitch, pkey)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch
        real(jphook), intent(inout) :: pkey

        call hook(cdname, kswitch, pkey, "", 0_c_int)
    end subroutine dr_hook_default8

    recursive subroutine dr_hook_file(cdname, kswitch, pkey, cdfile)
        character(len=*), intent(in) :: cdname, cdfile
        integer(c_int), intent(in) :: kswitch
        real(jphook), intent(inout) :: pkey

        call hook(cdname, kswitch, pkey, cdfile, 0_c_int)
    end subroutine dr_hook_file

    recursive subroutine dr_hook_size(cdname, kswitch, pkey, ksizeinfo)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch, ksizeinfo
        real(jphook), intent(inout) :: pkey

        call hook(cdname, kswitch, pkey, "", ksizeinfo)
    end subroutine dr_hook_size

    recursive subroutine dr_hook_file_size(cdname, kswitch, pkey, cdfile, ksizeinfo)
        character(len=*), intent(in) :: cdname, cdfile
        integer(c_int), intent(in) :: kswitch, ksizeinfo
        real(jphook), intent(inout) :: pkey

        call hook(cdname, kswitch, pkey, cdfile, ksizeinfo)
    end subroutine dr_hook_file_size

    recursive subroutine dr_hook_multi_default(cdname, kswitch, pkey)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch
        real(jphook), intent(inout) :: pkey(:)

        call dr_hook_util_multi(lhook, cdname, kswitch, pkey, size(pkey, kind=c_int), "", 0_c_int)
    end subroutine dr_hook_multi_default

    recursive subroutine dr_hook_multi_file(cdname, kswitch, pkey, cdfile)
        character(len=*), intent(in) :: cdname, cdfile
        integer(c_int), intent(in) :: kswitch
        real(jphook), intent(inout) :: pkey(:)

        call dr_hook_util_multi(lhook, cdname, kswitch, pkey, size(pkey, kind=c_int), cdfile, 0_c_int)
    end subroutine dr_hook_multi_file

    recursive subroutine dr_hook_multi_size(cdname, kswitch, pkey, ksizeinfo)
        character(len=*), intent(in) :: cdname
        integer(c_int), intent(in) :: kswitch, ksizeinfo
        real(jphook), intent(inout) :: pkey(:)

        call dr_hook_util_multi(lhook, cdname, kswitch, pkey, size(pkey, kind=c_int), "", ksizeinfo)
    end subroutine dr_hook_multi_size

    recursive subroutine dr_hook_multi_file_size(cdname, kswitch, pkey, cdfile, ksizeinfo)
        character(len=*), intent(in) :: cdname, cdfile
        integer(c_int), intent(in) :: kswitch, ksizeinfo
        real(jphook), intent(inout) :: pkey(:)

        call dr_hook_util_multi(lhook, cdname, kswitch, pkey, size(pkey, kind=c_int), cdfile, ksizeinfo)
    end subroutine dr_hook_multi_file_size
end module yomhook

! Callers that do not take these two from the module find them here.
subroutine dr_hook_init()
    use yomhook, only: init => dr_hook_init
    implicit none (type, external)

    call init()
end subroutine dr_hook_init

subroutine dr_hook_end()
    use yomhook, only: finish => dr_hook_end
    implicit none (type, external)

    call finish()
end subroutine dr_hook_end
