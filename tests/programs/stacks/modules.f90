! A main program, an external procedure and a module's procedure.
module halo
    use iso_c_binding
    interface
        integer(c_int) function c_pause() bind(c, name="pause")
            import
        end function
        integer(c_int) function prctl(option, value) bind(c)
            import
            integer(c_int), value :: option
            integer(c_long), value :: value
        end function
    end interface
contains
    subroutine exchange(status)
        integer :: status
        status = c_pause() + status
    end subroutine
end module

subroutine relax(status)
    use halo
    integer :: status
    call exchange(status)
    print *, status
end subroutine

program heat
    use halo
    integer :: status
    status = prctl(int(z'59616d61'), -1_c_long) ! PR_SET_PTRACER_ANY
    print '(a)', 'ready'
    flush(6)
    call relax(status)
    print *, status
end program
