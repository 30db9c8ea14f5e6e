//! Keeps the positive elements of an array. The declarations below are all the binding it takes.
//!
//!     rustc main.rs $(pkg-config --libs dynhlo) && ./main
use std::ffi::{c_char, c_void, CStr};
use std::ptr::{null, null_mut};

type Handle = *mut c_void;
const F32: i32 = 11;

#[link(name = "dynhlo")]
extern "C" {
    fn hlo_error_message(error: Handle) -> *const c_char;
    fn hlo_error_free(error: Handle);
    fn hlo_builder_new(name: *const c_char, parent: Handle) -> Handle;
    fn hlo_builder_free(builder: Handle);
    fn hlo_shape_of(builder: Handle, text: *const c_char) -> Handle;
    fn hlo_parameter(builder: Handle, number: i64, shape: Handle, name: *const c_char) -> Handle;
    fn hlo_constant_float(builder: Handle, kind: i32, value: f64) -> Handle;
    fn hlo_gt(builder: Handle, x: Handle, y: Handle) -> Handle;
    fn hlo_boolean_mask(builder: Handle, x: Handle, mask: Handle, dimension: i64) -> Handle;
    fn hlo_build(builder: Handle, root: Handle, module: *mut Handle) -> Handle;
    fn hlo_module_release(module: Handle);
    fn hlo_compile(module: Handle, options: *const c_void, executable: *mut Handle) -> Handle;
    fn hlo_executable_release(executable: Handle);
    fn hlo_run(
        executable: Handle,
        arguments: *const Handle,
        count: usize,
        options: *const c_void,
        result: *mut Handle,
    ) -> Handle;
    fn hlo_literal_new(
        kind: i32,
        dims: *const i64,
        rank: usize,
        data: *const c_void,
        literal: *mut Handle,
    ) -> Handle;
    fn hlo_literal_shape(literal: Handle) -> Handle;
    fn hlo_literal_data(literal: Handle) -> *const c_void;
    fn hlo_literal_release(literal: Handle);
    fn hlo_shape_dims(shape: Handle) -> *const i64;
}

/// Makes a call that returns an error and sets an output.
unsafe fn call(function: impl FnOnce(*mut Handle) -> Handle) -> Result<Handle, String> {
    let mut output = null_mut();
    let error = function(&mut output);
    if error.is_null() {
        return Ok(output);
    }
    let message = CStr::from_ptr(hlo_error_message(error)).to_string_lossy().into_owned();
    hlo_error_free(error);
    Err(message)
}

fn main() -> Result<(), String> {
    let values = [3.0f32, -1.0, 4.0, -1.5, 5.0];
    unsafe {
        let b = hlo_builder_new(b"positives\0".as_ptr().cast(), null_mut());
        let x = hlo_parameter(b, 0, hlo_shape_of(b, b"f32[<=1000]\0".as_ptr().cast()), null());
        let kept = hlo_boolean_mask(b, x, hlo_gt(b, x, hlo_constant_float(b, F32, 0.0)), 0);
        let module = call(|out| hlo_build(b, kept, out))?;
        let executable = call(|out| hlo_compile(module, null(), out))?;

        let size = values.len() as i64;
        let argument = call(|out| hlo_literal_new(F32, &size, 1, values.as_ptr().cast(), out))?;
        let result = call(|out| hlo_run(executable, &argument, 1, null(), out))?;
        let count = *hlo_shape_dims(hlo_literal_shape(result)) as usize;
        println!("{:?}", std::slice::from_raw_parts(hlo_literal_data(result).cast::<f32>(), count));

        hlo_literal_release(result);
        hlo_literal_release(argument);
        hlo_executable_release(executable);
        hlo_module_release(module);
        hlo_builder_free(b);
    }
    Ok(())
}
