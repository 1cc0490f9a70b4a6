! One long region with two loops and a short `single`. Only the second loop is uneven: the sun
! shines on the last columns. Repair: a cyclic schedule.
! build: gfortran -fopenmp
! expect: LoadImbalance; loop; shortwave, Thread 1
module physics
  implicit none
  integer, parameter :: STEPS = 130, columns = 2000, levels = 64
contains
  subroutine dynamics(t)
    real(8), intent(inout) :: t(levels)
    integer :: pass, k
    do pass = 1, 3
      do k = 2, levels
        t(k) = t(k) + 0.01d0 * tanh(t(k - 1) - t(k))
      end do
    end do
  end subroutine

  subroutine shortwave(t) ! <loop>
    real(8), intent(inout) :: t(levels)
    integer :: band, k
    do band = 1, 40
      do k = 1, levels
        t(k) = t(k) + 1d-4 * exp(-band * k / t(k))
      end do
    end do
  end subroutine ! </loop>
end module

program atmosphere
  use physics
  implicit none
  real(8) :: t(levels, columns), surface
  integer :: step, i
  t = spread([(220d0 + i, i = 1, levels)], 2, columns)
  surface = 0
  !$omp parallel private(step)
  do step = 1, STEPS
    !$omp do
    do i = 1, columns
      call dynamics(t(:, i))
    end do
#ifdef REPAIRED
    !$omp do schedule(static, 10)
#else
    !$omp do ! <loop>
#endif
    do i = 1, columns
      if (i > columns / 2) call shortwave(t(:, i))
    end do
    !$omp end do ! </loop>
    !$omp single
    surface = surface + sum(t(levels, :)) / columns
    !$omp end single
  end do
  !$omp end parallel
  print *, 'result', surface / STEPS
end program
