//! The sums of totals. An account stores its sum as of one instant, and is moved to another by the
//! entries that end in between. So no read or write grows with the calls in the window.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    model::domain::{
        amount::Amount,
        time::Timestamp,
        total::{Account, Contributors, Entry, StoredSum, StoredSums, SumQuery, TotalsChange},
    },
    services::store::{
        Store, StoreError,
        db::{
            pool::Transaction,
            row::Row,
            sql::{Param, Sql, Table, params, to_json},
        },
        write::Write,
    },
};

const ACCOUNTS: Table = Table {
    head: "INSERT INTO accounts (account, amount, as_of, contributors)",
    tail: "ON CONFLICT (account) DO UPDATE SET amount = excluded.amount, as_of = excluded.as_of, \
           contributors = excluded.contributors",
};
const ENTRIES: Table =
    Table { head: "INSERT INTO account_entries (account, ends_at, call, amount)", tail: "" };

/// Each account, with the entries that it needs to be moved to any instant from `$1` to `$2`.
const WITH_NEAR_ENTRIES: &str = "SELECT accounts.*, ends_at, account_entries.amount AS added
    FROM accounts LEFT JOIN account_entries ON account_entries.account = accounts.account
    AND ends_at > CASE WHEN as_of < $1 THEN as_of ELSE $1 END
    AND ends_at <= CASE WHEN as_of > $2 THEN as_of ELSE $2 END
    WHERE accounts.account IN ";

/// The entries that ended from `$1` to `$2` and are still in their account's sum.
const ENDED: &str = "SELECT account, ends_at FROM account_entries
    WHERE ends_at >= $1 AND ends_at <= $2
    AND ends_at > (SELECT as_of FROM accounts WHERE accounts.account = account_entries.account)
    ORDER BY ends_at LIMIT $3";

/// The accounts of one read, or of one transaction.
#[derive(Default)]
pub struct Accounts {
    balances: BTreeMap<Account, Balance>,
    new_entries: Vec<Vec<Param>>,
}

struct Balance {
    amount: Amount,
    as_of: Timestamp,
    contributors: Contributors,
    /// The end and the amount of each entry that ends near `as_of`.
    near: Vec<(Timestamp, Amount)>,
    is_changed: bool,
}

impl Balance {
    fn empty(as_of: Timestamp) -> Self {
        let (amount, contributors) = Default::default();
        Self { amount, as_of, contributors, near: Vec::new(), is_changed: false }
    }

    /// Replicas' clocks differ, and a clock can be set back, so `now` may be before `as_of`.
    fn amount_at(&self, now: Timestamp) -> Amount {
        let between = |start, end| -> Amount {
            let ending =
                self.near.iter().filter(|(ends_at, _)| start < *ends_at && *ends_at <= end);
            ending.map(|(_, amount)| amount).sum()
        };
        &(&self.amount - &between(self.as_of, now)) + &between(now, self.as_of)
    }

    fn add(&mut self, ends_at: Timestamp, amount: Amount) {
        if ends_at > self.as_of {
            self.amount += &amount;
        }
        self.near.push((ends_at, amount));
    }
}

fn query<'a>(accounts: impl Iterator<Item = &'a Account>, from: Timestamp, to: Timestamp) -> Sql {
    let digests = BTreeSet::from_iter(accounts.map(|account| account.0.clone()));
    let mut sql = Sql::new(WITH_NEAR_ENTRIES, params![from, to]);
    sql.bind_set(&Vec::from_iter(digests));
    sql
}

fn amount(row: &Row, column: &str) -> Result<Amount, StoreError> {
    row.get::<&str>(column)?.parse().map_err(|_| StoreError::Unreadable("a total's sum".into()))
}

