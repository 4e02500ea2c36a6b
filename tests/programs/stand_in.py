#!/usr/bin/python3 -IS
"""Stands in for the scheduler's command that it is named after.

It refuses flags that the real command lacks, and otherwise replays answers.json from its folder: the entry for
the longest start of the command line. Each call is added to the file `calls` there.
"""

import getopt
import json
import os
import re
import signal
import sys

# Short flags, then long ones. Each is in the command's manual, source or --help; those of RMS are the ones that padb
# uses. A real command may have more.
FLAGS = {
    "openpbs qstat": ("aEfF:D:GHiJMn1pqQBrstTu:wx", ["version"]),
    "torque qstat": ("aefiln1qrsu:xGMQRBW:t", ["version"]),
    "openpbs pbsnodes": ("aC:D:F:HjlLorSs:v", ["version"]),
    "torque pbsnodes": ("ax", []),
    "openpbs qdel": ("W:x", ["version"]),
    "torque qdel": ("", []),
    "openpbs qhold": ("h:", ["version"]),
    "openpbs qrls": ("h:", ["version"]),
    "openpbs qrerun": ("W:", ["version"]),
    "openpbs qselect": ("Hxu:t:s:", ["version"]),
    "sacct": ("", ["allocations", "noheader", "parsable", "delimiter=", "format=", "jobs=", "allusers", "user=",
                   "starttime=", "clusters="]),
    "bjobs": ("aAdlprswWXu:o:q:m:J:", ["json", "noheader"]),
    "bhosts": ("aewlxXR:s", []),
    "bkill": ("s:", []),
    "lsid": ("", []),
    "flux jobs": ("aAc:f:nu:o:RL:", ["json", "recursive", "count=", "since=", "user=", "filter=", "format="]),
    "flux resource list": ("s:o:ni:q:", ["states=", "format=", "no-header"]),
    "flux cancel": ("u:S:m:nq", ["all", "message="]),
    "flux proxy": ("fn", ["force", "nohup"]),
    "flux --parent cancel": ("", []),
    "flux job info": ("ob", ["original", "base"]),
    "flux getattr": ("", []),
    "mpdlistjobs": ("u:a:j:", ["sss"]),
    "mpdkilljob": ("a:", []),
    "orte-ps": ("hvj:p:n", ["help", "verbose", "jobid=", "pid=", "nodes", "daemons", "parseable"]),
    "rmsquery": ("", []),
    "rinfo": ("m", []),
}
BJOBS_FIELDS = """jobid jobindex stat user user_group queue job_name exec_host first_host nreq_slot slots submit_time
    start_time finish_time exit_code exit_reason pend_reason exec_cwd sub_cwd output_file error_file
    estimated_start_time""".split()


def check_flags(flavour, words):
    line = " ".join(words)
    known = next(name for name in FLAGS if f"{line} ".startswith(name.removeprefix(f"{flavour} ") + " "))
    rest = words[len(known.removeprefix(f"{flavour} ").split()):]
    if words[0] in ("bjobs", "bhosts"):  # LSF writes its long flags with one dash
        rest = ["-" + word if word[1:] in FLAGS[known][1] else word for word in rest]
    flags, _ = getopt.getopt(rest, *FLAGS[known])
    if words[0] == "bjobs" and (unknown := set(dict(flags).get("-o", "").split()) - set(BJOBS_FIELDS)):
        raise getopt.GetoptError(f"{unknown} is not a valid field name")


def main():
    folder, name = os.path.split(sys.argv[0])
    words = [name, *sys.argv[1:]]
    line = " ".join(words)
    with open(f"{folder}/answers.json") as file:
        script = json.load(file)
    with open(f"{folder}/calls", "a") as calls:
        print(line, file=calls)
    try:
        check_flags(script["flavour"], words)
        if "refused" in script and re.search(script["refused"], line):
            raise getopt.GetoptError("this version lacks that")
    except getopt.GetoptError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    status, text = script["answers"][max(filter(line.startswith, script["answers"]), key=len)]
    text = text.replace("@MARK@", next((word.split("=")[1] for word in words if word.startswith("--delimiter=")), ""))
    if status == "frozen":
        signal.pause()
    (sys.stderr if status else sys.stdout).buffer.write(text.encode(errors="surrogateescape"))
    return status


sys.exit(main())
