"""ranktop launch and ranktop map, with the real launchers and Slurm."""

import json
import os
import re

import pytest

from harness import compile_program, wait_until
from harness.jobs import MPI_ENVIRONMENT
from harness.programs import openmpi5

pytestmark = pytest.mark.slow

MPI_OF = {"srun": "openmpi", "mpirun": "openmpi", "hydra": "mpich", "mpirun5": "openmpi5"}
SALLOC = ["salloc", "--quiet", "-N3", "--ntasks-per-node=3"]
ODD_WORDS = ["", "two words", "--mca", "a", "b", "-n", ":", "$(x) `y` 'q' \"Q\" \\ %t", "line\r\nbreak\n",
             os.fsdecode(b"\xff\xc3\xa9")]


def reports(text):
    """rank -> (size, node, [greeting, *arguments])"""
    return {int(rank): (int(size), node, [os.fsdecode(bytes.fromhex(word[1:])) for word in words.split()])
            for rank, size, node, words in re.findall(r"rank (\d+) of (\d+) on (\S+) says(.*)", text)}


def launch(alice, *words, launcher=None, env=None, **options):
    chosen = ["--launcher", launcher.removesuffix("5")] if launcher else []
    path = {"PATH": f"{openmpi5()}/bin:{alice.path}"} if launcher == "mpirun5" else {}
    # Slurm passes over a node on which the last allocation is still ending.
    wait_until(lambda: not alice.run("squeue", "-h", "--states=completing").stdout)
    return alice.run(*SALLOC, "ranktop", "launch", *chosen, *words, env={**MPI_ENVIRONMENT, **path, **(env or {})}, **options)


@pytest.mark.parametrize("launcher", MPI_OF)
def test_ranks_run_where_the_edited_map_says(alice, launcher):
    folder, program = alice.make_folder(), compile_program("echo.c", MPI_OF[launcher])
    launch(alice, "-n", 6, "--map-by", "node", "--stop-after", "map", "-o", "map", "--", program, cwd=folder)
    assert "0,3 n01\n" in (folder / "map").read_text()
    editor = "sed -i -e 's/^0,3 n01/3-4 N01/; s/^1,4 n02/2 n02 # alone/; s/^2,5 n03/5, 0-1\tn03/'"
    done = launch(alice, "--map", "map", "--edit-map", "--events", "--env", "GREETING=a b", "-n", 2, "--", program, *ODD_WORDS,
                  ":", "-n", 4, program, "second", launcher=launcher, cwd=folder, env={"EDITOR": editor})
    nodes = ["n03", "n03", "n02", "n01", "n01", "n03"]
    assert reports(done.stdout) == {rank: (6, node, ["a b", *(ODD_WORDS if rank < 2 else ["second"])])
                                    for rank, node in enumerate(nodes)}
    for rank, node in enumerate(nodes):
        assert re.findall(rf"rank {rank} \({node}\) (.*)", done.stderr) == [
            "launched", "passed MPI_Init", "finalized", "terminated with exit code 0"]


def test_chooses_the_launcher_and_passes_on_the_exit_status(alice):
    program = compile_program("echo.c", "mpich")
    done = launch(alice, "--timing", "--display-map", "--", program, env={"STATUS": 7}, status=7)
    assert [each[:2] for _, each in sorted(reports(done.stdout).items())] == [(9, f"n0{1 + rank // 3}") for rank in range(9)]
    assert "3-5 n02" in done.stdout and re.findall(r"(\w+) +took", done.stderr) == ["setup", "alloc", "map", "launch"]
    outside = alice.ranktop("launch", "--hosts", "n04:2,n02", "--", program)
    assert [each[1] for _, each in sorted(reports(outside.stdout).items())] == ["n04", "n04", "n02"]
    assert reports(alice.ranktop("launch", "-n", 1, "--", program).stdout)[0][1] == "login"
    assert alice.ranktop("launch", "--launcher", "mpirun", "-np", 1, "hostname").stdout == "login\n"


