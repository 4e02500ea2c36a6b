"""served_file.py FOLDER FILE: as root, mounts a file system there in which every name is that file.

After SIGUSR1 it takes requests and answers none, which is the worst stall: not even KILL ends a wait for it.
After SIGHUP it holds back only reads, but for that of the file's end. SIGUSR2 ends either.
"""

import ctypes
import os
import signal
import struct
import sys

LOOKUP, FORGET, GETATTR, OPEN, READ, FSYNC, FLUSH, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 20, 25, 26, 36, 42
KEEP_CACHE, NOT_IMPLEMENTED = 2, -38

with open(sys.argv[2], "rb") as file:
    content = file.read()
stall, held = None, []


def attributes(node):
    mode = 0o40555 if node == 1 else 0o100555
    return struct.pack("6Q10I", node, len(content), 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def serve(request):
    _, operation, unique, node, offset, size = struct.unpack_from("2I2Q24xQI", request + bytes(32))
    if operation in (FORGET, BATCH_FORGET, INTERRUPT):
        return
    if stall == signal.SIGUSR1 or (stall == signal.SIGHUP and operation == READ and offset + size < len(content)):
        held.append(request)
        print("held", flush=True)
        return
    body = {
        INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
        LOOKUP: struct.pack("4Q2I", 2, 0, 0, 0, 0, 0) + attributes(2),
        GETATTR: struct.pack("Q2I", 0, 0, 0) + attributes(node),
        OPEN: struct.pack("Q2I", 0, KEEP_CACHE, 0),
        READ: content[offset:offset + size],
        FSYNC: b"",
        FLUSH: b"",
    }.get(operation)
    os.write(device, struct.pack("IiQ", 16 + len(body or b""), NOT_IMPLEMENTED * (body is None), unique) + (body or b""))


def change(number, _):
    global stall
    stall = number
    while number == signal.SIGUSR2 and held:
        serve(held.pop(0))
    print(signal.Signals(number).name, flush=True)


for each in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP):
    signal.signal(each, change)
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
assert ctypes.CDLL(None).mount(b"served", sys.argv[1].encode(), b"fuse", 0, options.encode()) == 0
print("mounted", flush=True)
while True:
    serve(os.read(device, 1 << 20))
