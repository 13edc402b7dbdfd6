! A return skips probe_exit, in regions that name no file.
program returns
    use probe, only: probe_enter, probe_exit, probe_region, probe_register, probe_token
    implicit none (type, external)
    type(probe_region) :: whole, solving
    integer(probe_token) :: outer

    call probe_register(whole, "whole")
    call probe_register(solving, "solve")
    outer = probe_enter(whole)
    call solve(converged=.true.)
    call probe_exit(outer)

contains

    subroutine solve(converged)
        logical, intent(in) :: converged
        integer(probe_token) :: token

        token = probe_enter(solving)
        if (converged) return
        call probe_exit(token)
    end subroutine solve

end program returns
