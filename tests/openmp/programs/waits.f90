! The waits of waits.c.
module planted
  use omp_lib
  use report
  implicit none
  integer, parameter :: passes = 4
  double precision, parameter :: delay = 0.1d0
  integer :: turn
contains
  subroutine pass_turn()
    !$omp atomic seq_cst
    turn = turn + 1
  end subroutine

  subroutine await_turn(wanted)
    integer, intent(in) :: wanted
    integer :: seen
    do
      !$omp atomic read seq_cst
      seen = turn
      if (seen >= wanted) exit
      call nap(0.0005d0)
    end do
  end subroutine

  ! The thread that is late comes `seconds` after the other has passed turn `wanted`.
  subroutine arrive(late, wanted, seconds)
    integer, intent(in) :: late, wanted
    double precision, intent(in) :: seconds
    if (omp_get_thread_num() == late) then
      call await_turn(wanted)
      call nap(seconds)
    else
      call pass_turn()
    end if
  end subroutine

  subroutine uneven(late)
    integer, intent(in) :: late
    integer :: pass
    double precision :: arrived(0:1), start, finish
    character(11) :: name
    name = merge('late_worker', 'late_opener', late == 1)
    do pass = 1, passes
      turn = 0
      start = now()
      if (late == 1) then
        !$omp parallel num_threads(2) ! <late worker>
        call arrive(1, 1, delay)
        arrived(omp_get_thread_num()) = now()
        !$omp end parallel
      else
        !$omp parallel num_threads(2) ! <late opener>
        call arrive(0, 1, delay)
        arrived(omp_get_thread_num()) = now()
        !$omp end parallel
      end if
      finish = now()
      call tell(name, 2 * finish - sum(arrived))
      call tell(name // '_elapsed', finish - start)
      call nap(delay / 2)
    end do
  end subroutine

  subroutine at_barrier()
    integer :: pass
    double precision :: waited(0:1), start
    waited = 0
    turn = 0
    !$omp parallel num_threads(2) private(start)
    do pass = 1, passes
      call arrive(1, pass, delay)
      start = now()
      !$omp barrier ! <barrier>
      waited(omp_get_thread_num()) = waited(omp_get_thread_num()) + now() - start
    end do
    !$omp end parallel
    call tell('barrier', sum(waited))
  end subroutine

  subroutine at_lock()
    integer(omp_lock_kind) :: lock
    double precision :: start
    call omp_init_lock(lock)
    turn = 0
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) then
      call omp_set_lock(lock)
      call pass_turn()
      call arrive(1, 2, passes * delay)
      call omp_unset_lock(lock)
    else
      call await_turn(1)
      call pass_turn()
      start = now()
      call omp_set_lock(lock) ! <lock>
      call tell('lock', now() - start)
      call omp_unset_lock(lock)
    end if
    !$omp end parallel
  end subroutine

  subroutine at_critical()
    double precision :: start
    turn = 0
    !$omp parallel num_threads(2) private(start)
    if (omp_get_thread_num() == 0) then
      call await_turn(1)
      call pass_turn()
    end if
    start = now()
    !$omp critical ! <critical>
    call tell('critical', now() - start)
    if (omp_get_thread_num() == 1) then
      call pass_turn()
      call arrive(1, 2, passes * delay)
    end if
    !$omp end critical
    !$omp end parallel
  end subroutine

  subroutine at_taskwait()
    double precision :: start, ran, waited
    turn = 0
    !$omp parallel num_threads(2) private(start) ! <with task>
    if (omp_get_thread_num() == 0) then
      !$omp task private(start)
      start = now()
      call pass_turn()
      call arrive(1, 2, passes * delay)
      ran = now() - start
      !$omp end task
      call await_turn(1)
      call pass_turn()
      start = now()
      !$omp taskwait ! <taskwait>
      waited = now() - start
    end if
    !$omp barrier
    call pass_turn()
    !$omp end parallel
    call tell('task', ran)
    call tell('taskwait', waited)
  end subroutine
end module

program waits
  use planted
  call uneven(1)
  call uneven(0)
  call at_barrier()
  call at_lock()
  call at_critical()
  call at_taskwait()
end program
