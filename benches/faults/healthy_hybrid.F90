! One unbound rank whose two threads share an even N-body loop.
! build: mpifort -fopenmp
! launch: mpirun -n 1 --bind-to none
module gravity
  implicit none
  integer, parameter :: STEPS = 70, n = 2000
  real(8) :: x(3, n), v(3, n) = 0
contains
  subroutine accelerate()
    real(8) :: d(3), pull(3), r2
    integer :: i, j
    !$omp parallel do private(d, pull, r2)
    do i = 1, n
      pull = 0
      do j = 1, n
        d = x(:, j) - x(:, i)
        r2 = sum(d * d) + 0.01d0
        pull = pull + d / (r2 * sqrt(r2))
      end do
      v(:, i) = v(:, i) + 1d-3 * pull / n
    end do
  end subroutine
end module

program cluster
  use mpi
  use gravity
  implicit none
  integer :: provided, error, i, step
  real(8) :: kinetic
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  x = reshape([(sin(dble(i)**2), i = 1, 3 * n)], [3, n])
  do step = 1, STEPS
    call accelerate()
    x = x + 1d-3 * v
    call MPI_Allreduce(sum(v * v) / 2, kinetic, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  print *, 'result', kinetic
  call MPI_Finalize(error)
end program
