#!/bin/sh
# Writes topol.tpr, GROMACS's input for a fluid of 1728 weakly charged atoms: `salt.sh COULOMB_TYPE`.
set -e
cat >topol.top <<END
[ defaults ]
1 2
[ atomtypes ]
AR 39.948 0 A 0.34 0.996
[ moleculetype ]
PLUS 0
[ atoms ]
1 AR 1 ION P 1 0.1
[ moleculetype ]
MINUS 0
[ atoms ]
1 AR 1 ION M 1 -0.1
[ system ]
salt
[ molecules ]
PLUS 864
MINUS 864
END
cat >grompp.mdp <<END
integrator = md
nsteps = -1
dt = 0.002
coulombtype = $1
fourierspacing = 0.2
tcoupl = v-rescale
tc-grps = System
tau-t = 1
ref-t = 120
gen-vel = yes
gen-temp = 120
gen-seed = 1
nstxout = 50
END
awk 'BEGIN {
    print "salt\n1728"
    for (odd = 0; odd < 2; odd++)
        for (cell = 0; cell < 1728; cell++) {
            x = cell % 12; y = int(cell / 12) % 12; z = int(cell / 144)
            if ((x + y + z) % 2 == odd) {
                n++
                printf "%5d%-5s%5s%5d%8.3f%8.3f%8.3f\n", n, "ION", odd ? "M" : "P", n, x * .38, y * .38, z * .38
            }
        }
    print "4.56 4.56 4.56"
}' >conf.gro
gmx -quiet grompp
