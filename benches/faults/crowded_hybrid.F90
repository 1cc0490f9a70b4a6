! Each of two ranks starts a thread for every core. Repair: one thread a rank.
! build: mpifort -fopenmp
! launch: mpirun -n 2 --bind-to none
! repaired launch: OMP_NUM_THREADS=1 mpirun -n 2 --bind-to none
! expect: Oversubscription; anywhere; thread, core|CPU|processor
module oscillators
  implicit none
  integer, parameter :: STEPS = 160, n = 200000
  real(8) :: phase(n)
contains
  real(8) function couple(mean)
    real(8), intent(in) :: mean
    real(8) :: total
    integer :: i
    total = 0
    !$omp parallel do reduction(+:total)
    do i = 1, n
      phase(i) = phase(i) + 0.01d0 * sin(mean - phase(i))
      total = total + cos(phase(i))
    end do
    couple = total / n
  end function
end module

program kuramoto
  use mpi
  use oscillators
  implicit none
  integer :: rank, provided, error, i, step
  real(8) :: mine, order = 0
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  phase = [(0.002d0 * mod(i + rank, 1000), i = 1, n)]
  do step = 1, STEPS
    mine = couple(order / 2)
    call MPI_Allreduce(mine, order, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  if (rank == 0) print *, 'result', order
  call MPI_Finalize(error)
end program
