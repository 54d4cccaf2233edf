#!/bin/sh
# usage: other-systems.sh DIR
# Type-checks the program for Windows and macOS, with their standard libraries kept in DIR. Nothing is linked or run.
set -eu
mkdir -p "$1"
root=$(cd "$1" && pwd)
for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
  [ -d "$root/$target" ] ||
    micromamba create -q -y -p "$root/$target" -c conda-forge --no-deps "rust-std-$target=$(rustc -V | cut -d' ' -f2)"
  library=$(find "$root/$target" -type d -path "*/rustlib/$target" | head -n 1)
  # SQLite's C would need that system's compiler, and a check can do without it.
  LIBSQLITE3_SYS_USE_PKG_CONFIG=1 cargo check --locked -p motes --target "$target" \
    --config "target.$target.rustflags = ['--sysroot', '${library%/lib/rustlib/*}']"
done
