! The two collective calls, and a parent that is handed over.
program joined
    use mpi_f08, only: mpi_finalize, mpi_init
    use probe, only: probe_adopt, probe_enter, probe_exit, probe_mpi_finish, probe_mpi_init, probe_parent, &
                     probe_parent_t, probe_region, probe_register, probe_token
    implicit none (type, external)
    type(probe_region) :: outer, work
    type(probe_parent_t) :: parent
    integer(probe_token) :: token

    call mpi_init()
    call probe_mpi_init()
    call probe_register(outer, "outer")
    call probe_register(work, "work")
    token = probe_enter(outer)
    parent = probe_parent()
    call probe_exit(token)
    token = probe_adopt(parent)
    call probe_exit(probe_enter(work))
    call probe_exit(token)
    call probe_mpi_finish()
    call mpi_finalize()
end program joined
