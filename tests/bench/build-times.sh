#!/usr/bin/env bash
# Times clean debug builds of a small program, and the rebuild after touching one of 200 systems.
# Kiln's last commit is taken by git URL, so that cargo builds it as it builds any dependency.
set -euo pipefail
kiln=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
TIMEFORMAT='%1R s'

kiln_system() { echo "#[system] fn step$1(mut query: Query<&mut Value$1>) { query.for_each(|value| value.0 += $2); }"; }
bevy_system() { echo "fn step$1(mut query: Query<&mut Value$1>) { query.iter_mut().for_each(|mut value| value.0 += $2); }"; }
kiln_main() { echo "fn main() { App::new().unwrap().update().unwrap(); }"; }
bevy_main() {
    echo "fn main() { let mut schedule = Schedule::default();"
    for n in $(seq "$1"); do echo "schedule.add_systems(step$n);"; done
    echo "schedule.run(&mut World::new()); }"
}

# Takes the library, the number of systems, and what the first one adds.
program() {
    echo "use $1_ecs::prelude::*;"
    for n in $(seq "$2"); do
        echo "#[derive(Component, Clone)] struct Value$n(u32);"
        "$1_system" "$n" $((n == 1 ? $3 : 1))
    done
    "$1_main" "$2"
}

build() {
    program "$1" "$2" "$3" >src/main.rs
    printf '%s, %s: ' "$1" "$4"
    time cargo build --quiet
}

for library in kiln bevy; do
    cargo new --quiet --vcs none "$work/on_$library" && cd "$work/on_$library"
    if [ $library = kiln ]; then cargo add --quiet kiln-ecs --git "file://$kiln"; else cargo add --quiet bevy_ecs@0.20; fi
    cargo fetch --quiet
    build $library 1 1 "clean, $(cargo tree --prefix none --no-dedupe | sort -u | wc -l) crates"
    build $library 200 1 "200 new systems"
    for step in 2 3 4; do build $library 200 $step "one of 200 touched"; done
done 2>&1
