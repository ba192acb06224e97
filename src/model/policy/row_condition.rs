//! A `when` condition over audit rows.

use std::collections::BTreeMap;

use super::condition::{Budget, Condition, Scope};
use crate::model::domain::{
    audit::AuditRow,
    call::Risk,
    json::{Json, RawJson},
};

const VARIABLES: &str = "args tool agent tenant requested_by effect risk seq at event request call \
    actor via detail LOW MEDIUM HIGH CRITICAL";

#[derive(Debug)]
pub struct RowCondition(Condition);

impl RowCondition {
    pub fn new(source: &str) -> Result<Self, String> {
        Condition::compile_over(source, &Vec::from_iter(VARIABLES.split(' '))).map(Self)
    }

    /// False for a row that lacks what the condition reads. An error means that the row cannot be
    /// judged, as when an amount is text. Such a row must be shown, or an agent could hide a call.
    pub fn holds(&self, row: &AuditRow) -> Result<bool, String> {
        let budget = Budget::default();
        let scope = scope(&self.0, row, &budget).ok_or("the row's detail cannot be read")?;
        match self.0.holds(&scope) {
            Err(_) if self.0.only_lacks_values(&scope) => Ok(false),
            result => result,
        }
    }
}

fn scope<'a>(condition: &'a Condition, row: &AuditRow, budget: &'a Budget) -> Option<Scope<'a>> {
    let mut scope = Scope::of_risk_levels(condition, budget);
    scope.set_number("seq", row.seq);
    scope.set_time("at", row.at);
    scope.set_text("event", &row.event);
    scope.set_text("requested_by", "");
    for (name, text) in [
        ("agent", &row.agent),
        ("tenant", &row.tenant),
        ("request", &row.request),
        ("call", &row.call),
        ("tool", &row.tool),
        ("actor", &row.actor),
        ("via", &row.via),
    ] {
        scope.set_text(name, text.as_deref().unwrap_or_default());
    }
    // Each member is parsed separately, since the arguments may already be nested to the depth
    // limit.
    let members: BTreeMap<String, RawJson> = serde_json::from_str(row.detail.text()).ok()?;
    let mut detail = Vec::new();
    for (key, value) in members {
        let value = value.parse().ok()?;
        match (key.as_str(), &value) {
            ("arguments", _) => scope.set_json("args", &value),
            ("requested_by" | "effect", Json::String(text)) => scope.set_text(&key, text),
            ("risk", Json::String(text)) => {
                scope.set_number("risk", text.parse::<Risk>().ok()? as i64);
            }
            _ => {}
        }
        detail.push((key, value));
    }
    scope.set_json("detail", &Json::Object(detail));
    Some(scope)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::domain::{
        audit::{AuditEntry, AuditRow, Detail},
        call::Via,
        json::MAX_DEPTH,
    };

    fn on_detail(source: &str, detail: &str) -> Result<bool, String> {
        let at = "2026-08-01T09:00:00Z".parse().unwrap();
        let entry =
            AuditEntry::new(at, &Detail::CancelledLate {}).by(Some("mia@example.com"), Via::Person);
        let detail = RawJson::new(detail).unwrap();
        let row = AuditRow { event: "approved".to_owned(), detail, ..entry.row().clone() };
        RowCondition::new(source)?.holds(&row)
    }

    fn on_arguments(source: &str, arguments: &str) -> Result<bool, String> {
        on_detail(source, &format!(r#"{{"arguments":{arguments}}}"#))
    }

    #[test]
    fn it_reads_the_row_and_the_facts_of_its_call() {
        let detail = r#"{"arguments":{"amount":12000},"requested_by":"otto@example.com",
            "effect":"write","risk":"high","voters":[{"tier":"manager"}]}"#;
        for source in [
            "args.amount > 10000 && requested_by == 'otto@example.com'",
            "effect == 'write' && risk > MEDIUM && risk < CRITICAL",
            "event == 'approved' && actor.startsWith('mia@') && via == 'person' && seq == 0",
            "at.getHours() == 9 && at < timestamp('2026-10-01T00:00:00Z')",
            "detail.voters.all(voter, voter.tier == 'manager')",
            "agent + tenant + request + call + tool == ''",
        ] {
            assert_eq!(on_detail(source, detail), Ok(true), "{source}");
            assert_eq!(on_detail(&format!("!({source})"), detail), Ok(false), "{source}");
        }
    }

    #[test]
    fn a_huge_value_fails_only_the_conditions_that_read_it() {
        let arguments = format!(r#"{{"amount":5,"rows":[{}0]}}"#, "0,".repeat(50_000));
        assert_eq!(on_arguments("args.amount == 5 && !has(args.note)", &arguments), Ok(true));
        for source in ["has(args.rows)", "size(args) == 2", "args['amount'] == 5"] {
            assert_eq!(on_arguments(source, &arguments), Err("it reads over 50000 values".into()));
        }
    }

    #[test]
    fn large_integers_are_exact() {
        let arguments = r#"{"id":9007199254740993}"#;
        assert_eq!(on_arguments("args.id == 9007199254740993", arguments), Ok(true));
        assert_eq!(on_arguments("args.id == 9007199254740992", arguments), Ok(false));
    }

    #[test]
    fn a_row_that_lacks_what_is_read_does_not_match() {
        for source in ["args.amount > 1", "!has(args.amount)", "risk >= LOW", "detail.error != ''"]
        {
            assert_eq!(on_detail(source, "{}"), Ok(false), "{source}");
        }
        for source in ["args.total > 1 || args.order > 9", "args.items.exists(it, it.total > 1)"] {
            assert_eq!(on_arguments(source, r#"{"order":7}"#), Ok(false), "{source}");
        }
    }

    #[test]
    fn a_value_of_another_type_is_never_taken_for_false() {
        let arguments = r#"{"amount":"50000","none":null,"items":[{},{"amount":"50000"},{}]}"#;
        for source in [
            "args.amount > 10000",
            "args.none > 10000",
            "args.total > 10000 || args.amount > 10000 || args.sum > 10000",
            "args.items.exists(it, it.amount > 10000)",
            "args.items.filter(it, it.amount > 10000).size() > 0",
            "args.amount",
        ] {
            assert!(on_arguments(source, arguments).is_err(), "{source}");
        }
    }

    #[test]
    fn the_deepest_arguments_are_read() {
        let open = "[".repeat(MAX_DEPTH - 1);
        let close = "]".repeat(MAX_DEPTH - 1);
        let arguments = format!(r#"{{"amount":2,"deep":{open}{close}}}"#);
        assert_eq!(on_arguments("args.amount == 2", &arguments), Ok(true));
    }

    #[test]
    fn a_name_that_no_row_has_is_refused() {
        let fault = RowCondition::new("annotations.safe").unwrap_err();
        assert!(fault.starts_with("there is no variable \"annotations\""), "{fault}");
    }
}
