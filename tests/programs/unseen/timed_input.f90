! Hangs. Rank 0 meets the timer's barrier before its broadcast; the others meet it after.
program timed_input
  use mpi_f08
  implicit none
  integer :: rank, ierr, settings(5) = 0

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  print '(a,i0,a)', 'rank ', rank, ': ready'
  flush (6)
  if (rank == 0) then
    settings = 7
    call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Bcast(settings, 5, MPI_INTEGER, 0, MPI_COMM_WORLD)
  else
    call MPI_Bcast(settings, 5, MPI_INTEGER, 0, MPI_COMM_WORLD)
    call MPI_Barrier(MPI_COMM_WORLD)
  end if
  call MPI_Finalize(ierr)
end program
