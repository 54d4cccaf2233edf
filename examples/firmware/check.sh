#!/usr/bin/env bash
# Runs the firmware on a Cortex-M4 and on aarch64 under QEMU, and compares its bits with this machine's.
# It needs the Debian packages qemu-user, qemu-system-arm, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and
# either both targets from rustup, or RUST_LIBRARY set to the `library` folder of this compiler's rust-src.
# With the argument `fits`, it only links the small firmware, which fails if that is too large for its board.
set -euo pipefail
cd "$(dirname "$0")"

# Calls cargo, which builds these standard crates first if it has their source.
cross() {
  local crates=$1 from_source=()
  shift
  if [ -n "${RUST_LIBRARY:-}" ]; then
    from_source=(env RUSTC_BOOTSTRAP=1 "__CARGO_TESTS_ONLY_SRC_ROOT=$RUST_LIBRARY" "CARGO_UNSTABLE_BUILD_STD=$crates")
  fi
  "${from_source[@]}" cargo "$@" </dev/null
}

compare() {
  local target=$1 crates=$2 features=$3 here there
  here=$(cargo run -q --release --features "$features")
  there=$(cross "$crates" run -q --release --features "$features" --target "$target") || {
    echo "$there"
    return 1
  }
  printf '\n%s %s\n%s\n' "$target" "$features" "$there"
  size "${CARGO_TARGET_DIR:-target}/$target/release/motes-firmware"
  diff <(echo "$here") <(grep -v '^#' <<<"$there")
}

if [ "${1:-}" = fits ]; then
  cross core,alloc build -q --release --target thumbv7em-none-eabihf
  exit
fi
compare thumbv7em-none-eabihf core,alloc ""
compare thumbv7em-none-eabihf core,alloc catalogue
compare aarch64-unknown-linux-gnu std,panic_abort catalogue,std
echo "The bits are the same."
