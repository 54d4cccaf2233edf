//! Lays out the board's memory. The linker then refuses a program that does not fit.

fn main() -> std::io::Result<()> {
    let [flash, stack, rest] =
        if cfg!(feature = "catalogue") { [2048, 64, 448] } else { [250, 20, 72] };
    // The stack lies lowest, so that its overflow is a fault and not a silent write into the heap.
    let layout = format!(
        "MEMORY {{
          FLASH : ORIGIN = 0, LENGTH = {flash}K
          RAM : ORIGIN = 0x20000000 + {stack}K, LENGTH = {rest}K
        }}
        _stack_end = 0x20000000;
        _stack_start = ORIGIN(RAM);"
    );
    let folder = std::env::var("OUT_DIR").map_err(std::io::Error::other)?;
    println!("cargo::rustc-link-search={folder}");
    std::fs::write(format!("{folder}/memory.x"), layout)
}
