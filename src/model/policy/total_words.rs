//! A total in the words and formats of the call that it is shown with.

use std::time::Duration;

use super::total::Total;
use crate::model::domain::{
    amount::Amount,
    call::Call,
    presentation::{counted, grouped},
    total::TotalValue,
};

/// Money goes "to" these, and is "for" anything else.
const PARTIES: [&str; 9] = [
    "account",
    "beneficiary",
    "customer",
    "merchant",
    "payee",
    "recipient",
    "supplier",
    "user",
    "vendor",
];

impl Total {
    /// Such as `620.00 EUR to this customer in 24 hours, with this one`.
    pub fn describe(&self, value: &TotalValue, call: &Call) -> String {
        let (figure, is_money) = self.figure(&value.amount, call);
        let mut words = format!("{figure}{} in {}", self.whose(call, is_money), span(self.window));
        if value.includes_call {
            words += ", with this one";
        }
        if let Some(amount) = &value.with_waiting {
            let (figure, _) = self.figure(amount, call);
            words += &format!("; {figure} with those that wait before it in its batch");
        }
        if is_money && !self.has_one_currency(call) {
            words += ", if all are in this currency";
        }
        words
    }

    fn has_one_currency(&self, call: &Call) -> bool {
        let is_alike = |path: &str| self.per_parts().any(|part| argument(part) == Some(path));
        let summed = self.sum.as_ref().and_then(|sum| argument(&sum.source));
        summed.is_some_and(|path| call.formats.has_one_currency(path, is_alike))
    }

    /// Also returns whether it is money.
    fn figure(&self, amount: &Amount, call: &Call) -> (String, bool) {
        let digits = amount.to_string();
        let Some(sum) = &self.sum else {
            return (counted(digits.parse().unwrap_or(usize::MAX), "call"), false);
        };
        let money = argument(&sum.source)
            .and_then(|path| call.formats.money(path, &digits, &call.arguments.parse()));
        match (money, digits.split_once('.')) {
            (Some(money), _) => (money, true),
            (None, Some((whole, fraction))) => (format!("{}.{fraction}", grouped(whole)), false),
            (None, None) => (grouped(&digits), false),
        }
    }

    fn whose(&self, call: &Call, is_money: bool) -> String {
        let Some(per) = &self.per else { return String::new() };
        let noun = |part: &str| match (part, argument(part)) {
            ("tenant" | "agent" | "tool", _) => Some(part.to_owned()),
            ("requested_by", _) => Some("requester".to_owned()),
            (_, Some(path)) => {
                let name = call.formats.label(path).unwrap_or(path).to_lowercase();
                Some(name.replace(['_', '.'], " ").trim_end_matches(" id").to_owned())
            }
            (_, None) => None,
        };
        match self.per_parts().map(noun).collect::<Option<Vec<_>>>() {
            Some(nouns) if is_money && PARTIES.contains(&nouns[0].as_str()) => {
                format!(" to this {}", nouns.join(" and "))
            }
            Some(nouns) => format!(" for this {}", nouns.join(" and ")),
            None => format!(" with the same {}", per.source),
        }
    }

    /// The items of `per` if it is a list, and otherwise all of it.
    fn per_parts(&self) -> impl Iterator<Item = &str> {
        let sources = self.per.iter().map(|per| per.source.trim().trim_matches(['[', ']']));
        sources.flat_map(|source| source.split(',')).map(str::trim)
    }
}

/// The path of the argument, if the expression is nothing but one argument.
fn argument(source: &str) -> Option<&str> {
    let is_path = |path: &&str| path.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
    source.trim().strip_prefix("args.").filter(is_path)
}

fn span(window: Duration) -> String {
    let seconds = window.as_secs() as usize;
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    // People say "in 24 hours", and not "in 1 day".
    let fits = |(size, _): &(usize, &str)| {
        seconds.is_multiple_of(*size) && (seconds, *size) != (86_400, 86_400)
    };
    let (size, unit) = units.into_iter().find(fits).unwrap_or((1, "second"));
    counted(seconds / size, unit)
}
