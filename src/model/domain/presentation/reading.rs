//! Amounts of money and times, as people read them.

use iso_currency::Currency;

use crate::model::domain::time::Timestamp;

/// No real amount is longer.
const MAX_DIGITS: usize = 30;

pub fn currency(code: &str) -> Option<Currency> {
    Currency::from_code(&code.trim().to_ascii_uppercase())
}

/// This works on the digits, so nothing is ever rounded. `None` if the currency cannot hold it.
pub fn money(amount: &str, code: &str, is_in_minor_units: bool) -> Option<String> {
    let currency = currency(code)?;
    let decimals = usize::from(currency.exponent()?);
    let (sign, unsigned) = amount.strip_prefix('-').map_or(("", amount), |rest| ("-", rest));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |text: &str| {
        (1..=MAX_DIGITS).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_digit())
    };
    if !is_digits(whole) || !is_digits(fraction) {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let places = if is_in_minor_units { 0 } else { decimals };
    if fraction.len() > places {
        return None;
    }
    let minor = format!("{whole}{fraction:0<places$}");
    let minor = format!("{:0>width$}", minor.trim_start_matches('0'), width = decimals + 1);
    let (whole, fraction) = minor.split_at(minor.len() - decimals);
    let point = if decimals == 0 { "" } else { "." };
    Some(format!("{sign}{}{point}{fraction} {}", grouped(whole), currency.code()))
}

/// Sets a comma between each three digits.
pub fn grouped(digits: &str) -> String {
    Vec::from_iter(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy)).join(",")
}

/// Reads RFC 3339, or Unix time from 2001 to 2286, where seconds and milliseconds differ in length.
pub fn time(text: &str) -> Option<Timestamp> {
    match text.parse::<i64>() {
        Ok(seconds @ 1_000_000_000..10_000_000_000) => Some(Timestamp(seconds * 1_000_000)),
        Ok(millis @ 1_000_000_000_000..10_000_000_000_000) => Some(Timestamp(millis * 1000)),
        Ok(_) => None,
        Err(_) => text.parse().ok(),
    }
}
