//! Bindings to hiprtc and NVRTC, loaded at run time. Both have the same functions under different prefixes.

use std::error::Error as _;
use std::ffi::{CStr, CString, NulError, c_char, c_int, c_void};
use std::path::Path;
use std::{fs, ptr};

use libloading::{Library, Symbol};
use regscope_codeobject::Vendor;

use super::{CompilerOutput, InvocationError, LibraryCall};

type Handle = *mut c_void;
type CStringPointer = *const c_char;
type Create = unsafe extern "C" fn(
    *mut Handle,
    CStringPointer,
    CStringPointer,
    c_int,
    *const CStringPointer,
    *const CStringPointer,
) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;
type AddNameExpression = unsafe extern "C" fn(Handle, CStringPointer) -> c_int;
type Compile = unsafe extern "C" fn(Handle, c_int, *const CStringPointer) -> c_int;
type GetLoweredName = unsafe extern "C" fn(Handle, CStringPointer, *mut CStringPointer) -> c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> c_int;
type GetErrorString = unsafe extern "C" fn(c_int) -> CStringPointer;
type GetIsaCount = unsafe extern "C" fn(*mut usize) -> c_int;
type GetIsaName = unsafe extern "C" fn(usize, *mut CStringPointer) -> c_int;

type Result<T> = std::result::Result<T, InvocationError>;

const SUCCESS: c_int = 0;

#[derive(Clone, Copy)]
pub(super) struct RtcLibrary {
    vendor: Vendor,
    library: &'static Library,
}

impl RtcLibrary {
    pub fn load(vendor: Vendor, path: &Path) -> Result<Self> {
        // SAFETY: this runs the library's initialisers in a dedicated worker process. The library is never unloaded.
        let library = unsafe { Library::new(path) }.map_err(|error| InvocationError::LoadLibrary {
            library: path.to_owned(),
            // The source of the error is the text from `dlerror`.
            loader_message: error.source().unwrap_or(&error).to_string(),
        })?;
        Ok(Self { vendor, library: Box::leak(Box::new(library)) })
    }

    /// # Safety
    /// `F` must be the function's type as declared in the vendor's header.
    unsafe fn get_function<F>(&self, name: &str) -> Result<Symbol<'static, F>> {
        let prefix = match self.vendor {
            Vendor::Amd => "hiprtc",
            Vendor::Nvidia => "nvrtc",
        };
        // SAFETY: the caller guarantees that `F` is the function's type.
        unsafe { self.get_symbol(&format!("{prefix}{name}")) }
    }

    /// # Safety
    /// `F` must be the type of the symbol `name`.
    unsafe fn get_symbol<F>(&self, name: &str) -> Result<Symbol<'static, F>> {
        // SAFETY: the caller guarantees that `F` is the symbol's type.
        unsafe { self.library.get(name.as_bytes()) }.map_err(|_| InvocationError::MissingFunction(name.to_owned()))
    }

    pub fn compile_source(&self, call: &LibraryCall) -> Result<CompilerOutput> {
        let options = to_c_strings(&call.options)?;
        let options: Vec<CStringPointer> = options.iter().map(|option| option.as_ptr()).collect();
        let option_count = c_int::try_from(options.len()).unwrap_or(c_int::MAX);
        let expressions = to_c_strings(&call.name_expressions)?;
        let program = Program::new(*self, &CString::new(&*call.source)?)?;

        // SAFETY: the signatures match the header, `program.handle` is valid, and the strings outlive the calls.
        let status = unsafe {
            for expression in &expressions {
                self.get_function::<AddNameExpression>("AddNameExpression")?(program.handle, expression.as_ptr());
            }
            self.get_function::<Compile>("CompileProgram")?(program.handle, option_count, options.as_ptr())
        };
        let mut log = String::from_utf8_lossy(&program.read_output("ProgramLog")?).replace('\0', "");
        if status != SUCCESS && log.trim().is_empty() {
            // SAFETY: the signature matches the header, and the function returns a static string for any status.
            log = unsafe { copy_c_string(self.get_function::<GetErrorString>("GetErrorString")?(status)) };
        }
        let code = program.read_output(match self.vendor {
            Vendor::Amd if call.emit_bitcode => "Bitcode",
            Vendor::Amd => "Code",
            Vendor::Nvidia => "CUBIN",
        })?;
        // hiprtc then links the output as bitcode, which fails if the output is a precompiled header.
        if status != SUCCESS && (!call.emit_bitcode || code.is_empty()) {
            return Ok(CompilerOutput { log, ..CompilerOutput::default() });
        }
        let lowered_names = expressions.iter().map(|name| program.get_lowered_name(name)).collect::<Result<_>>()?;
        Ok(CompilerOutput { is_success: true, log, code, lowered_names })
    }

    pub fn list_targets(&self) -> Result<Vec<String>> {
        match self.vendor {
            Vendor::Amd => self.list_comgr_targets(),
            Vendor::Nvidia => self.list_nvrtc_targets(),
        }
    }

    /// hiprtc has no target query. It compiles through comgr, which it loads when the first program is created.
    fn list_comgr_targets(&self) -> Result<Vec<String>> {
        drop(Program::new(*self, c"\n")?);
        let maps_path = Path::new("/proc/self/maps");
        let maps = fs::read_to_string(maps_path).map_err(InvocationError::for_path(maps_path))?;
        let mut paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
        let path = paths.find(|path| path.contains("/libamd_comgr")).ok_or(InvocationError::ComgrNotLoaded)?;
        let comgr = Self::load(self.vendor, Path::new(path))?;

        // SAFETY: the signatures match amd_comgr.h; each index is less than `count`, and yields a static string.
        unsafe {
            let get_count = comgr.get_symbol::<GetIsaCount>("amd_comgr_get_isa_count")?;
            let get_name = comgr.get_symbol::<GetIsaName>("amd_comgr_get_isa_name")?;
            let mut count = 0;
            get_count(&mut count);
            let read_target = |index| {
                let mut name = ptr::null();
                get_name(index, &mut name);
                copy_c_string(name).trim_start_matches("amdgcn-amd-amdhsa--").to_owned()
            };
            Ok((0..count).map(read_target).collect())
        }
    }

    fn list_nvrtc_targets(&self) -> Result<Vec<String>> {
        type GetNumbers = unsafe extern "C" fn(*mut c_int) -> c_int;
        // SAFETY: the signatures match nvrtc.h, and `numbers` has the length that NVRTC returned.
        unsafe {
            let mut count = 0;
            self.get_function::<GetNumbers>("GetNumSupportedArchs")?(&mut count);
            let mut numbers = vec![0; count.try_into().unwrap_or(0)];
            self.get_function::<GetNumbers>("GetSupportedArchs")?(numbers.as_mut_ptr());
            Ok(numbers.iter().map(|number| format!("sm_{number}")).collect())
        }
    }
}

