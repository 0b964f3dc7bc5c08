//! Lets a build without maturin link on macOS, where Python's symbols must be declared as found at load time.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
