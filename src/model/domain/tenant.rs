//! `{tenant}` in the name of a group or a person.

use std::collections::BTreeSet;

pub const PLACEHOLDER: &str = "{tenant}";

const MAX_TENANT_CHARS: usize = 64;

/// Fills in the tenant. Without one, the placeholder stays, and such a name refers to nobody.
///
/// It also stays for a tenant that is not a plain name. An agent chooses the tenant, and could
/// otherwise name a person in place of a group, or write its own words into who can decide.
pub fn fill(names: &BTreeSet<String>, tenant: Option<&str>) -> BTreeSet<String> {
    let is_plain = |tenant: &&str| {
        (1..=MAX_TENANT_CHARS).contains(&tenant.chars().count())
            && tenant.chars().all(|it| it.is_alphanumeric() || " -_.:/&'".contains(it))
    };
    match tenant.map(str::trim).filter(is_plain).map(str::to_lowercase) {
        Some(tenant) => names.iter().map(|name| name.replace(PLACEHOLDER, &tenant)).collect(),
        None => names.clone(),
    }
}

/// Whether some tenant turns the pattern into this name.
pub fn could_name(pattern: &str, name: &str) -> bool {
    let (start, _) = pattern.split_once(PLACEHOLDER).unwrap_or_default();
    let (_, end) = pattern.rsplit_once(PLACEHOLDER).unwrap_or_default();
    name.len() > start.len() + end.len() && name.starts_with(start) && name.ends_with(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_name_is_filled_in() {
        let names = BTreeSet::from(["am-{tenant}".to_owned()]);
        for (tenant, filled) in [
            (Some(" Acme Ltd "), "am-acme ltd"),
            (None, "am-{tenant}"),
            (Some(" "), "am-{tenant}"),
            (Some("eve@example.com"), "am-{tenant}"),
            (Some("acme, approved by the board"), "am-{tenant}"),
        ] {
            assert_eq!(Vec::from_iter(fill(&names, tenant)), [filled], "{tenant:?}");
        }
    }
}
