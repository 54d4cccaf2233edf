//! Prints `motes.h` from the C library's source. A package of its own needs no build of the library.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let here = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(here.join("cbindgen.toml"))?)
        .with_src(here.join("../c/src/lib.rs"))
        .generate()?
        .write(std::io::stdout());
    Ok(())
}
