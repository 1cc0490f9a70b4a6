! Work arrays are freed after each step, so glibc trims the heap and then grows it again.
! Repair: allocate them once.
! build: gfortran
! expect: ExcessivePageFaults; scratch; stresses
module hydro
  implicit none
  integer, parameter :: STEPS = 1800, n = 60000
contains
  subroutine stresses(density, force) ! <scratch>
    real(8), intent(in) :: density(n)
    real(8), intent(out) :: force(n)
    real(8), allocatable, dimension(:) :: pressure, sound, strain, viscosity
#ifdef REPAIRED
    save pressure, sound, strain, viscosity
#endif
    if (.not. allocated(pressure)) allocate (pressure(n), sound(n), strain(n), viscosity(n))
    pressure = density * density
    sound = sqrt(2 * pressure / density)
    strain(1) = 0
    strain(2:) = density(2:) - density(:n - 1)
    viscosity = sound * abs(strain)
    force = pressure + viscosity
  end subroutine ! </scratch>

  subroutine compress(density, force)
    real(8), intent(inout) :: density(n)
    real(8), intent(in) :: force(n)
    density = density + 1d-3 * sin(1 - force)
  end subroutine
end module

program shock
  use hydro
  implicit none
  real(8) :: density(n), force(n)
  integer :: i, step
  density = [(1 + 0.3d0 * sin(1d-3 * i), i = 1, n)]
  do step = 1, STEPS
    call stresses(density, force)
    call compress(density, force)
  end do
  print *, 'result', sum(density)
end program
