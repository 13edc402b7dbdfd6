! A module's procedure that is hot, under a region that is not.
module physics
    implicit none (type, external)
    private
    public :: advect
contains
    subroutine advect()
        real :: now
        integer :: turn
        integer, volatile :: cell

        do
            do turn = 1, 100000
                cell = turn
            end do
            call cpu_time(now)
            if (now > 0.2) exit
        end do
    end subroutine advect
end module physics

program model
    use physics, only: advect
    use yomhook, only: dr_hook, jphook
    implicit none (type, external)
    real(jphook) :: handle

    call dr_hook("step", 0, handle)
    call advect()
    call dr_hook("step", 1, handle)
end program model
