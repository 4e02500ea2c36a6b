! Two OpenMP threads, of which one has a third of the other's work and spins at the barrier meanwhile.
! Each keeps its CPU time for each part in times.THREAD.
program team
    use iso_c_binding
    use omp_lib
    implicit none
    real(8) :: spent(3), mark
    integer :: file
    character(16) :: name
    !$omp parallel num_threads(2) private(spent, mark, file, name)
    spent = 0
    mark = cpu_seconds()
    write (name, '("times.", i0)') omp_get_thread_num()
    open (newunit=file, file=name, access='direct', form='formatted', recl=100)
    do
        call advect(merge(0.09d0, 0.03d0, omp_get_thread_num() == 0))
        call book(spent(1), mark)
        !$omp barrier
        call book(spent(2), mark)
        call diffuse(0.04d0)
        call book(spent(3), mark)
        write (file, '(3(a, f12.4))', rec=1) 'advect ', spent(1), ' idle ', spent(2), ' diffuse ', spent(3)
        flush (file)
    end do
    !$omp end parallel
contains
    real(8) function cpu_seconds()
        interface
            subroutine clock_gettime(clock, time) bind(c)
                import
                integer(c_int), value :: clock
                integer(c_long) :: time(2)
            end subroutine
        end interface
        integer(c_int), parameter :: thread_clock = 3
        integer(c_long) :: time(2)
        call clock_gettime(thread_clock, time)
        cpu_seconds = time(1) + time(2)/1d9
    end function

    subroutine book(total, since)
        real(8), intent(inout) :: total, since
        total = total + cpu_seconds() - since
        since = cpu_seconds()
    end subroutine

    subroutine advect(seconds)
        real(8), intent(in) :: seconds
        real(8), volatile :: sink
        real(8) :: until
        integer :: i
        until = cpu_seconds() + seconds
        sink = 0
        do while (cpu_seconds() < until)
            do i = 1, 100000
                sink = sink + i
            end do
        end do
    end subroutine

    subroutine diffuse(seconds)
        real(8), intent(in) :: seconds
        real(8), volatile :: sink
        real(8) :: until
        integer :: i
        until = cpu_seconds() + seconds
        sink = 0
        do while (cpu_seconds() < until)
            do i = 1, 100000
                sink = sink - i
            end do
        end do
    end subroutine
end program