def test_a_dry_run_prints_a_command_that_works(alice):
    folder = alice.make_folder()
    script = alice.ranktop("launch", "--dry-run", "--hosts", "n02,n01", "--launcher-args", "--bind-to none", "--",
                           compile_program("echo.c", "openmpi"), "a b", cwd=folder).stdout
    assert not list(folder.iterdir()) and "--bind-to none" in script
    assert reports(alice.run("sh", "-c", script, env=MPI_ENVIRONMENT).stdout) == {0: (2, "n02", ["", "a b"]), 1: (2, "n01", ["", "a b"])}


def test_each_stage_can_be_inspected(alice):
    hosts = alice.write("hosts", "\ufeff# mine\r\nn01:2\r\n\r\nN02 slots = 1\r\n")
    words = ["launch", "--json", "--hostfile", hosts, "--map-by", "Node", "-n", "1", "--stop-after"]
    program = ["--", "true", ":", "-n", "2", "false"]
    setup, alloc, placed = (json.loads(alice.ranktop(*words, stage, *program).stdout) for stage in ("setup", "alloc", "map"))
    assert [each["ranks"] for each in setup["programs"]] == ["0", "1-2"] and "nodes" not in setup
    assert [each["slots"] for each in alloc["nodes"]] == [2, 1] and "map" not in alloc
    assert [each["node"].lower() for each in placed["map"]] == ["n01", "n02", "n01"]
    for wrong, hint in [(["--", "./absent"], "no program"), (["--wdir", "/absent", "--", "true"], "--wdir"),
                        (["-n", "99", "--", "true"], "--oversubscribe"), (["--queue", "x", "--", "true"], "--submit")]:
        assert hint in alice.ranktop("launch", *wrong, status=2).stderr


def test_a_wrong_edit_is_refused_and_kept(alice):
    done = alice.ranktop("launch", "--hosts", "n01:2,n02:2", "--edit-map", "--", "touch", "started",
                         env={"EDITOR": "sed -i 's/^2-3 n02/2-3 n09/'"}, status=2)
    assert "line 5: no node 'n09'" in done.stderr and not (alice.home / "started").exists()
    assert "2-3 n09" in alice.run("cat", re.search(r"--map (\S+)", done.stderr)[1]).stdout


@pytest.mark.parametrize("launcher", ["srun", "mpirun", "hydra"])
def test_a_launched_job_is_mapped_and_ends_on_ctrl_c(cluster, alice, launcher):
    folder = alice.make_folder()
    command = ["ranktop", "launch", "--launcher", launcher, *(["--events"] if launcher != "mpirun" else []), "-n", 4, "--", "taskset", "-c", "0",
               compile_program("hang.c", MPI_OF[launcher])]
    with alice.terminal(*SALLOC, *command, cwd=folder, env={**MPI_ENVIRONMENT, "SLURM_MPI_TYPE": "pmix"}) as terminal:
        screen = terminal.wait_for(*(f"rank {rank} on" for rank in range(4)))
        truth = sorted((int(rank), node, int(pid)) for rank, node, pid in re.findall(r"rank (\d) on (\S+) pid (\d+)", screen))
        layout = alice.ranktop_json("map")
        assert [(each["rank"], each["node"], each["pid"]) for each in layout["map"]] == truth
        assert [(each["cpus"], each["shares_core"]) for each in layout["map"]] == [("0", True)] * 3 + [("0", False)]
        terminal.keys("C-c")
        terminal.wait_exit()
    wait_until(lambda: not any(cluster.root(node).state_of(pid) for _, node, pid in truth))
    wait_until(lambda: not alice.run("squeue", "-h").stdout)


def test_map_flags_a_node_with_more_ranks_than_slots(cluster, alice):
    with cluster.submit("srun -O -n17 sleep 600", "-N1") as job:
        wait_until(lambda: "n01: 17 ranks on 16 slots  ! oversubscribed" in alice.ranktop("map", job.id, status=None).stdout)


