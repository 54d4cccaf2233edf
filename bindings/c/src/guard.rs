//! The boundary: no panic crosses it, and every pointer is checked for null.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::MotesStatus;

pub struct Failure(pub MotesStatus, pub String);
pub type Result<T> = std::result::Result<T, Failure>;

thread_local! {
    pub static LAST_ERROR: RefCell<CString> = RefCell::default();
}

impl From<motes::Error> for Failure {
    fn from(error: motes::Error) -> Self {
        let status = match error {
            motes::Error::File(_) => MotesStatus::FileError,
            motes::Error::InvalidArgument { .. } | motes::Error::Model(_) => {
                MotesStatus::InvalidArgument
            }
            _ => MotesStatus::FilterError,
        };
        Self(status, error.to_string())
    }
}

pub fn invalid(message: impl Into<String>) -> Failure {
    Failure(MotesStatus::InvalidArgument, message.into())
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

pub fn guarded(work: impl FnOnce() -> Result<()>) -> MotesStatus {
    let panicked =
        |_| Err(Failure(MotesStatus::InternalError, "a bug in motes; destroy this tracker".into()));
    let Err(Failure(status, message)) =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
    else {
        return MotesStatus::Ok;
    };
    LAST_ERROR.set(c_string(&message));
    status
}

pub unsafe fn place<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    unsafe { pointer.as_mut() }.ok_or_else(|| invalid(format!("`{name}` is null")))
}

pub unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| invalid(format!("`{name}` is not UTF-8")))
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    unsafe { optional_text(pointer, name) }?.ok_or_else(|| invalid(format!("`{name}` is null")))
}

pub unsafe fn items<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() || count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("`{name}` is null, or its length is absurd")))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

/// Copies into the caller's array, which must have exactly the right length.
pub unsafe fn fill(pointer: *mut f64, length: usize, values: &[f64], name: &str) -> Result<()> {
    if pointer.is_null() || length != values.len() {
        return Err(invalid(format!("`{name}` must hold {} numbers", values.len())));
    }
    unsafe { pointer.copy_from_nonoverlapping(values.as_ptr(), length) };
    Ok(())
}
