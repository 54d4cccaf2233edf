#!/bin/sh
# usage: other-systems.sh DIR [TARGET...]
# Type-checks the program for Windows and macOS, with the standard library's source kept in DIR. Nothing is linked or run.
set -eu
mkdir -p "$1"
root=$(cd "$1" && pwd)
shift
[ $# -gt 0 ] || set -- x86_64-pc-windows-msvc aarch64-apple-darwin
library=$root/source/lib/rustlib/src/rust/library
[ -d "$library" ] ||
  micromamba create -q -y -p "$root/source" -c conda-forge --no-deps "rust-src=$(rustc -V | cut -d' ' -f2)"
for target; do
  # SQLite's C would need that system's compiler, and a check can do without it.
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$library LIBSQLITE3_SYS_USE_PKG_CONFIG=1 \
    cargo check --locked -p motes -Zbuild-std=std --target "$target" --target-dir "$root/target"
done