def test_submits_with_a_feature_and_a_licence(alice):
    folder = alice.make_folder()
    done = alice.ranktop("launch", "--submit", "--watch", "-N", 2, "-n", 4, "--time", "5m", "--queue", "batch", "--name", "my job",
                         "--node-properties", "gpu", "--resources", "matlab:2, simulink:1", "--env", "GREETING=it's", "--",
                         compile_program("echo.c", "mpich"), *ODD_WORDS, cwd=folder)
    job = done.stdout.split()[0]
    assert "terminated" in done.stdout
    assert reports((folder / f"slurm-{job}.out").read_text()) == {
        rank: (4, node, ["it's", *ODD_WORDS]) for rank, node in enumerate(["n02", "n02", "n04", "n04"])}
    shown = alice.run("scontrol", "show", "job", job).stdout
    assert all(text in shown for text in ("Licenses=matlab:2,simulink:1", "TimeLimit=00:05:00", "JobName=my job"))


def test_shows_the_schedulers_refusal(alice):
    assert "sbatch: error: Batch job submission failed: Invalid feature specification\n" in alice.ranktop(
        "launch", "--submit", "--node-properties", "quantum", "--", "true", status=1).stderr


@pytest.mark.parametrize("version, request_words", [
    ("pbs_version = 23.06.06", "-l select=2:ncpus=3:mpiprocs=3:bigmem=True:gpu=True -l place=scatter"),
    ("Version: 6.1.3", "-l nodes=2:ppn=3:bigmem:gpu")])
def test_speaks_each_pbs_in_its_own_form(alice, version, request_words):
    folder = alice.make_folder()
    alice.write(folder / "qstat", f"#!/bin/sh\necho '{version}'\n", 0o755)
    alice.write(folder / "qsub", f'#!/bin/sh\necho "$*" >{folder}/words\ncat >{folder}/script\necho 37.head\n', 0o755)
    words = ["launch", "--rmgr", "pbs", "--submit", "-N", 2, "-n", 6, "--node-properties", "bigmem,gpu", "--resources", "matlab:2",
             "--env", "SIZE=4gb", "-l", "mem=$SIZE,file=$DISK", "--", "true"]
    path = {"PATH": f"{folder}:{alice.path}"}
    assert "DISK is not set" in alice.ranktop(*words, env=path, status=2).stderr
    assert alice.ranktop(*words, env={**path, "DISK": "1gb"}).stdout == "37.head\n"
    assert (folder / "words").read_text() == f"-V -S /bin/sh -N true {request_words} -l matlab=2 -l mem=4gb,file=1gb\n"
    assert " -- -n 6 /usr/bin/true\n" in (folder / "script").read_text()


def test_hydra_is_not_given_slurms_flag_for_srun(alice):
    flags = {"HYDRA_LAUNCHER_EXTRA_ARGS": "-q --external-launcher", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS": "--external-launcher",
             "HYDRA_BOOTSTRAP": "slurm"}
    done = launch(alice, "-n", 2, "--map-by", "node", "--", "hostname", launcher="hydra", env=flags)
    assert sorted(done.stdout.split()) == ["n01", "n02"]
    script = launch(alice, "--dry-run", "--", "true", launcher="hydra", env=flags).stdout
    assert "env -u I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS=-q mpiexec" in script
    through_srun = launch(alice, "--dry-run", "--launcher-args", "-launcher slurm", "--", "true", launcher="hydra", env=flags)
    assert "EXTRA_ARGS" not in through_srun.stdout


def test_says_which_of_two_schedulers_gets_the_job(alice):
    folder = alice.make_folder()
    for name in "qstat", "qselect", "pbsnodes":
        alice.write(folder / name, "#!/bin/sh\necho 'pbs_version = 23.06.06'\n", 0o755)
    path = {"PATH": f"{folder}:{alice.path}"}
    done = alice.ranktop("launch", "--submit", "--dry-run", "--", "true", env=path)
    assert done.stdout.startswith("sbatch") and "goes to slurm, and --rmgr pbs chooses" in done.stderr
    done = alice.ranktop("launch", "--submit", "--dry-run", "--rmgr", "pbs", "--", "true", env=path)
    assert done.stdout.startswith("qsub") and done.stderr == ""
