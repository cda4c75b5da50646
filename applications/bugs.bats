#!/usr/bin/env bats
# Runs the command of each bug in results/applications.md, on Debian's packages. Each must pass with
# no fault, and fail as that page says. Where a newer release has the bug too, that is run as well.
# shellcheck disable=SC2154

load ../bats/suite
load ../bats/manual
load stack

# shows STACK INPUTS HEADING: the first command below that heading, and the lines that it must print.
shows() {
    local lines words plain=() i
    use_application "$1" "$2"
    mapfile -t lines < <(sed -n "/^### $3/,/^- /s/^    //p" "$ROOT/results/applications.md")
    mapfile -t words < <(xargs printf '%s\n' <<<"${lines[0]#\$ chaos run}")
    for ((i = 0; i < ${#words[@]}; i++)); do
        if [ "${words[i]}" = --fault ]; then ((++i)); else plain+=("${words[i]}"); fi
    done
    run -0 "${on_stack[@]}" "$CHAOS" run --isolate "${plain[@]}" </dev/null 3>&-
    run -1 "${on_stack[@]}" "$CHAOS" run --isolate --no-gdb "${words[@]}" </dev/null 3>&-
    ((${#lines[@]} > 1))
    for ((i = 1; i < ${#lines[@]}; i++)); do assert_shown "${lines[i]}"; done
}

@test "LAMMPS: NEB" { shows debian lammps 'LAMMPS: NEB'; }
@test "LAMMPS: NEB, in its newer release" { shows openmpi lammps 'LAMMPS: NEB'; }
@test "LAMMPS: RCB" { shows debian lammps 'LAMMPS: RCB'; }
@test "LAMMPS: RCB, in its newer release" { shows openmpi lammps 'LAMMPS: RCB'; }
@test "LAMMPS: write_data" { shows debian lammps 'LAMMPS: write_data'; }
@test "LAMMPS: write_data, in its newer release" { shows openmpi lammps 'LAMMPS: write_data'; }
@test "SuperLU_DIST: pdgstrs1" { shows debian superlu 'SuperLU_DIST: pdgstrs1'; }
@test "SuperLU_DIST: pdgstrs_Bglobal" { shows debian superlu 'SuperLU_DIST: pdgstrs_Bglobal'; }
@test "SuperLU_DIST: pdgstrs frees" { shows debian superlu 'SuperLU_DIST: pdgstrs frees'; }
@test "hypre" { shows debian petsc 'hypre'; }
@test "hypre, in its newer release" { shows mpich petsc 'hypre'; }
@test "ScaLAPACK" { shows debian scalapack 'ScaLAPACK'; }
@test "Zoltan" { shows debian zoltan 'Zoltan'; }
@test "DOLFINx" { shows debian none 'DOLFINx'; }
@test "Gerris" { shows debian gerris 'Gerris'; }
@test "HDF5" { shows debian hdf5 'HDF5'; }
@test "HDF5, in its newer release" { shows mpich hdf5 'HDF5'; }
@test "Open MPI" { shows debian pnetcdf 'Open MPI'; }
@test "ARMCI-MPI" { shows debian armci 'ARMCI-MPI'; }
@test "OpenCoarrays lets" { shows debian coarrays 'OpenCoarrays lets'; }
@test "OpenCoarrays ends" { shows debian coarrays 'OpenCoarrays ends'; }
@test "Yorick" { shows debian yorick 'Yorick'; }
@test "Murasaki" { shows debian murasaki 'Murasaki'; }
@test "ABySS" { shows debian abyss 'ABySS'; }
@test "Ray" { shows debian ray 'Ray'; }

@test "the README's example" {
    use_application debian lammps
    limit_sweeps 2
    follow ../README
}
