//! An exact decimal, which no sum can round or overflow.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Neg, Sub},
    str::FromStr,
};

use bigdecimal::{BigDecimal, Signed};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Amount(BigDecimal);

impl Amount {
    pub fn is_negative(&self) -> bool {
        self.0.is_negative()
    }

    pub fn is_positive(&self) -> bool {
        self.0.is_positive()
    }
}

impl From<i64> for Amount {
    fn from(whole: i64) -> Self {
        Self(whole.into())
    }
}

impl FromStr for Amount {
    type Err = &'static str;

    /// Refuses an exponent, with which a few bytes could stand for a billion digits.
    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
        let number = is_plain.then(|| digits.parse().ok()).flatten();
        number.map(Self).ok_or("expected a number in plain digits, such as 50000 or 19.99")
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.0.to_plain_string();
        let has_fraction = digits.contains('.');
        f.write_str(if has_fraction {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            &digits
        })
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.to_string()
    }
}

impl TryFrom<String> for Amount {
    type Error = &'static str;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        digits.parse()
    }
}

impl AddAssign<&Self> for Amount {
    fn add_assign(&mut self, other: &Self) {
        self.0 += &other.0;
    }
}

impl Add for &Amount {
    type Output = Amount;

    fn add(self, other: Self) -> Amount {
        Amount(&self.0 + &other.0)
    }
}

impl Sub for &Amount {
    type Output = Amount;

    fn sub(self, other: Self) -> Amount {
        Amount(&self.0 - &other.0)
    }
}

impl Neg for &Amount {
    type Output = Amount;

    fn neg(self) -> Amount {
        Amount(-&self.0)
    }
}

impl<'a> Sum<&'a Self> for Amount {
    fn sum<I: Iterator<Item = &'a Self>>(amounts: I) -> Self {
        Self(amounts.map(|amount| &amount.0).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_exact_and_are_written_in_plain_digits() {
        let large = "1000000000000000000000000000000";
        for (terms, sum) in [
            (&["0.1", "0.2"][..], "0.3"),
            (&["0.75", "99.25"], "100"),
            (&["2.5", "-2.5"], "0"),
            (&[large, "0.000000000000000001", &format!("-{large}")], "0.000000000000000001"),
        ] {
            let terms = Vec::from_iter(terms.iter().map(|it| it.parse::<Amount>().unwrap()));
            assert_eq!(terms.iter().sum::<Amount>().to_string(), sum);
        }
        for text in ["", "1e999999999", "NaN", "1,5"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }
}
