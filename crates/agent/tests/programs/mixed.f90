! OpenMP and annotations from Fortran.
program mixed
  use omp_lib
  use paradyn
  implicit none
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nested
  character(len=20) :: padded = "solve"
  integer :: i, total, values(100)

  call omp_init_lock(lock)
  call omp_init_nest_lock(nested)
  total = 0
  call paradyn_phase_start("only")
  call paradyn_region_begin(padded)
  !$omp parallel num_threads(2)
  !$omp do schedule(dynamic, 10)
  do i = 1, 100
    call omp_set_lock(lock)
    total = total + i
    call omp_unset_lock(lock)
    call omp_set_nest_lock(nested)
    if (omp_test_nest_lock(nested) /= 2) error stop
    call omp_unset_nest_lock(nested)
    call omp_unset_nest_lock(nested)
  end do
  !$omp single
  do i = 1, 100
    !$omp task firstprivate(i) shared(values)
    values(i) = i
    !$omp end task
  end do
  !$omp end single
  !$omp end parallel
  call paradyn_region_end("solve")
  if (total /= 5050 .or. sum(values) /= 5050) error stop
end program mixed
