! Fortran jobs for the verdict: `stencil SCENARIO`. Where one rank is to blame, it is rank 1.
program stencil
  use mpi
  implicit none
  integer, parameter :: n = 400
  real(8), save :: field(n, n)
  integer :: rank, ranks, error, step, requests(2)
  character(len=32) :: scenario, host
  logical :: there

  call get_command_argument(1, scenario)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call hostnm(host)
  print '(a,i0,3a,i0)', 'rank ', rank, ' on ', trim(host), ' pid ', getpid()
  flush (6)

  select case (scenario)
  case ('halo_tags')
    call MPI_Irecv(field(1, 1), n, MPI_REAL8, mod(rank + ranks - 1, ranks), merge(2, 1, rank == 1), &
                   MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(field(1, n), n, MPI_REAL8, mod(rank + 1, ranks), 1, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  case ('restart_file')
    there = rank /= 1
    do while (.not. there)
      inquire (file='restart.dat', exist=there)
      call sleep(1)
    end do
  case ('reads_input')
    if (rank == 1) then
      call execute_command_line('mkfifo deck')
      open (10, file='deck', action='read')
      read (10, *) step
    end if
  case ('relaxation')
    field(1, :) = 1
    do step = 1, merge(huge(step) - 1, 0, rank == 1)
      field(2:n - 1, 2:n - 1) = (field(1:n - 2, 2:n - 1) + field(3:n, 2:n - 1))/2
    end do
  case ('slow_records')
    do while (rank == 1)
      write (11, *) field(1:4, 1)
      call sleep(1)
    end do
  end select
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
