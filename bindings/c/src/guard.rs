//! The boundary: no panic crosses it, and every pointer is checked for null.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use motes::track::{Health, Verdict};
use motes::{Component, Error, Estimate};

use crate::{MotesErrorKind, MotesStatus, MotesVerdict};

/// Why a call failed, as `motes_error` and `motes_error_detail` give it.
#[derive(Default)]
pub struct Failure {
    pub kind: MotesErrorKind,
    pub message: CString,
    pub subject: CString,
    pub line: u64,
}

pub type Result<T> = std::result::Result<T, Failure>;

thread_local! {
    pub static LAST_ERROR: RefCell<Failure> = RefCell::default();
}

impl Failure {
    fn new(kind: MotesErrorKind, message: &str) -> Self {
        Self { kind, message: c_string(message), ..Self::default() }
    }

    fn status(&self) -> MotesStatus {
        match self.kind {
            MotesErrorKind::Argument => MotesStatus::InvalidArgument,
            MotesErrorKind::Filter => MotesStatus::FilterError,
            MotesErrorKind::Internal => MotesStatus::InternalError,
            _ => MotesStatus::FileError,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (kind, subject) = match &error {
            Error::InvalidArgument { name, .. } => (MotesErrorKind::Argument, (*name).into()),
            Error::Model(error) => (MotesErrorKind::Argument, error.key.clone()),
            Error::InvalidRequest { .. } => (MotesErrorKind::Argument, String::new()),
            Error::Io { path, .. } => (MotesErrorKind::Io, path.display().to_string()),
            Error::InvalidFile { path, .. } | Error::InvalidLine { path, .. } => {
                (MotesErrorKind::Contents, path.display().to_string())
            }
            Error::InvalidScenario { key, .. } => (MotesErrorKind::Scenario, key.clone()),
            Error::Checkpoint { fault, .. } => (MotesErrorKind::Checkpoint, fault.name().into()),
            _ => (MotesErrorKind::Filter, String::new()),
        };
        let line = if let Error::InvalidLine { line, .. } = error { line } else { 0 };
        Self { subject: c_string(&subject), line, ..Self::new(kind, &error.to_string()) }
    }
}

pub fn invalid(message: impl AsRef<str>) -> Failure {
    Failure::new(MotesErrorKind::Argument, message.as_ref())
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

pub fn guarded(work: impl FnOnce() -> Result<()>) -> MotesStatus {
    let panicked =
        |_| Err(Failure::new(MotesErrorKind::Internal, "a bug in motes; destroy this tracker"));
    let Err(failure) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) else {
        return MotesStatus::Ok;
    };
    let status = failure.status();
    LAST_ERROR.set(failure);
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

pub unsafe fn give(
    estimate: &Estimate,
    mean: (*mut f64, usize),
    covariance: (*mut f64, usize),
) -> Result<()> {
    if covariance.1 > 0 {
        unsafe { fill(covariance.0, covariance.1, estimate.covariance(), "covariance") }?;
    }
    unsafe { fill(mean.0, mean.1, estimate.mean(), "mean") }
}

/// Writes into the caller's variable, which may hold anything before.
pub unsafe fn put<T>(pointer: *mut T, value: T, name: &str) -> Result<()> {
    (!pointer.is_null())
        .then(|| unsafe { pointer.write(value) })
        .ok_or_else(|| invalid(format!("`{name}` is null")))
}

pub unsafe fn lend(own: &[u8], bytes: *mut *const u8, length: *mut usize) -> Result<()> {
    unsafe { put(bytes, own.as_ptr(), "bytes").and_then(|()| put(length, own.len(), "length")) }
}

/// The handle is null after a failure.
pub unsafe fn create<T>(handle: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    unsafe { put(handle, std::ptr::null_mut(), "the new handle") }?;
    unsafe { put(handle, Box::into_raw(Box::new(make()?)), "the new handle") }
}

pub unsafe fn destroy<T>(handle: *mut T) {
    if !handle.is_null() {
        drop(unsafe { Box::from_raw(handle) });
    }
}

pub fn names_of(components: &[Component]) -> Vec<CString> {
    components.iter().map(|component| c_string(component.name())).collect()
}

pub unsafe fn give_health(
    health: &Health,
    kept: &mut CString,
    verdict: *mut MotesVerdict,
    findings: *mut *const c_char,
) -> Result<()> {
    *kept = c_string(&serde_json::json!(health.findings).to_string());
    if !findings.is_null() {
        unsafe { findings.write(kept.as_ptr()) };
    }
    let answer = match health.verdict {
        Verdict::Ok => MotesVerdict::Ok,
        Verdict::Lost => MotesVerdict::Lost,
        _ => MotesVerdict::Warning,
    };
    unsafe { put(verdict, answer, "verdict") }
}
