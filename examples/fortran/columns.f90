! Relaxes columns of air on OpenMP threads, and knows only DrHook. Run it with DR_HOOK=1 DR_HOOK_OPT=prof.
module physics
    use, intrinsic :: iso_fortran_env, only: real64
    use yomhook, only: lhook, jphook, dr_hook
    implicit none (type, external)
    private
    public :: step

contains

    subroutine diffuse(column)
        real(real64), intent(inout) :: column(:)
        real(jphook) :: handle
        integer :: level

        if (lhook) call dr_hook("PHYSICS:DIFFUSE", 0, handle)
        do level = 2, size(column) - 1
            column(level) = (column(level - 1) + 2 * column(level) + column(level + 1)) / 4
        end do
        if (lhook) call dr_hook("PHYSICS:DIFFUSE", 1, handle, size(column))
    end subroutine diffuse

    subroutine radiate(column)
        real(real64), intent(inout) :: column(:)
        real(jphook) :: handle

        if (lhook) call dr_hook("PHYSICS:RADIATE", 0, handle, "columns.f90")
        column = column - exp(-300 / column) / 100
        if (lhook) call dr_hook("PHYSICS:RADIATE", 1, handle, "columns.f90")
    end subroutine radiate

    subroutine step(air)
        real(real64), intent(inout) :: air(:, :)
        real(jphook) :: handle
        integer :: column

        if (lhook) call dr_hook("PHYSICS:STEP", 0, handle)
        !$omp parallel do schedule(static)
        do column = 1, size(air, 2)
            call diffuse(air(:, column))
            call radiate(air(:, column))
        end do
        if (lhook) call dr_hook("PHYSICS:STEP", 1, handle)
    end subroutine step
end module physics

program columns
    use, intrinsic :: iso_fortran_env, only: real64
    use physics, only: step
    use yomhook, only: lhook, jphook, dr_hook
    implicit none (type, external)
    real(real64), allocatable :: air(:, :)
    real(jphook) :: handle
    integer :: hour

    if (lhook) call dr_hook("COLUMNS", 0, handle)
    allocate (air(2000, 100), source=280.0_real64)
    air(1, :) = 300
    do hour = 1, 12
        call step(air)
    end do
    print "(a, f0.4, a)", "the mean is ", sum(air) / size(air), " K"
    if (lhook) call dr_hook("COLUMNS", 1, handle)
end program columns
