! Lets code that sets DrHook's watch points build. Nothing is watched, and the first attempt is told so.
module dr_hook_watch_mod
    use, intrinsic :: iso_c_binding, only: c_char, c_null_char
    implicit none (type, external)
    private
    public :: dr_hook_watch, dr_hook_check_watch, keynone, keylog, keychar, key_i4, key_i8, key_r4, key_r8

    integer, parameter :: keynone = 0, keylog = 1, keychar = 2, key_i4 = 4, key_i8 = 8, key_r4 = 16, key_r8 = 32

    interface dr_hook_watch
        module procedure watch_one, watch_array
    end interface dr_hook_watch

    interface
        subroutine probe_drhook_watch(name) bind(c)
            import :: c_char
            implicit none (type, external)
            character(kind=c_char), intent(in) :: name(*)
        end subroutine probe_drhook_watch
    end interface

contains

    recursive subroutine watch_one(cdname, ptr, ldabort, ldactive, ldprint, ldtrbk)
        character(len=*), intent(in) :: cdname
        class(*), intent(in) :: ptr
        logical, intent(in), optional :: ldabort, ldactive, ldprint, ldtrbk

        ! The test only keeps compilers from warning of unused arguments.
        if (storage_size(ptr) >= 0 .or. &
            any([present(ldabort), present(ldactive), present(ldprint), present(ldtrbk)])) then
            call probe_drhook_watch(cdname // c_null_char)
        end if
    end subroutine watch_one

    recursive subroutine watch_array(cdname, ptr, ldabort, ldactive, ldprint, ldtrbk)
        character(len=*), intent(in) :: cdname
        class(*), intent(in) :: ptr(:)
        logical, intent(in), optional :: ldabort, ldactive, ldprint, ldtrbk

        call watch_one(cdname, size(ptr), ldabort, ldactive, ldprint, ldtrbk)
    end subroutine watch_array

    recursive subroutine dr_hook_check_watch(cdwhere, ldabort)
        character(len=*), intent(in) :: cdwhere
        logical, intent(in), optional :: ldabort

        call watch_one(cdwhere, 0, ldabort)
    end subroutine dr_hook_check_watch
end module dr_hook_watch_mod
