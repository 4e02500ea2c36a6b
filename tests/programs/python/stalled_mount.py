"""stalled_mount.py FOLDER: as root, mounts a file system there whose files can be opened but never read."""

import ctypes
import os
import struct
import sys

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
DIRECT_IO, KEEP_CACHE = 1, 2


def attributes(node):
    return struct.pack("6Q10I", node, 4096, 8, 0, 0, 0, 0, 0, 0, 0o40555 if node == 1 else 0o100444, 1, 0, 0, 0, 0, 0)


def answer(operation, node, flags):
    return {
        INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
        LOOKUP: struct.pack("4Q2I", 2, 0, 3600, 3600, 0, 0) + attributes(2),
        GETATTR: struct.pack("Q2I", 3600, 0, 0) + attributes(node),
        OPEN: struct.pack("Q2I", 0, KEEP_CACHE | (DIRECT_IO if flags & os.O_NONBLOCK else 0), 0),
    }.get(operation)


device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
assert ctypes.CDLL(None).mount(b"stalled", sys.argv[1].encode(), b"fuse", 0, options.encode()) == 0
print("mounted", flush=True)
while True:
    _, operation, unique, node, flags = struct.unpack_from("2I2Q16xI", os.read(device, 1 << 20) + bytes(4))
    if operation == READ:
        print("stalled", flush=True)
    elif operation not in (FORGET, BATCH_FORGET, INTERRUPT):
        body = answer(operation, node, flags)
        os.write(device, struct.pack("IiQ", 16 + len(body or b""), 0 if body else -38, unique) + (body or b""))
