"""Sends TCP through the ip_link example. It must run in a network namespace of its own.

The far end is this script again, in a second namespace, so that the kernel has no shorter way.
"""

import os
import random
import runpy
import socket
import subprocess
import sys

NEAR, FAR, PORT = "192.0.2.1", "192.0.2.2", 7000
MESSAGE = random.Random(0).randbytes(50_000)
socket.setdefaulttimeout(30)


def bring_up(interface, address):
    subprocess.run(["ip", "address", "add", f"{address}/30", "dev", interface], check=True)
    subprocess.run(["ip", "link", "set", interface, "up"], check=True)


def far_end():
    print("started", flush=True)
    input()  # radio1 has been moved here.
    bring_up("radio1", FAR)
    with socket.create_connection((NEAR, PORT)) as connection:
        connection.sendall(connection.makefile("rb").read()[::-1])


def near_end(program):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    flowgraph = runpy.run_path(program)["ip_link"]()
    flowgraph.start()
    bring_up("radio0", NEAR)
    command = ["unshare", "--net", sys.executable, __file__]
    with (
        socket.create_server((NEAR, PORT)) as server,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as far,
    ):
        far.stdout.readline()
        subprocess.run(["ip", "link", "set", "radio1", "netns", str(far.pid)], check=True)
        os.write(far.stdin.fileno(), b"\n")
        with server.accept()[0] as connection:
            connection.sendall(MESSAGE)
            connection.shutdown(socket.SHUT_WR)
            assert connection.makefile("rb").read() == MESSAGE[::-1]
    print("delivered", *(getattr(flowgraph, f"receiver_{end}").counters.delivered for end in "01"))
    flowgraph.stop()
    flowgraph.wait()


if sys.argv[1:]:
    near_end(sys.argv[1])
else:
    far_end()
