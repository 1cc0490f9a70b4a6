"""As counts.c, through mpi4py, which loads MPI late and for itself alone."""

import pickle
from array import array
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
after, before = (world.rank + 1) % 3, (world.rank + 2) % 3
out, into = array("d", [1.0] * 10), array("d", [0.0] * 10)

for _ in range(5):
    requests = [world.Irecv(into, before), world.Isend(out[:4], after)]
    MPI.Request.Waitall(requests)
world.Allreduce(out, into)
assert into[9] == 3
value = {"step": 7}
world.send(value, after)
assert world.recv(source=before) == value
size = len(pickle.dumps(value, MPI.pickle.PROTOCOL))

Path(f"expected.{world.rank}").write_text(f"""\
MPI_Init_thread 1 0 0 0
MPI_Irecv 5 0 0 160
MPI_Isend 5 5 160 0
MPI_Waitall 5 0 0 0
MPI_Allreduce 1 1 80 80
MPI_Send 1 1 {size} 0
MPI_Mprobe 1 0 0 0
MPI_Mrecv 1 0 0 {size}
MPI_Finalize 1 0 0 0
""")
