! The midpoint rule over [0, 1], of a function that is written in Rust.
module quadrature
    use, intrinsic :: iso_c_binding, only: c_double, c_int
    use yomhook, only: lhook, jphook, dr_hook
    implicit none (type, external)
    private
    public :: integrate

contains

    function integrate(points) result(area) bind(c)
        integer(c_int), value, intent(in) :: points
        real(c_double) :: area
        real(jphook) :: handle
        integer :: point
        interface
            function height(x) result(y) bind(c)
                import :: c_double
                implicit none (type, external)
                real(c_double), value, intent(in) :: x
                real(c_double) :: y
            end function height
        end interface

        if (lhook) call dr_hook("INTEGRATE", 0, handle)
        area = 0
        do point = 1, points
            area = area + height((point - 0.5_c_double) / points) / points
        end do
        if (lhook) call dr_hook("INTEGRATE", 1, handle)
    end function integrate
end module quadrature
