! Each form of both modules, with padded and empty names.
program modules
    use, intrinsic :: iso_fortran_env, only: int64, real32
    use probe, only: probe_counter_attach, probe_counter_read, probe_enter, probe_exit, probe_finish, probe_gauge, &
                     probe_gauge_add, probe_gauge_set, probe_histogram, probe_histogram_record, probe_metadata, &
                     probe_region, probe_register, probe_set_level, probe_sum, probe_sum_add, probe_timer, &
                     probe_timer_start, probe_timer_stop
    use yomhook, only: dr_hook, jphook
    implicit none (type, external)
    character(len=20) :: name
    type(probe_region) :: coarse, fine, unregistered
    type(probe_sum) :: bytes
    type(probe_gauge) :: depth
    type(probe_timer) :: waiting
    type(probe_histogram) :: sizes
    integer(int64) :: amount
    real(jphook) :: handle
    real(real32) :: single

    call probe_set_level(1)
    name = "coarse"
    call probe_register(coarse, name, level=1, category="task")
    call probe_register(fine, "fine", level=2)
    call probe_exit(probe_enter(coarse))
    call probe_exit(probe_enter(fine))
    call probe_exit(probe_enter(unregistered))

    name = "hooked"
    call dr_hook(name, 0, single)
    call dr_hook(name(1:0), 0, handle)
    call dr_hook(name(1:0), 1, handle)
    call dr_hook(name, 1, single)

    call probe_register(bytes, "bytes", "Bytes sent.")
    call probe_register(depth, "depth")
    call probe_register(waiting, "waiting")
    call probe_register(sizes, "sizes")
    call probe_sum_add(bytes, 42_int64)
    if (.not. probe_counter_attach("bytes", .false.)) error stop "no counter to detach"
    call probe_sum_add(bytes, 1_int64)
    call probe_gauge_set(depth, 5_int64)
    call probe_gauge_add(depth, -2_int64)
    call probe_timer_stop(waiting, probe_timer_start(waiting))
    call probe_histogram_record(sizes, 4096_int64)
    if (probe_counter_read("bytes", amount)) print "(i0)", amount
    call probe_metadata("grid", "8x8")
    call probe_finish()
end program modules
