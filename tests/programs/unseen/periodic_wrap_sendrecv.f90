! Periodic 1-D transport that shifts one ghost value to the right with Sendrecv.
! Mistake: rank 0 wraps to (last - 1) instead of last, so it receives from the wrong neighbour.
program periodic_wrap_sendrecv
  use mpi_f08
  use iso_fortran_env, only: output_unit
  implicit none
  integer :: rank, nprocs, last, left, right, step
  double precision :: u(100), ghost, peak
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, nprocs)
  last = nprocs - 1
  left = rank - 1
  right = rank + 1
  if (left < 0) left = last - 1
  if (right > last) right = 0
  u = dble(rank)
  call MPI_Barrier(MPI_COMM_WORLD)
  write (output_unit, '(a,i0,a)') 'rank ', rank, ': ready'
  flush (output_unit)
  do step = 1, 20
    call MPI_Sendrecv(u(100), 1, MPI_DOUBLE_PRECISION, right, 4, ghost, 1, &
                      MPI_DOUBLE_PRECISION, left, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    u = 0.5d0*(u + eoshift(u, -1, ghost))
    peak = maxval(u)
    call MPI_Allreduce(MPI_IN_PLACE, peak, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
  end do
  call MPI_Finalize()
end program periodic_wrap_sendrecv
