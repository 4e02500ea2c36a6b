! Self-consistent field iteration with a summed density change.
! Mistake: the exit test uses the local change, so rank 2 leaves first and calls Finalize.
program scf_local_convergence
  use mpi
  use iso_fortran_env, only: output_unit
  implicit none
  integer :: rank, ierr, iter
  double precision :: change, total, damping

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  change = 1.0d0
  damping = 0.8d0
  if (rank == 2) damping = 0.1d0
  do iter = 1, 200
    change = change*damping
    call MPI_Allreduce(change, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
    if (iter == 6) then
      write (output_unit, '(a,i0,a)') 'rank ', rank, ': ready'
      flush (output_unit)
    end if
    if (change < 5.0d-6) exit
  end do
  call MPI_Finalize(ierr)
end program scf_local_convergence
