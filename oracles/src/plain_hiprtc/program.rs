//! A loop of direct hiprtc calls that shares no code with regscope: the oracle for machine code and compile time.
//!
//! Usage: `plain_hiprtc OUTPUT_DIRECTORY ARCH,.. SOURCE... -- FLAGS...`. Output files have the same names as those of
//! `regscope compile`.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::{env, fs, ptr};

type Program = *mut c_void;
type Text = *const c_char;

#[link(name = "hiprtc")]
unsafe extern "C" {
    fn hiprtcCreateProgram(_: *mut Program, _: Text, _: Text, _: c_int, _: *const Text, _: *const Text) -> c_int;
    fn hiprtcCompileProgram(_: Program, _: c_int, _: *const Text) -> c_int;
    fn hiprtcGetCodeSize(_: Program, _: *mut usize) -> c_int;
    fn hiprtcGetCode(_: Program, _: *mut u8) -> c_int;
    fn hiprtcDestroyProgram(_: *mut Program) -> c_int;
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (inputs, flags) = arguments.split_at(arguments.iter().position(|argument| argument == "--").unwrap());
    let [directory, architectures, sources @ ..] = inputs else { panic!("too few arguments") };
    for source in sources.iter().map(Path::new) {
        for arch in architectures.split(',') {
            let options = [&[format!("--offload-arch={arch}")], &flags[1..]].concat();
            let name = format!("{}.{arch}.rtc.hsaco", source.file_stem().unwrap().display());
            fs::write(Path::new(directory).join(name), compile_source(fs::read(source).unwrap(), options)).unwrap();
        }
    }
}

fn compile_source(source: Vec<u8>, options: Vec<String>) -> Vec<u8> {
    let source = CString::new(source).unwrap();
    let options: Vec<_> = options.into_iter().map(|option| CString::new(option).unwrap()).collect();
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let (mut program, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the declarations match hiprtc.h, the strings outlive the calls, and `code` has the size that hiprtc
    // reports.
    unsafe {
        assert_eq!(hiprtcCreateProgram(&mut program, source.as_ptr(), c"k.hip".as_ptr(), 0, ptr::null(), ptr::null()), 0);
        assert_eq!(hiprtcCompileProgram(program, options.len() as c_int, options.as_ptr()), 0);
        assert_eq!(hiprtcGetCodeSize(program, &mut size), 0);
        let mut code = vec![0; size];
        assert_eq!(hiprtcGetCode(program, code.as_mut_ptr()), 0);
        hiprtcDestroyProgram(&mut program);
        code
    }
}
