! Elements are integrated inside the critical section that guards the sum. Repair: outside it.
! build: gfortran -fopenmp
! expect: LockContention; lock; integrate|assemble
module elements
  implicit none
  integer, parameter :: STEPS = 190, n = 1000, points = 1000
contains
  real(8) function integrate(e, time) ! <lock>
    integer, intent(in) :: e
    real(8), intent(in) :: time
    integer :: q
    integrate = 0
    do q = 1, points
      integrate = integrate + sin(time + (e + dble(q) / points) / n)**2 / points
    end do
  end function ! </lock>

  subroutine assemble(load, time)
    real(8), intent(inout) :: load(n + 1)
    real(8), intent(in) :: time
    real(8) :: force
    integer :: e
    !$omp parallel do private(force) schedule(dynamic, 4)
    do e = 1, n
#ifdef REPAIRED
      force = integrate(e, time)
#endif
      !$omp critical (global_load) ! <lock>
#ifndef REPAIRED
      force = integrate(e, time)
#endif
      load(e:e + 1) = load(e:e + 1) + force / 2
      !$omp end critical (global_load) ! </lock>
    end do
  end subroutine
end module

program beam
  use elements
  implicit none
  real(8) :: load(n + 1) = 0
  integer :: step
  do step = 1, STEPS
    call assemble(load, 0.01d0 * step)
  end do
  print *, 'result', sum(load)
end program
