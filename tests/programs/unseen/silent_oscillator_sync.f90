! Coupled oscillators with a tiny step: nearly all the time goes on one Allreduce, with no output.
! No mistake: the job is healthy and stops after six minutes.
program silent_oscillator_sync
  use mpi
  use iso_fortran_env, only: output_unit
  implicit none
  integer :: rank, nprocs, ierr
  double precision :: phase, start, mine(3), total(3)
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, nprocs, ierr)
  phase = 0.7d0*rank
  write (output_unit, '(a,i0,a)') 'rank ', rank, ': ready'
  flush (output_unit)
  start = MPI_Wtime()
  do
    mine(1) = cos(phase)
    mine(2) = sin(phase)
    mine(3) = merge(1.0d0, 0.0d0, MPI_Wtime() - start > 360.0d0)
    call MPI_Allreduce(mine, total, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr)
    if (total(3) > 0.5d0) exit
    phase = phase + 1.0d-4*(1 + rank + (total(2)*mine(1) - total(1)*mine(2))/nprocs)
  end do
  call MPI_Finalize(ierr)
end program silent_oscillator_sync
