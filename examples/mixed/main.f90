! A Fortran main program over the Rust static library, which holds the one runtime:
!
!     cargo build --release
!     gfortran ../../probe-c/fortran/probe.f90 main.f90 target/release/libmixed.a -o mixed
!     DR_HOOK=1 PROBE_REPORT=tree ./mixed
program mixed
    use, intrinsic :: iso_c_binding, only: c_double
    use probe, only: probe_enter, probe_exit, probe_region, probe_register, probe_token
    implicit none (type, external)
    type(probe_region) :: whole
    integer(probe_token) :: token
    real(c_double) :: pi
    interface
        function refine() result(area) bind(c)
            import :: c_double
            implicit none (type, external)
            real(c_double) :: area
        end function refine
    end interface

    call probe_register(whole, "MAIN")
    token = probe_enter(whole)
    pi = refine()
    print "(a, f8.6)", "pi is ", pi
    call probe_exit(token)
end program mixed
