! Hangs. Rank 3 makes the tag from the receiver's number, and rank 1, in a loop round MPI_Test, from the sender's.
program polled_overset
  implicit none
  include 'mpif.h'
  real :: fringe(50) = 0
  logical :: done = .false.
  integer :: rank, request, ierr, status(MPI_STATUS_SIZE)

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  print '(a,i0,a)', 'rank ', rank, ': ready'
  flush (6)
  if (rank == 3) call MPI_Send(fringe, 50, MPI_REAL, 1, 100 + 1, MPI_COMM_WORLD, ierr)
  if (rank == 1) then
    call MPI_Irecv(fringe, 50, MPI_REAL, 3, 100 + 3, MPI_COMM_WORLD, request, ierr)
    do while (.not. done)
      call MPI_Test(request, done, status, ierr)
    end do
  end if
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
