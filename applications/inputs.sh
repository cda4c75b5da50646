#!/usr/bin/env bash
# Fills the current directory with what one application needs: inputs.sh NAME
# Examples come from the installed packages, and most are shortened so that a run takes a second or two.
# shellcheck disable=SC2317 # the functions are called by name
set -euo pipefail

drivers=$(realpath "${0%/*}/drivers")
lib=/usr/lib/$(gcc -dumpmachine) doc=/usr/share/doc
conda=${CONDA_STACK:-}

# compile SOURCE LIBRARY...
compile() {
    local name=${1##*/}
    MPICH_CC=gcc OMPI_CC=gcc "${conda:+$conda/bin/}mpicc" -g -O1 "$@" -lm -o "${name%.c}"
}

# with_package NAME SOURCE...
with_package() {
    local flags source
    read -ra flags < <(pkg-config --cflags --libs "$1")
    for source in "${@:2}"; do compile "$source" "${flags[@]}"; done
}

# grid SIDE: a square grid, in Scotch's format.
grid() {
    awk -v n="$1" 'BEGIN {
        printf "0\n%d %d\n0 000\n", n * n, 4 * n * n
        for (i = 0; i < n * n; i++) print 4, (i + 1) % (n * n), (i + n) % (n * n), (i + n * n - 1) % (n * n), (i + n * n - n) % (n * n)
    }'
}

superlu() { ln -s "$lib"/superlu-dist/tests/{TEST/pdtest,EXAMPLE/{pddrive,pddrive_ABglobal,g20.rua}} .; }

scalapack() { ln -s "$lib"/scalapack/openmpi-tests/{xdgblu,xdbrd,BLU.dat,BRD.dat} .; }

petsc() {
    local example=(/usr/share/petsc/*/share/petsc/examples/src/ksp/ksp/tutorials/ex45.c)
    if [ -n "$conda" ]; then compile "${example[0]}" -lpetsc; else with_package PETSc "${example[0]}"; fi
}

slepc() { with_package 'SLEPc PETSc' /usr/share/slepc/*/share/slepc/examples/src/eps/tutorials/ex2.c; }

sundials() {
    mpicxx -g -O1 $doc/libsundials-dev/examples/cvode/CXX_parallel/cv_heat2D_p.cpp -lsundials_{cvode,nvecparallel} -o cv_heat2D_p
}

scotch() { grid 60 >grid.grf; }

zoltan() { compile "$drivers/zoltan_partition.c" -I/usr/include/trilinos -ltrilinos_zoltan; }

p4est() {
    compile "$drivers/p4est_adapt.c" -lp4est -lsc
    compile "$drivers/libsc_notify.c" -lsc
}

pnetcdf() { compile "$drivers/pnetcdf_redefine.c" -lpnetcdf; }

hdf5() {
    if [ -n "$conda" ]; then compile "$drivers/hdf5_write.c" -lhdf5; else with_package hdf5-openmpi "$drivers/hdf5_write.c"; fi
}

global_arrays() { compile "$drivers/global_arrays.c" -lga-openmpi -larmci-openmpi -lscalapack-openmpi -llapack -lblas -lgfortran; }

armci() { compile "$drivers/armci_put_get.c" -larmci-openmpi; }

coarrays() { ln -s "$lib"/open-coarrays/openmpi/bin/OpenCoarrays-*-tests/* .; }

lammps() {
    local examples=/usr/share/lammps/examples input
    cp $examples/{peptide/data.peptide,neb/{initial,final}.hop1} .
    for input in melt/in.melt balance/in.balance peptide/in.peptide neb/in.neb.hop1; do
        sed -E 's/^run\s+[0-9]+/run 100/; s/ 1000 1000 100$/ 20 20 10/' $examples/$input >"${input#*/}"
    done
    sed -i 's/^run 100/run 4/' in.peptide
    sed '/^run/s/.*/write_data out.data/; /^region/s/10/1/g' in.melt >in.write
}

gromacs() {
    printf '%s\n' '#include "oplsaa.ff/forcefield.itp"' '#include "oplsaa.ff/spc.itp"' '[ system ]' water '[ molecules ]' >water.top
    printf '%s\n' 'nsteps = 40' 'coulombtype = PME' 'rcoulomb = 0.7' 'rvdw = 0.7' 'tcoupl = v-rescale' \
        'tc-grps = System' 'tau-t = 0.1' 'ref-t = 300' 'ld-seed = 1' >water.mdp
    gmx solvate -cs spc216 -box 2.5 -o water.gro -p water.top
    gmx grompp -f water.mdp -c water.gro -p water.top -o water.tpr
}

espresso() {
    cat >silicon.in <<'END'
&control pseudo_dir='/usr/share/espresso/pseudo', tprnfor=.true. /
&system ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=12 /
&electrons conv_thr=1e-5 /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 1 1 1
END
}

openfoam() {
    cp -r $doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity/* .
    sed -i 's/^endTime.*/endTime 0.03;/; s/^writeInterval.*/writeInterval 3;/' system/controlDict
    printf '%s\n' 'FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }' \
        'numberOfSubdomains 3; method simple; coeffs { n (3 1 1); }' >system/decomposeParDict
    blockMesh
    decomposePar
}

meep() {
    cat >guide.ctl <<'END'
(set! geometry-lattice (make lattice (size 8 4 no-size)))
(set! geometry (list (make block (center 0 0) (size infinity 1 infinity) (material (make medium (epsilon 12))))))
(set! sources (list (make source (src (make continuous-src (frequency 0.15))) (component Ez) (center -3 0))))
(set! pml-layers (list (make pml (thickness 1))))
(run-until 2 (at-end output-efield-z))
END
}

# The first eight sequences of PhyML's example.
phyml() { awk 'NR == 1 { print 8, 60 } NR > 1 && NR <= 9 { name = $1; $1 = ""; gsub(/ /, ""); printf "%-10s %s\n", name, substr($0, 1, 60) }' $doc/phyml/examples/nucleic >eight.phy; }

puzzle() {
    phyml
    echo y >answers
}

ray() { gunzip -c $doc/ray/test_data/ecoli_1K_1.fq.gz | awk 'NR <= 1200' >reads.fq; }

abyss() { ray; }

gerris() {
    cat >ring.gfs <<'END'
4 4 GfsSimulation GfsBox GfsGEdge {} {
  Time { iend = 2 }
  Refine 3
  Init {} { U = 1 }
  EventBalance { istep = 1 } 0.1
}
GfsBox { pid = 0 }
GfsBox { pid = 1 }
GfsBox { pid = 2 }
GfsBox { pid = 2 }
1 2 right
2 3 right
3 4 right
4 1 right
END
}

yorick() {
    gunzip -c $doc/yorick-mpy-common/examples/testmp.i.gz >testmp.i
    printf '%s\n' 'mp_include, "testmp.i"' testmp quit >run.i
}

murasaki() {
    ray
    awk 'BEGIN { print ">reads" } NR % 4 == 2 && NR < 120' reads.fq | tee first.fa >second.fa
}

none() { :; }

"$1" >inputs.log 2>&1 || { cat inputs.log >&2 && exit 1; }