struct Program {
    library: RtcLibrary,
    handle: Handle,
}

impl Program {
    fn new(library: RtcLibrary, source: &CStr) -> Result<Self> {
        let mut handle = ptr::null_mut();
        let name = CString::new(crate::translation_unit::FILE_NAME)?;
        // SAFETY: the signature matches the header, both strings are copied, and the header count is 0.
        let status = unsafe {
            let create = library.get_function::<Create>("CreateProgram")?;
            create(&mut handle, source.as_ptr(), name.as_ptr(), 0, ptr::null(), ptr::null())
        };
        if status == SUCCESS { Ok(Self { library, handle }) } else { Err(InvocationError::CreateProgram(status)) }
    }

    /// Reads an output through `Get{output_name}Size` and `Get{output_name}`; empty if the program has no such output.
    fn read_output(&self, output_name: &str) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the signatures match the header, and `bytes` holds `size` bytes plus a NUL terminator.
        unsafe {
            self.library.get_function::<GetSize>(&format!("Get{output_name}Size"))?(self.handle, &mut size);
            let mut bytes = vec![0; size + 1];
            if size > 0 {
                self.library.get_function::<GetBytes>(&format!("Get{output_name}"))?(self.handle, bytes.as_mut_ptr());
            }
            bytes.truncate(size);
            Ok(bytes)
        }
    }

    /// Returns the mangled name of `expression`, or `None` if it has no symbol.
    fn get_lowered_name(&self, expression: &CStr) -> Result<Option<String>> {
        let mut name = ptr::null();
        // SAFETY: the signature matches the header, and `name` stays null or is valid for the program's lifetime.
        unsafe {
            self.library.get_function::<GetLoweredName>("GetLoweredName")?(self.handle, expression.as_ptr(), &mut name);
            Ok(Some(copy_c_string(name)).filter(|name| !name.is_empty()))
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the signature matches the header, and the handle is not used again.
        unsafe {
            if let Ok(destroy) = self.library.get_function::<Destroy>("DestroyProgram") {
                destroy(&mut self.handle);
            }
        }
    }
}

fn to_c_strings(texts: &[String]) -> std::result::Result<Vec<CString>, NulError> {
    texts.iter().map(|text| CString::new(&**text)).collect()
}

/// # Safety
/// `pointer` must be null or point to a valid C string.
unsafe fn copy_c_string(pointer: CStringPointer) -> String {
    // SAFETY: the caller guarantees that a non-null `pointer` is a valid C string.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}
