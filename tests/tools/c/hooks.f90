! Everything that YOMHOOK exports, as a program written for fiat uses it. Later threads are slower, and start sooner.
program hooks
    use, intrinsic :: iso_c_binding, only: c_int
    use dr_hook_watch_mod, only: dr_hook_check_watch, dr_hook_watch
    use omp_lib, only: omp_get_thread_num
    use yomhook, only: dr_hook, dr_hook_calltree, dr_hook_default8, dr_hook_end, dr_hook_init, dr_hook_util, &
                       jphook, lhook
    implicit none (type, external)
    interface
        subroutine usleep(microseconds) bind(c)
            import :: c_int
            implicit none (type, external)
            integer(c_int), value, intent(in) :: microseconds
        end subroutine usleep
    end interface
    real(jphook) :: whole, own, each(3)
    integer :: thread, lap, watched(2)

    call dr_hook_init()
    call dr_hook_default8("MAIN", 0, whole)
    watched = 0
    call dr_hook_watch("watched", watched, ldprint=.false.)
    call dr_hook_check_watch("here")
    call dr_hook("TEAM", 0, each)
    !$omp parallel num_threads(3) private(thread, lap, own)
    thread = omp_get_thread_num()
    call usleep((2 - thread) * 20000)
    do lap = 0, thread
        call dr_hook(cdname="BLOCK", kswitch=0, pkey=own, cdfile="physics/block.F90")
        call usleep(50000)
        call dr_hook(cdname="BLOCK", kswitch=1, pkey=own, ksizeinfo=10)
    end do
    if (thread == 2) call dr_hook_util(lhook, "LAST", 0, own, "", 0)
    !$omp barrier
    if (thread == 0) call dr_hook_calltree(3)
    !$omp barrier
    if (thread == 2) call dr_hook_util(lhook, "LAST", 1, own, "", 0)
    !$omp end parallel
    call dr_hook("TEAM", 1, each)
    call dr_hook("MAIN", 1, whole)
    call dr_hook_end()
end program hooks