impl Accounts {
    fn read(rows: &[Row]) -> Result<Self, StoreError> {
        let mut accounts = Self::default();
        for row in rows {
            let account = Account(row.get("account")?);
            if !accounts.balances.contains_key(&account) {
                let balance = Balance {
                    amount: amount(row, "amount")?,
                    contributors: row.json("contributors")?,
                    ..Balance::empty(Timestamp(row.get("as_of")?))
                };
                accounts.balances.insert(account.clone(), balance);
            }
            if let Some(ends_at) = row.get("ends_at")?
                && let Some(balance) = accounts.balances.get_mut(&account)
            {
                balance.near.push((Timestamp(ends_at), amount(row, "added")?));
            }
        }
        Ok(accounts)
    }

    /// Reads, in one query, every account that these changes touch.
    pub async fn load(
        transaction: &mut Transaction,
        changes: &[&TotalsChange],
    ) -> Result<Self, StoreError> {
        let times = changes.iter().map(|change| change.now);
        let (Some(from), Some(to)) = (times.clone().min(), times.max()) else {
            return Ok(Self::default());
        };
        let accounts = changes.iter().flat_map(|change| change.accounts());
        Self::read(&transaction.rows(&query(accounts, from, to)).await?)
    }

    fn amount_at(&self, account: &Account, now: Timestamp) -> Amount {
        self.balances.get(account).map(|balance| balance.amount_at(now)).unwrap_or_default()
    }

    pub fn are_within_bounds(&self, TotalsChange { bounds, now, .. }: &TotalsChange) -> bool {
        bounds.iter().all(|bound| bound.holds_for(&self.amount_at(&bound.account, *now)))
    }

    pub async fn apply(
        &mut self,
        transaction: &mut Transaction,
        change: &TotalsChange,
    ) -> Result<(), StoreError> {
        let now = change.now;
        for entry @ Entry { account, call, ends_at, amount, .. } in &change.added {
            let balance = self.moved_to(account, now);
            balance.add(*ends_at, amount.clone());
            balance.contributors.add(entry, now);
            self.new_entries.push(params![&account.0, *ends_at, call, amount.to_string()]);
        }
        for Entry { account, call, ends_at, .. } in &change.removed {
            // The entry is absent if it has been pruned, or if its ledger is still being filled.
            let delete = "DELETE FROM account_entries WHERE account = $1 AND ends_at = $2 \
                          AND call = $3 RETURNING amount";
            for row in
                transaction.rows(&Sql::new(delete, params![&account.0, *ends_at, call])).await?
            {
                self.moved_to(account, now).add(*ends_at, -&amount(&row, "amount")?);
            }
        }
        for account in &change.aged {
            if self.balances.get(account).is_some_and(|balance| balance.as_of < now) {
                self.moved_to(account, now);
            }
        }
        Ok(())
    }

    fn moved_to(&mut self, account: &Account, now: Timestamp) -> &mut Balance {
        let balance = self.balances.entry(account.clone()).or_insert_with(|| Balance::empty(now));
        balance.amount = balance.amount_at(now);
        balance.as_of = now;
        balance.is_changed = true;
        balance
    }

    pub fn into_rows(self) -> Vec<(&'static Table, Vec<Param>)> {
        let changed = self.balances.into_iter().filter(|(_, balance)| balance.is_changed);
        let accounts = changed.map(|(account, Balance { amount, as_of, contributors, .. })| {
            (&ACCOUNTS, params![account.0, amount.to_string(), as_of, to_json(&contributors)])
        });
        accounts.chain(self.new_entries.into_iter().map(|row| (&ENTRIES, row))).collect()
    }
}

impl Store {
    pub async fn sums(
        &self,
        queries: &BTreeSet<SumQuery>,
        now: Timestamp,
    ) -> Result<StoredSums, StoreError> {
        let (current, past): (Vec<_>, Vec<_>) = queries.iter().partition(|it| it.past.is_none());
        let mut sums = StoredSums::new();
        if !current.is_empty() {
            let sql = query(current.iter().map(|it| &it.account), now, now);
            let accounts = Accounts::read(&self.readers.look_up(sql).await?)?;
            for wanted in current {
                let sum = accounts.balances.get(&wanted.account).map(|balance| StoredSum {
                    amount: balance.amount_at(now),
                    contributors: balance.contributors.clone(),
                });
                sums.insert(wanted.clone(), sum.unwrap_or_default());
            }
        }
        for wanted in past {
            let Some((at, newest_end)) = wanted.past else { continue };
            let amount = self.past_sum(&wanted.account, at, newest_end).await?;
            sums.insert(wanted.clone(), StoredSum { amount, ..StoredSum::default() });
        }
        Ok(sums)
    }

