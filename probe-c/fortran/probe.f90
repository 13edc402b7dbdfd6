! probe for Fortran. Compile this file with the program, and link with -lprobe_c. probe.h describes each procedure.
module probe
    use, intrinsic :: iso_c_binding, only: c_char, c_int, c_int64_t, c_null_char, c_null_ptr, c_ptr
    implicit none (type, external)
    private
    public :: probe_token, probe_region, probe_sum, probe_gauge, probe_timer, probe_histogram
    public :: probe_register, probe_enter, probe_exit
    public :: probe_sum_add, probe_gauge_add, probe_gauge_set, probe_timer_start, probe_timer_stop
    public :: probe_histogram_record, probe_counter_read, probe_counter_attach
    public :: probe_set_level, probe_pause, probe_resume, probe_reset, probe_step, probe_flush, probe_finish
    public :: probe_metadata, probe_print_stack
    public :: probe_parent_t, probe_parent, probe_adopt, probe_mpi_init, probe_mpi_finish

    ! The kind of the integer that stands for an open call or timing.
    integer, parameter :: probe_token = c_int64_t

    ! A handle records nothing until it is registered.
    type :: probe_region
        type(c_ptr), private :: handle = c_null_ptr
    end type probe_region

    type :: probe_sum
        type(c_ptr), private :: handle = c_null_ptr
    end type probe_sum

    type :: probe_gauge
        type(c_ptr), private :: handle = c_null_ptr
    end type probe_gauge

    type :: probe_timer
        type(c_ptr), private :: handle = c_null_ptr
    end type probe_timer

    type :: probe_histogram
        type(c_ptr), private :: handle = c_null_ptr
    end type probe_histogram

    ! A thread's open regions. Until it is set, it stands for none.
    type, bind(c) :: probe_parent_t
        type(c_ptr), private :: regions = c_null_ptr
        integer(c_int64_t), private :: key = 0
    end type probe_parent_t

    ! probe_register(region, name [, level] [, category] [, file] [, line])
    ! probe_register(counter, name [, description] [, level] [, category])
    interface probe_register
        module procedure register_region, register_sum, register_gauge, register_timer, register_histogram
    end interface probe_register

    abstract interface
        subroutine control() bind(c)
            implicit none (type, external)
        end subroutine control

        function registration(name, description, level, category) result(handle) bind(c)
            import :: c_char, c_int, c_ptr
            implicit none (type, external)
            character(kind=c_char), intent(in) :: name(*), description(*), category(*)
            integer(c_int), value, intent(in) :: level
            type(c_ptr) :: handle
        end function registration

        function beginning(handle) result(token) bind(c)
            import :: c_int64_t, c_ptr
            implicit none (type, external)
            type(c_ptr), value, intent(in) :: handle
            integer(c_int64_t) :: token
        end function beginning

        subroutine counting(handle, amount) bind(c)
            import :: c_int64_t, c_ptr
            implicit none (type, external)
            type(c_ptr), value, intent(in) :: handle
            integer(c_int64_t), value, intent(in) :: amount
        end subroutine counting
    end interface

    procedure(control), bind(c, name="probe_pause") :: probe_pause
    procedure(control), bind(c, name="probe_resume") :: probe_resume
    procedure(control), bind(c, name="probe_reset") :: probe_reset
    procedure(control), bind(c, name="probe_step") :: probe_step
    procedure(control), bind(c, name="probe_flush") :: probe_flush
    procedure(control), bind(c, name="probe_finish") :: probe_finish
    procedure(control), bind(c, name="probe_print_stack") :: probe_print_stack
    procedure(control), bind(c, name="probe_mpi_init") :: probe_mpi_init
    procedure(control), bind(c, name="probe_mpi_finish") :: probe_mpi_finish
    procedure(registration), bind(c, name="probe_sum_register") :: c_sum_register
    procedure(registration), bind(c, name="probe_gauge_register") :: c_gauge_register
    procedure(registration), bind(c, name="probe_timer_register") :: c_timer_register
    procedure(registration), bind(c, name="probe_histogram_register") :: c_histogram_register
    procedure(beginning), bind(c, name="probe_enter") :: c_enter
    procedure(beginning), bind(c, name="probe_timer_start") :: c_timer_start
    procedure(counting), bind(c, name="probe_sum_add") :: c_sum_add
    procedure(counting), bind(c, name="probe_gauge_add") :: c_gauge_add
    procedure(counting), bind(c, name="probe_gauge_set") :: c_gauge_set
    procedure(counting), bind(c, name="probe_timer_stop") :: c_timer_stop
    procedure(counting), bind(c, name="probe_histogram_record") :: c_histogram_record

    interface
        function c_region_register(name, level, category, file, line) result(handle) &
            bind(c, name="probe_fortran_region_register")
            import :: c_char, c_int, c_ptr
            implicit none (type, external)
            character(kind=c_char), intent(in) :: name(*), category(*), file(*)
            integer(c_int), value, intent(in) :: level, line
            type(c_ptr) :: handle
        end function c_region_register

        subroutine probe_exit(token) bind(c)
            import :: c_int64_t
            implicit none (type, external)
            integer(c_int64_t), value, intent(in) :: token
        end subroutine probe_exit

        function probe_parent() result(parent) bind(c)
            import :: probe_parent_t
            implicit none (type, external)
            type(probe_parent_t) :: parent
        end function probe_parent

        function probe_adopt(parent) result(token) bind(c)
            import :: c_int64_t, probe_parent_t
            implicit none (type, external)
            type(probe_parent_t), value, intent(in) :: parent
            integer(c_int64_t) :: token
        end function probe_adopt

        subroutine probe_set_level(level) bind(c)
            import :: c_int
            implicit none (type, external)
            integer(c_int), value, intent(in) :: level
        end subroutine probe_set_level

        subroutine c_metadata(key, text) bind(c, name="probe_metadata")
            import :: c_char
            implicit none (type, external)
            character(kind=c_char), intent(in) :: key(*), text(*)
        end subroutine c_metadata

        function c_counter_read(name, amount) result(found) bind(c, name="probe_counter_read")
            import :: c_char, c_int, c_int64_t
            implicit none (type, external)
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), intent(inout) :: amount
            integer(c_int) :: found
        end function c_counter_read

        function c_counter_attach(name, attached) result(found) bind(c, name="probe_counter_attach")
            import :: c_char, c_int
            implicit none (type, external)
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value, intent(in) :: attached
            integer(c_int) :: found
        end function c_counter_attach
    end interface

