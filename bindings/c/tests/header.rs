//! The header in the repository is the one that the source gives.

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/lib.rs")
        .generate()
        .unwrap()
        .write(&mut generated);
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write("include/motes.h", &generated).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string("include/motes.h").unwrap(),
        String::from_utf8(generated).unwrap()
    );
}
