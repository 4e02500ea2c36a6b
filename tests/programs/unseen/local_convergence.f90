! Hangs. Each rank tests its own residual instead of the global one, so rank 2 leaves the solver early.
program local_convergence
  use mpi
  implicit none
  double precision :: residual, worst
  integer :: rank, iteration, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  residual = merge(1d-3, 1d0, rank == 2)
  do iteration = 1, 100
    residual = residual/2
    call MPI_Allreduce(residual, worst, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, ierr)
    if (mod(iteration, 10) == 0) then
      print '(a,i0,a,i0)', 'rank ', rank, ': iteration ', iteration
      flush (6)
    end if
    if (residual < 1d-6) exit
  end do
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