contains

    ! An array, because gfortran keeps the length of an allocatable text in a static that threads would share.
    pure recursive function c_string(text) result(bytes)
        character(len=*), intent(in), optional :: text
        character(kind=c_char), allocatable :: bytes(:)

        bytes = [c_null_char]
        if (present(text)) bytes = transfer(text // c_null_char, bytes)
    end function c_string

    pure recursive function or_zero(number) result(given)
        integer, intent(in), optional :: number
        integer(c_int) :: given

        given = 0
        if (present(number)) given = int(number, c_int)
    end function or_zero

    recursive subroutine register_region(region, name, level, category, file, line)
        type(probe_region), intent(inout) :: region
        character(len=*), intent(in) :: name
        integer, intent(in), optional :: level, line
        character(len=*), intent(in), optional :: category, file

        region%handle = c_region_register(c_string(name), or_zero(level), c_string(category), c_string(file), &
                                          or_zero(line))
    end subroutine register_region

    recursive subroutine register_sum(counter, name, description, level, category)
        type(probe_sum), intent(inout) :: counter
        character(len=*), intent(in) :: name
        character(len=*), intent(in), optional :: description, category
        integer, intent(in), optional :: level

        counter%handle = c_sum_register(c_string(name), c_string(description), or_zero(level), c_string(category))
    end subroutine register_sum

    recursive subroutine register_gauge(counter, name, description, level, category)
        type(probe_gauge), intent(inout) :: counter
        character(len=*), intent(in) :: name
        character(len=*), intent(in), optional :: description, category
        integer, intent(in), optional :: level

        counter%handle = c_gauge_register(c_string(name), c_string(description), or_zero(level), c_string(category))
    end subroutine register_gauge

    recursive subroutine register_timer(counter, name, description, level, category)
        type(probe_timer), intent(inout) :: counter
        character(len=*), intent(in) :: name
        character(len=*), intent(in), optional :: description, category
        integer, intent(in), optional :: level

        counter%handle = c_timer_register(c_string(name), c_string(description), or_zero(level), c_string(category))
    end subroutine register_timer

    recursive subroutine register_histogram(counter, name, description, level, category)
        type(probe_histogram), intent(inout) :: counter
        character(len=*), intent(in) :: name
        character(len=*), intent(in), optional :: description, category
        integer, intent(in), optional :: level

        counter%handle = c_histogram_register(c_string(name), c_string(description), or_zero(level), c_string(category))
    end subroutine register_histogram

    recursive function probe_enter(region) result(token)
        type(probe_region), intent(in) :: region
        integer(probe_token) :: token

        token = c_enter(region%handle)
    end function probe_enter

    recursive function probe_timer_start(timer) result(token)
        type(probe_timer), intent(in) :: timer
        integer(probe_token) :: token

        token = c_timer_start(timer%handle)
    end function probe_timer_start

    recursive subroutine probe_sum_add(counter, amount)
        type(probe_sum), intent(in) :: counter
        integer(c_int64_t), intent(in) :: amount

        call c_sum_add(counter%handle, amount)
    end subroutine probe_sum_add

    recursive subroutine probe_gauge_add(counter, amount)
        type(probe_gauge), intent(in) :: counter
        integer(c_int64_t), intent(in) :: amount

        call c_gauge_add(counter%handle, amount)
    end subroutine probe_gauge_add

    recursive subroutine probe_gauge_set(counter, amount)
        type(probe_gauge), intent(in) :: counter
        integer(c_int64_t), intent(in) :: amount

        call c_gauge_set(counter%handle, amount)
    end subroutine probe_gauge_set

    recursive subroutine probe_timer_stop(counter, started)
        type(probe_timer), intent(in) :: counter
        integer(probe_token), intent(in) :: started

        call c_timer_stop(counter%handle, started)
    end subroutine probe_timer_stop

    recursive subroutine probe_histogram_record(counter, amount)
        type(probe_histogram), intent(in) :: counter
        integer(c_int64_t), intent(in) :: amount

        call c_histogram_record(counter%handle, amount)
    end subroutine probe_histogram_record

    recursive function probe_counter_read(name, amount) result(found)
        character(len=*), intent(in) :: name
        integer(c_int64_t), intent(out) :: amount
        logical :: found

        amount = 0
        found = c_counter_read(c_string(name), amount) /= 0
    end function probe_counter_read

    recursive function probe_counter_attach(name, attached) result(found)
        character(len=*), intent(in) :: name
        logical, intent(in) :: attached
        logical :: found

        found = c_counter_attach(c_string(name), merge(1_c_int, 0_c_int, attached)) /= 0
    end function probe_counter_attach

    recursive subroutine probe_metadata(key, text)
        character(len=*), intent(in) :: key, text

        call c_metadata(c_string(key), c_string(text))
    end subroutine probe_metadata
end module probe
