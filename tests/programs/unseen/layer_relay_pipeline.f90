! Radiative transfer through stacked layers: each rank works for 75 s, then passes the beam on.
! No mistake: the job is healthy, with one rank busy at a time.
program layer_relay_pipeline
  use mpi_f08
  use iso_fortran_env, only: output_unit, int64
  implicit none
  integer :: rank, nprocs, k
  integer(int64) :: start, now, rate
  double precision :: beam(512)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, nprocs)
  beam = 1.0d0
  call MPI_Barrier(MPI_COMM_WORLD)
  write (output_unit, '(a,i0,a)') 'rank ', rank, ': ready'
  flush (output_unit)
  if (rank < nprocs - 1) then
    call MPI_Recv(beam, 512, MPI_DOUBLE_PRECISION, rank + 1, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end if
  call system_clock(start, rate)
  do
    do k = 1, 2000
      beam = 0.9d0*beam + 0.1d0*exp(-beam)
    end do
    call system_clock(now)
    if (now - start >= 75*rate) exit
  end do
  if (rank > 0) call MPI_Send(beam, 512, MPI_DOUBLE_PRECISION, rank - 1, 9, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Finalize()
end program layer_relay_pipeline
