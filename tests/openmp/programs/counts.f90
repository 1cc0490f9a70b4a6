! The constructs of counts.c.
module counted
  use omp_lib
  use report
  implicit none
  integer :: done = 0
contains
  subroutine count()
    !$omp atomic
    done = done + 1
  end subroutine

  subroutine regions()
    integer :: pass
    do pass = 1, 1000
      !$omp parallel num_threads(2) ! <plain>
      call count()
      !$omp end parallel
    end do
  end subroutine

  subroutine nested()
    integer :: pass
    double precision :: start
    call omp_set_max_active_levels(2)
    do pass = 1, 10
      start = now()
      !$omp parallel num_threads(2) ! <outer>
      !$omp parallel num_threads(2) ! <inner>
      call nap(0.02d0)
      !$omp end parallel
      !$omp end parallel
      call tell('outer', now() - start)
    end do
  end subroutine

  subroutine tasks()
    integer :: i
    !$omp parallel num_threads(2) ! <tasks>
    !$omp single
    do i = 1, 500
      !$omp task
      call count()
      !$omp end task
    end do
    !$omp taskwait
    !$omp taskloop num_tasks(8)
    do i = 1, 64
      call count()
    end do
    !$omp end single
    !$omp end parallel
  end subroutine

  subroutine loops()
    integer :: i
    !$omp parallel do num_threads(2) schedule(dynamic, 7) ! <dynamic>
    do i = 1, 1000
      call count()
    end do
    !$omp parallel num_threads(2) ! <guided>
    call count()
    !$omp do schedule(guided, 3)
    do i = 1, 1000
      call count()
    end do
    !$omp end parallel
  end subroutine
end module

program counts
  use counted
  call regions()
  call nested()
  call tasks()
  call loops()
  call tell('done', dble(done))
end program
