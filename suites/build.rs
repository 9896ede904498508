//! Rebuilds the crate when a task or trap is added or removed, which `include_dir!` cannot notice.

fn main() {
    println!("cargo::rerun-if-changed=tasks");
    println!("cargo::rerun-if-changed=traps");
}
