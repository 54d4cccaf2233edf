//! The checks' state as named whole numbers, which is how a checkpoint holds it.
//!
//! A name that a checkpoint lacks reads as zero, which is every rule's fresh state, and a name that no
//! rule asks for is ignored. So rules can come and go, but a name must never change its meaning.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;

pub trait Bits: Copy {
    fn bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! bits {
    ($($kind:ty: $to:expr, $from:expr;)+) => {$(
        impl Bits for $kind {
            fn bits(self) -> u64 {
                $to(self)
            }

            fn from_bits(bits: u64) -> Self {
                $from(bits)
            }
        }
    )+};
}

bits! {
    u64: u64::from, u64::from;
    i64: i64::cast_unsigned, u64::cast_signed;
    f64: f64::to_bits, f64::from_bits;
    bool: u64::from, |bits| bits != 0;
}

/// One walk over the state either saves it or loads it.
pub struct Archive {
    pub entries: BTreeMap<String, u64>,
    loads: bool,
    prefix: String,
}

impl Archive {
    pub fn saving() -> Self {
        Self { entries: BTreeMap::new(), loads: false, prefix: String::new() }
    }

    pub fn loading(entries: BTreeMap<String, u64>) -> Self {
        Self { entries, loads: true, prefix: String::new() }
    }

    fn exchange(&mut self, name: &str, bits: u64) -> u64 {
        let name = format!("{}{name}", self.prefix);
        if self.loads {
            return self.entries.get(&name).copied().unwrap_or(0);
        }
        if bits != 0 {
            self.entries.insert(name, bits);
        }
        bits
    }

    pub fn field<T: Bits>(&mut self, name: &str, value: &mut T) {
        *value = T::from_bits(self.exchange(name, value.bits()));
    }

    pub fn list(&mut self, name: &str, values: &mut [f64]) {
        for (index, value) in values.iter_mut().enumerate() {
            self.field(&format!("{name}.{index}"), value);
        }
    }

    pub fn within(&mut self, name: &str, walk: &mut dyn FnMut(&mut Self)) {
        let length = self.prefix.len();
        self.prefix += name;
        self.prefix.push('.');
        walk(self);
        self.prefix.truncate(length);
    }
}
