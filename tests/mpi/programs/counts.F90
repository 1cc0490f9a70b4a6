! As counts.c, through the binding that BINDING chooses.
program counts
#if BINDING == 2008
  use mpi_f08
  implicit none
  type(MPI_Request) :: r(2)
  type(MPI_Status) :: status
  type(MPI_Comm) :: copy
  type(MPI_File) :: file
#else
#if BINDING == 90
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: r(2), status(MPI_STATUS_SIZE), copy, file
#endif
  integer :: rank, next, previous, e, i, sizes(3) = [1, 2, 3], places(3) = [0, 10, 20]
  double precision, asynchronous :: a(100) = 1, b(100)
  character(len=16) :: name

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  next = mod(rank + 1, 3)
  previous = mod(rank + 2, 3)
  write (name, '(a, i0)') 'expected.', rank
  open (10, file=name)
  call expect('Init', 1, 0, 0, 0)

  do i = 1, 10
    call MPI_Irecv(b, 100, MPI_DOUBLE_PRECISION, previous, 0, MPI_COMM_WORLD, r(1), e)
    call MPI_Isend(a, i, MPI_DOUBLE_PRECISION, next, 0, MPI_COMM_WORLD, r(2), e)
    call MPI_Waitall(2, r, MPI_STATUSES_IGNORE, e)
  end do
  call MPI_Waitall(0, r, MPI_STATUSES_IGNORE, e)
  call expect('Irecv', 10, 0, 0, 440)
  call expect('Isend', 10, 10, 440, 0)
  call expect('Waitall', 11, 0, 0, 0)

  call MPI_Send(a, 2, MPI_DOUBLE_PRECISION, next, 1, MPI_COMM_WORLD, e)
  call MPI_Recv(b, 100, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  call expect('Send', 1, 1, 16, 0)
  call expect('Recv', 1, 0, 0, 16)
  call MPI_Sendrecv(a, 3, MPI_DOUBLE_PRECISION, next, 2, b, 100, MPI_DOUBLE_PRECISION, previous, 2, &
                    MPI_COMM_WORLD, status, e)
  call MPI_Get_count(status, MPI_DOUBLE_PRECISION, i, e)
  if (i /= 3 .or. e /= MPI_SUCCESS) error stop 'the status is wrong'
  call expect('Sendrecv', 1, 1, 24, 24)

  call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
  call MPI_Comm_set_name(copy, 'solver', e)
  call MPI_Allreduce(MPI_IN_PLACE, a, 4, MPI_DOUBLE_PRECISION, MPI_SUM, copy, e) ! <sum>
  if (a(4) /= 3) error stop 'the sum is wrong'
  call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, b, sizes, places, MPI_DOUBLE_PRECISION, copy, e)
  call MPI_Comm_free(copy, e)
  call expect('Comm_dup', 1, 0, 0, 0)
  call expect('Comm_set_name', 1, 0, 0, 0)
  call expect('Allreduce', 1, 1, 32, 32)
  call expect('Allgatherv', 1, 1, 8 * (rank + 1), 48)
  call expect('Comm_free', 1, 0, 0, 0)

  call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, e)
  call MPI_File_close(file, e)
  if (e /= MPI_SUCCESS) error stop 'the file did not open'
  call expect('File_open', 1, 0, 0, 0)
  call expect('File_close', 1, 0, 0, 0)

  call MPI_Finalize(e)
  call expect('Finalize', 1, 0, 0, 0)
contains
  subroutine expect(function, calls, messages, sent, received)
    character(len=*) :: function
    integer :: calls, messages, sent, received
    write (10, '(2a, 4(1x, i0))') 'MPI_', function, calls, messages, sent, received
  end subroutine
end program
