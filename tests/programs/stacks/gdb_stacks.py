"""Run inside gdb: prints each thread's frames as JSON, outermost first, without the tail calls that gdb infers."""

import json

import gdb


def frames():
    frame = gdb.newest_frame()
    while frame:
        place = frame.find_sal()
        if frame.type() != gdb.TAILCALL_FRAME:
            yield [frame.name(), place.symtab.fullname(), place.line] if place.symtab else None
        frame = frame.older()


stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stacks[thread.ptid[1]] = list(frames())[::-1]
print("STACKS", json.dumps(stacks))
