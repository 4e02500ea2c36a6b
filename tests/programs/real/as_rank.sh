#!/bin/sh
# Reports as the harness expects, then becomes the program: `as_rank.sh PROGRAM [ARGUMENT...]`.
echo "rank ${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID} on $(uname -n) pid $$"
[ -z "${RANK_PRELOAD:-}" ] || export LD_PRELOAD="$RANK_PRELOAD"
exec "$@"
