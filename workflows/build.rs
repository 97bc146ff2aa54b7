fn main() {
    // The files in kernels/ are embedded in the binary, and Cargo does not otherwise detect a file added there.
    println!("cargo::rerun-if-changed=kernels");
}
