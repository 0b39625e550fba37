//! The one place that draws random numbers.

use uuid::Uuid;

/// Up to 12 random upper-case hex digits.
pub fn hex(digits: usize) -> String {
    format!("{:X}", Uuid::new_v4().simple())[..digits].to_owned()
}

pub fn below(limit: u64) -> u64 {
    Uuid::new_v4().as_u64_pair().1 % limit
}

pub fn uuid() -> String {
    Uuid::new_v4().to_string()
}

pub const SECRET_DIGITS: usize = 32;

/// Lower-case hex digits that hold 122 bits from the system's secure source.
pub fn secret() -> String {
    Uuid::new_v4().simple().to_string()
}
