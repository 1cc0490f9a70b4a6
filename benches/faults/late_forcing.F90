! The last rank works out the tide for both, and sends rank 0 its half. Repair: each does its own.
! build: mpifort
! launch: mpirun -n 2
! expect: LateSender; message; tidal_forcing, Rank 1
module estuary
  implicit none
  integer, parameter :: STEPS = 560, n = 400
contains
  subroutine tidal_forcing(tide, part, step) ! <message>
    real(8), intent(out) :: tide(n)
    integer, intent(in) :: part, step
    integer :: i, wave
    tide = 0
    do i = 1, n
      do wave = 1, 400
        tide(i) = tide(i) + sin(1d-2 * step + 1d-5 * wave * (i + part * n)) / wave
      end do
    end do
  end subroutine ! </message>

  subroutine flow(level, tide)
    real(8), intent(inout) :: level(n)
    real(8), intent(in) :: tide(n)
    integer :: substep
    do substep = 1, 200
      level = level + 1d-3 * atan(tide - level)
    end do
  end subroutine
end module

program tides
  use mpi
  use estuary
  implicit none
  real(8) :: level(n) = 0, tide(n), volume
  integer :: rank, error, step, request
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, STEPS
#ifdef REPAIRED
    call tidal_forcing(tide, rank, step)
#else
    if (rank == 0) then
      call MPI_Irecv(tide, n, MPI_REAL8, 1, 0, MPI_COMM_WORLD, request, error) ! <message>
      call MPI_Wait(request, MPI_STATUS_IGNORE, error) ! </message>
    else
      call tidal_forcing(tide, 0, step)
      call MPI_Send(tide, n, MPI_REAL8, 0, 0, MPI_COMM_WORLD, error) ! <message/>
      call tidal_forcing(tide, 1, step)
    end if
#endif
    call flow(level, tide)
  end do
  call MPI_Reduce(sum(level), volume, 1, MPI_REAL8, MPI_SUM, 0, MPI_COMM_WORLD, error)
  if (rank == 0) print *, 'result', volume
  call MPI_Finalize(error)
end program
