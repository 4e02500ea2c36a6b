! Rank 0 waits in a procedure of its own whose name starts with mpi_; the others in a barrier.
subroutine mpi_setup(rank)
    use BINDING
    integer :: rank, value, error
    if (rank == 0) call MPI_Recv(value, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
end subroutine

program calls
    use BINDING
    integer :: rank, error
    character(64) :: host
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call hostnm(host)
    print '(a, i0, 3a, i0)', 'rank ', rank, ' on ', trim(host), ' pid ', getpid()
    flush(6)
    if (rank < 2) call mpi_setup(rank)
    call MPI_Finalize(error)
end program
