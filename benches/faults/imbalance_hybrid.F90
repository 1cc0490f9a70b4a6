! Every rank updates its share of the sea, and rank 0 all of the ice as well. Repair: share the ice.
! build: mpifort -fopenmp
! launch: OMP_NUM_THREADS=1 mpirun -n 2
! expect: LoadImbalance; reduce; grow_ice, Rank 0
module ocean
  implicit none
  integer, parameter :: STEPS = 340, cells = 400000, floes = 200000
  real(8) :: sea(cells) = 0, ice(floes) = 0
contains
  subroutine mix_sea(first, last)
    integer, intent(in) :: first, last
    integer :: i
    !$omp parallel do
    do i = first, last
      sea(i) = 0.9d0 * sea(i) + 0.1d0 * cos(sea(i) + 1d-5 * i)
    end do
  end subroutine

  subroutine grow_ice(first, last) ! <reduce>
    integer, intent(in) :: first, last
    integer :: i
    !$omp parallel do
    do i = first, last
      ice(i) = ice(i) + 0.01d0 / (1 + ice(i))**1.3d0 - 1d-3 * log(2 + ice(i))
    end do
  end subroutine ! </reduce>
end module

program arctic
  use mpi
  use ocean
  implicit none
  integer :: rank, ranks, error, step, first, last, low, high
  real(8) :: mine, heat
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  first = rank * cells / ranks + 1; last = (rank + 1) * cells / ranks
#ifdef REPAIRED
  low = rank * floes / ranks + 1; high = (rank + 1) * floes / ranks
#else
  low = 1; high = merge(floes, 0, rank == 0)
#endif
  do step = 1, STEPS
    call mix_sea(first, last)
    call grow_ice(low, high)
    mine = sum(sea(first:last)) - sum(ice(low:high))
    call MPI_Allreduce(mine, heat, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error) ! <reduce/>
  end do
  if (rank == 0) print *, 'result', heat
  call MPI_Finalize(error)
end program
