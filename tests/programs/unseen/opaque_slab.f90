! Hangs. No light gets through rank 3's slab, so it sends nothing down the line.
program opaque_slab
  use mpi
  implicit none
  double precision :: light(1) = 1, total(1)
  integer :: rank, ranks, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  print '(a,i0,a)', 'rank ', rank, ': ready'
  flush (6)
  if (rank > 0) call MPI_Recv(light, 1, MPI_DOUBLE_PRECISION, rank - 1, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
  light = light - 0.25d0
  if (rank < ranks - 1 .and. light(1) > 0) call MPI_Send(light, 1, MPI_DOUBLE_PRECISION, rank + 1, 8, MPI_COMM_WORLD, ierr)
  call MPI_Allreduce(light, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