    /// Takes from the stored sum the entries that were added since. One statement reads both.
    async fn past_sum(
        &self,
        account: &Account,
        at: Timestamp,
        newest_end: Timestamp,
    ) -> Result<Amount, StoreError> {
        let mut sql = query([account].into_iter(), at, at);
        sql.push(" UNION ALL SELECT '', amount, ends_at, '', NULL, NULL FROM account_entries")
            .bind(" WHERE account = ?", &account.0)
            .bind(" AND ends_at > ?", newest_end);
        let rows = self.readers.rows(sql).await?;
        let is_later = |row: &Row| row.get::<&str>("account").is_ok_and(str::is_empty);
        let (later, own): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_later);
        let mut sum = Accounts::read(&own)?.amount_at(account, at);
        for row in &later {
            sum += &-&amount(row, "amount")?;
        }
        Ok(sum)
    }

    /// Takes some of the entries that ended since `from` out of their sums, so that a read after a
    /// quiet spell need not go through them. Returns the end of the last, unless there was none.
    pub async fn age_accounts(
        &self,
        from: Timestamp,
        now: Timestamp,
        limit: usize,
    ) -> Result<Option<Timestamp>, StoreError> {
        let rows = self.readers.rows(Sql::new(ENDED, params![from, now, limit as i64])).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        let last = Timestamp(last.get("ends_at")?);
        let aged = rows.iter().map(|row| row.get("account").map(Account));
        let totals =
            TotalsChange { aged: aged.collect::<Result<_, _>>()?, ..TotalsChange::at(last) };
        let _ =
            self.write(Write { totals: Some(totals), is_alone: true, ..Write::default() }).await?;
        Ok(Some(last))
    }

    /// Deletes some of the entries that ended by then, and the accounts that are left with none.
    /// Returns whether there were any.
    pub async fn prune_accounts(
        &self,
        ended_by: Timestamp,
        limit: usize,
    ) -> Result<bool, StoreError> {
        let oldest = "SELECT account, ends_at FROM account_entries WHERE ends_at <= $1
            AND ends_at <= (SELECT as_of FROM accounts WHERE accounts.account = account_entries.account)
            ORDER BY ends_at LIMIT $2";
        let rows = self.readers.rows(Sql::new(oldest, params![ended_by, limit as i64])).await?;
        let Some(last) = rows.last() else { return Ok(false) };
        let accounts: Vec<String> =
            rows.iter().map(|row| row.get("account")).collect::<Result<_, _>>()?;
        let mut entries = Sql::new(
            "DELETE FROM account_entries WHERE ends_at <= $1
             AND ends_at <= (SELECT as_of FROM accounts WHERE accounts.account = account_entries.account)
             AND account IN ",
            params![last.get::<i64>("ends_at")?],
        );
        entries.bind_set(&accounts);
        let mut emptied = Sql::new(
            "DELETE FROM accounts WHERE NOT EXISTS (
                SELECT 1 FROM account_entries WHERE account_entries.account = accounts.account
             ) AND account IN ",
            Vec::new(),
        );
        emptied.bind_set(&accounts);
        let write =
            Write { statements: vec![entries, emptied], is_alone: true, ..Write::default() };
        self.write(write).await.map(|_| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::store::db::plan::plan;

    #[test]
    fn a_sum_reads_only_the_entries_that_end_near_it() {
        let account = Account("a".into());
        let plan =
            plan(&query([&account].into_iter(), Timestamp::EPOCH, Timestamp::EPOCH)).concat();
        assert!(plan.contains("SEARCH accounts USING PRIMARY KEY (account=?)"), "{plan}");
        assert!(plan.contains("(account=? AND ends_at>? AND ends_at<?)"), "{plan}");
    }
}
