"""Deadlocks that only MPI's own state explains, model-labelled. The programs are tests/programs/corpus/mistakes.*."""

from .corpus import BOTH, Case, each_mpi


def mistake(source, scenario, shape, odd, cause, suspects, *words, mpis=BOTH, **options):
    """`shape` is the number of nodes and of ranks on each."""
    return Case(f"corpus/mistakes.{source}", scenario, "hung", cause, suspects, words, mpis, *shape,
                env=(("ODD_RANK", odd),), fixed=True, **options)


OPEN_MPI, MPICH = ("openmpi",), ("mpich",)

CASES = each_mpi(
    mistake("c", "sent_tag", (4, 2), 6, "wrong-tag", "6-7",
            'rank 7 waits in MPI_Recv for rank 6, tag 41, on "halo" (mistakes.c:', "rank 6 sent it tag 14 instead"),
    mistake("c", "sent_elsewhere", (2, 2), 1, "wrong-communicator", "1-2", "rank 1 sent it that message on MPI_COMM_WORLD instead"),
    mistake("c", "sent_astray", (3, 2), 3, "wrong-destination", "3", "rank 3 sent such a message to rank 2 instead"),
    mistake("c", "named_source", (3, 2), 2, "wrong-source", "1-2", "rank 2 waits in MPI_Recv for rank 3, tag 41"),
    mistake("c", "probed_tag", (3, 1), 0, "wrong-tag", "0-1", "rank 0 waits in MPI_Probe for rank 1, tag 100,", "tag 1000 instead"),
    mistake("c", "skipped_halo", (4, 2), 5, "missing-send", "5", "rank 5 has gone on to MPI_Allreduce", "no such message has arrived"),
    mistake("c", "receive_ring", (4, 4), 0, "deadlock", "0-15", "rank 0 waits in MPI_Recv for rank 15, tag 0", mpis=OPEN_MPI),
    mistake("c", "send_pair", (2, 2), 1, "deadlock", "1-2", "rank 1 waits in MPI_Send for rank 2 to receive, tag 5"),
    mistake("c", "broken_chain", (4, 3), 3, "missing-send", "3", "rank 4 waits in MPI_Recv for rank 3, tag 3", mpis=MPICH),
    mistake("c", "unreceived", (2, 1), 0, "missing-receive", "0-1", "rank 0 waits in MPI_Ssend for rank 1 to receive, tag 9"),
    mistake("c", "silent_worker", (3, 2), 3, "missing-send", "3", "rank 0 waits in MPI_Recv for rank 3, tag 7", mpis=OPEN_MPI),
    mistake("c", "silent_trainer", (2, 2), 3, "missing-send", "3", "rank 0 waits in MPI_Recv for rank 3, tag 7", "probably", mpis=MPICH),
    mistake("c", "miscounted_results", (2, 2), 1, "unmatched-message", "1", "rank 1 waits in MPI_Recv for any rank, tag 7",
            "ranks 0,2-3 are in MPI_Allreduce", "probably", mpis=OPEN_MPI),
    mistake("c", "looped_network", (2, 2), 1, "wrong-source", "0-1", "a cycle of waits: 1 for 3, 3 for 2, 2 for 1", mpis=OPEN_MPI),
    mistake("c", "silent_dealer", (2, 2), 2, "missing-send", "2", "rank 2 is in MPI_Allreduce", "probably", mpis=MPICH),
    mistake("c", "polled_tag", (3, 1), 1, "wrong-tag", "1-2", "rank 2 waits in MPI_Test for rank 1, tag 20", "tag 21 instead"),
    mistake("c", "awaited_root", (2, 2), 0, "mismatched-roots", "0", "rank 0 is in MPI_Bcast with root 1", "with root 0"),
    mistake("c", "other_root", (2, 2), 2, None, "2", "rank 2 is in MPI_Reduce with root 2"),
    mistake("c", "skipped_half", (3, 2), 4, "absent-from-collective", "4", "ranks 0,2 wait in MPI_Allreduce on communicator"),
    mistake("c", "skipped_reduce", (4, 2), 2, "absent-from-collective", "2", "wait in MPI_Reduce with root 7", "probably"),
    mistake("c", "skipped_broadcast", (1, 8), 4, "mismatched-collectives", "4", "ranks 5-7 wait in MPI_Bcast", mpis=MPICH),
    mistake("c", "skipped_broadcast", (4, 2), 2, "mismatched-collectives", "2", "ranks 4,6 wait in MPI_Bcast", mpis=OPEN_MPI),
    mistake("c", "skipped_nonblocking", (4, 2), 7, "absent-from-collective", "7", 'ranks 0-6 wait in MPI_Wait for a nonblocking collective on "halo"'),
    mistake("c", "lone_reduce", (2, 2), 2, "mismatched-collectives", "2", "rank 2 is in MPI_Reduce with root 2", "probably"),
    mistake("c", "barrier_elsewhere", (2, 2), 3, "wrong-communicator", "3", 'ranks 0-2 wait in MPI_Barrier on "halo"'),
    mistake("c", "other_collective", (3, 1), 2, "mismatched-collectives", "2", "rank 2 is in MPI_Barrier", mpis=OPEN_MPI),
    mistake("c", "left_early", (2, 2), 2, "early-finalize", "2", "rank 2 has gone on to MPI_Finalize", mpis=OPEN_MPI),
    mistake("c", "kept_window", (1, 3), 1, "one-sided", "1", "MPI_Win_", mpis=MPICH),
    mistake("c", "skipped_fence", (2, 2), 0, "one-sided", "0", "MPI_Win_fence", mpis=MPICH),
    mistake("c", "chain_to_thread", (3, 2), 2, "stuck-rank", "2", "its thread", "lock_twice", " for it", mpis=OPEN_MPI),

    mistake("cpp", "tagged_by_sender", (2, 2), 3, "wrong-tag", "0,3", "rank 0 waits in MPI_Waitall for rank 3, tag 103", "tag 100 instead"),
    mistake("cpp", "any_channel", (3, 1), 2, "wrong-communicator", "0,2", 'rank 2 sent it that message on "control" instead', mpis=OPEN_MPI),
    mistake("cpp", "other_channel", (3, 2), 1, "wrong-communicator", "1", 'rank 1 is in MPI_Allgather on "control"', mpis=MPICH),
    mistake("cpp", "receiving_thread", (3, 1), 0, "wrong-tag", "0-1", "rank 1 waits in MPI_Waitall for rank 0, tag 1"),

    mistake("f90", "exchanged_tag", (2, 2), 2, "wrong-tag", "1-2", 'rank 2 waits in MPI_Sendrecv for rank 1, tag 12, on "line"'),
    mistake("f90", "sends_first", (3, 1), 0, "deadlock", "0-2", "rank 0 waits in MPI_Send for rank 1 to receive, tag 1"),
    mistake("f90", "dry_column", (4, 2), 3, "absent-from-collective", "3", 'ranks 1,5,7 wait in MPI_Allreduce on "column"', mpis=OPEN_MPI),
    mistake("f90", "dry_edge", (2, 1), 1, "missing-send", "1", "rank 0 waits in MPI_Recv for rank 1, tag 4", mpis=MPICH),

    mistake("py", "pickled_tag", (2, 2), 0, "wrong-tag", "0-1", "for rank 0, tag 77", "tag 78 instead", mpis=OPEN_MPI),
    mistake("py", "both_listen", (3, 1), 2, "deadlock", "0,2", "rank 0 waits in MPI_Recv for rank 2, tag 5", mpis=OPEN_MPI),
    mistake("py", "idle_team", (3, 2), 4, "absent-from-collective", "4", 'ranks 3,5 wait in MPI_Barrier on "team"', mpis=OPEN_MPI),
    mistake("py", "forgotten_result", (2, 2), 2, "missing-send", "2", "rank 0 waits in MPI_Waitall for rank 2, tag 2", mpis=OPEN_MPI),
)
