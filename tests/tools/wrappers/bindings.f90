! The same work through each of MPI's three bindings for Fortran. The argument says which of them starts MPI.
module by_header
    implicit none(type, external)
    private
    public :: work
contains
    subroutine work(starts)
        logical, intent(in) :: starts
        include "mpif.h"
        external :: mpi_init, mpi_comm_rank, mpi_irecv, mpi_isend, mpi_waitany, mpi_sendrecv, mpi_allreduce
        external :: mpi_file_open, mpi_file_close
        integer :: error, rank, place, turn, handle, requests(2), status(mpi_status_size), got(3), mine(3)

        if (starts) call mpi_init(error)
        call mpi_comm_rank(mpi_comm_world, rank, error)
        mine = rank
        call mpi_irecv(got, 3, mpi_integer, mpi_any_source, 1, mpi_comm_world, requests(1), error)
        call mpi_isend(mine, 2, mpi_integer, mod(rank + 1, 4), 1, mpi_comm_world, requests(2), error)
        do turn = 1, 2
            call mpi_waitany(2, requests, place, mpi_status_ignore, error)
        end do
        call mpi_sendrecv(mine, 3, mpi_integer, 3 - rank, 2, &
                          got, 3, mpi_integer, 3 - rank, 2, mpi_comm_world, status, error)
        call mpi_allreduce(mpi_in_place, got, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
        if (got(1) /= 6 .or. status(mpi_source) /= 3 - rank .or. error /= mpi_success) error stop 1
        call mpi_file_open(mpi_comm_world, "by header", mpi_mode_create + mpi_mode_wronly, mpi_info_null, handle, error)
        call mpi_file_close(handle, error)
    end subroutine work
end module by_header

module by_module
    ! MPICH's module does not declare the calls that take a buffer.
    ! allow(implicit-external-procedures)
    implicit none(type)
    private
    public :: work
contains
    subroutine work(starts)
        ! allow(use-all)
        use mpi
        logical, intent(in) :: starts
        integer :: error, rank, handle, requests(2), got(3), mine(3)

        if (starts) call mpi_init(error)
        call mpi_comm_rank(mpi_comm_world, rank, error)
        mine = rank
        call mpi_irecv(got, 3, mpi_integer, mpi_any_source, 3, mpi_comm_world, requests(1), error)
        call mpi_isend(mine, 2, mpi_integer, mod(rank + 1, 4), 3, mpi_comm_world, requests(2), error)
        call mpi_waitall(2, requests, mpi_statuses_ignore, error)
        call mpi_sendrecv(mine, 3, mpi_integer, 3 - rank, 4, got, 3, mpi_integer, 3 - rank, 4, mpi_comm_world, &
                          mpi_status_ignore, error)
        call mpi_allreduce(mpi_in_place, got, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
        if (got(1) /= 6 .or. error /= mpi_success) error stop 2
        call mpi_file_open(mpi_comm_world, "by module", mpi_mode_create + mpi_mode_wronly, mpi_info_null, handle, error)
        call mpi_file_close(handle, error)
    end subroutine work
end module by_module

module by_types
    ! allow(use-all)
    use mpi_f08
    implicit none(type, external)
    private
    public :: work, finish
contains
    subroutine work(starts)
        logical, intent(in) :: starts
        integer :: rank, place, turn, error
        integer, asynchronous :: got(3), mine(3)
        type(mpi_request) :: requests(2)
        type(mpi_status) :: status
        type(mpi_file) :: handle

        if (starts) call mpi_init()
        call mpi_comm_rank(mpi_comm_world, rank)
        mine = rank
        call mpi_irecv(got, 3, mpi_integer, mpi_any_source, 5, mpi_comm_world, requests(1))
        call mpi_isend(mine, 2, mpi_integer, mod(rank + 1, 4), 5, mpi_comm_world, requests(2))
        do turn = 1, 2
            call mpi_waitany(2, requests, place, mpi_status_ignore)
        end do
        call mpi_sendrecv(mine, 3, mpi_integer, 3 - rank, 6, got, 3, mpi_integer, 3 - rank, 6, mpi_comm_world, status)
        error = -1
        call mpi_allreduce(mpi_in_place, got, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
        if (got(1) /= 6 .or. status%mpi_source /= 3 - rank .or. error /= mpi_success) error stop 3
        call mpi_file_open(mpi_comm_world, "by types", mpi_mode_create + mpi_mode_wronly, mpi_info_null, handle)
        call mpi_file_close(handle)
    end subroutine work

    subroutine finish()
        call mpi_finalize()
    end subroutine finish
end module by_types

program bindings
    use by_header, only: with_header => work
    use by_module, only: with_module => work
    use by_types, only: with_types => work, finish
    implicit none(type, external)
    character(len=8) :: first

    call get_command_argument(1, first)
    if (first == "types") call with_types(.true.)
    if (first == "module") call with_module(.true.)
    call with_header(first == "header")
    if (first /= "module") call with_module(.false.)
    if (first /= "types") call with_types(.false.)
    call finish()
end program bindings
