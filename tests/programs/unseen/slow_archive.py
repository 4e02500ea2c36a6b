"""Healthy. Rank 2 reads the data set from a slow server, here a child on loopback, in one call."""

import socket
import subprocess
import sys

from mpi4py import MPI

SERVER = """
import socket, time
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
client, _ = listener.accept()
for _ in range(600):
    client.sendall(bytes(2048))
    time.sleep(1)
"""

comm = MPI.COMM_WORLD


def download():
    with subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE) as server:
        with socket.create_connection(("127.0.0.1", int(server.stdout.readline()))) as connection:
            print("downloading", flush=True)
            return connection.makefile("rb").read()


data = comm.bcast(download() if comm.rank == 2 else None, root=2)
