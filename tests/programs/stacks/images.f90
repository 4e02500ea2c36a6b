! Image 1 waits for an event that never comes, and the others for it.
program images
    use iso_fortran_env, only: event_type
    type(event_type) :: ready[*]
    if (this_image() == 1) event wait (ready)
    sync all
end program
