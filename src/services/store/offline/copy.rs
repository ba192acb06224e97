//! Copying a SQLite database into PostgreSQL. Tables and columns are read from the source, so a
//! migration that adds one needs no change here.

use std::{fmt::Write as _, path::Path};

use anyhow::{Context, bail, ensure};
use rusqlite::{Row, types::ValueRef};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::services::store::{
    db::{connect::lock_sqlite, migrations, schema, sqlite::message_only},
    tables::restores,
};

const CHUNK_BYTES: usize = 256 * 1024;

const TABLES: &str = "SELECT name FROM sqlite_schema WHERE type = 'table' \
                      AND name NOT GLOB 'sqlite_*' AND name <> '_sqlx_migrations' ORDER BY rowid";

/// Returns the number of rows copied, and calls `progress` with the rows done and the total.
/// The tables are created and filled in one transaction, so a failure leaves the target empty.
pub async fn copy_to_postgres(
    path: &Path,
    url: &str,
    progress: impl Fn(u64, u64),
) -> anyhow::Result<u64> {
    let (mut source, versions) = schema::read_sqlite(path)?;
    let Some(_lock) = lock_sqlite(path)? else {
        bail!("another sayso is using {}; stop the server first", path.display())
    };
    let source = source.transaction()?;
    let cannot_read =
        |error| message_only(error).context(format!("cannot read {}", path.display()));
    let tables = list_tables(&source).map_err(cannot_read)?;
    let is_backup = restores::is_backup(&source).map_err(cannot_read)?;
    let total = tables.iter().map(|table| table.rows).sum();

    let mut target = schema::connect_postgres(url).await.context("cannot open the target")?;
    require_empty(&mut target).await.context("cannot copy to the target")?;
    let mut target = target.begin().await?;
    // The rows must go into the schema that they were written for. Later migrations then convert them.
    migrations::migrate_postgres_to(&mut target, &versions)
        .await
        .context("cannot create the tables")?;
    let mut done = 0;
    for table in &tables {
        let copied = copy_table(table, &source, &mut target, || {
            done += 1;
            progress(done, total);
        });
        copied
            .await
            .with_context(|| format!("nothing was copied, because of table {}", table.name))?;
    }
    migrations::migrate_postgres(&mut target).await.context("cannot migrate the copy")?;
    restores::carry_over(is_backup, &mut target).await?;
    target.commit().await.context("PostgreSQL did not confirm the copy")?;
    Ok(total)
}

async fn require_empty(target: &mut PgConnection) -> anyhow::Result<()> {
    migrations::refuse_newer(&schema::postgres_versions(target).await?)?;
    let sql = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()";
    let tables: i64 = sqlx::query_scalar(sql).fetch_one(target).await?;
    ensure!(tables == 0, "it is not empty; give a new database, on which no sayso has started");
    Ok(())
}

struct SourceTable {
    name: String,
    columns: Vec<String>,
    rows: u64,
}

fn list_tables(source: &rusqlite::Connection) -> rusqlite::Result<Vec<SourceTable>> {
    let mut names = source.prepare(TABLES)?;
    let mut columns = source.prepare("SELECT name FROM pragma_table_info(?)")?;
    let tables = names.query_map([], |row| {
        let name: String = row.get(0)?;
        let columns = columns.query_map([&name], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let count = format!("SELECT count(*) FROM {}", quoted(&name));
        let rows: i64 = source.query_one(&count, [], |row| row.get(0))?;
        Ok(SourceTable { name, columns, rows: rows as u64 })
    });
    tables?.collect()
}

async fn copy_table(
    table: &SourceTable,
    source: &rusqlite::Connection,
    target: &mut PgConnection,
    mut count_row: impl FnMut(),
) -> anyhow::Result<()> {
    let columns = Vec::from_iter(table.columns.iter().map(|name| quoted(name))).join(", ");
    let table = quoted(&table.name);

    // A migration may have inserted a first row, as it does in `audit_head`. An empty table is left
    // alone, because an older audit table rejects every DELETE, even one that matches no row.
    let has_rows = AssertSqlSafe(format!("SELECT EXISTS (SELECT FROM {table})"));
    if sqlx::query_scalar(has_rows).fetch_one(&mut *target).await? {
        sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *target).await?;
    }

    let mut query =
        source.prepare(&format!("SELECT {columns} FROM {table}")).map_err(message_only)?;
    let mut rows = query.raw_query();
    let statement = format!("COPY {table} ({columns}) FROM STDIN (FORMAT csv)");
    let mut sink = target.copy_in_raw(&statement).await?;
    let (mut chunk, mut sent) = (String::new(), 0);
    while let Some(row) = rows.next().map_err(message_only)? {
        write_csv(row, &mut chunk)?;
        if chunk.len() >= CHUNK_BYTES {
            sink.send(chunk.as_bytes()).await?;
            chunk.clear();
        }
        sent += 1;
        count_row();
    }
    sink.send(chunk.as_bytes()).await?;
    let taken = sink.finish().await?;
    ensure!(taken == sent, "PostgreSQL took {taken} of its {sent} rows");
    Ok(())
}

/// Text is always in quotes, which is how PostgreSQL tells an empty one from NULL.
fn write_csv(row: &Row, csv: &mut String) -> anyhow::Result<()> {
    for index in 0..row.as_ref().column_count() {
        if index > 0 {
            csv.push(',');
        }
        match row.get_ref(index)? {
            ValueRef::Null => {}
            ValueRef::Integer(number) => write!(csv, "{number}")?,
            ValueRef::Text(text) => csv.push_str(&quoted(str::from_utf8(text)?)),
            ValueRef::Real(_) | ValueRef::Blob(_) => {
                bail!("a value is neither text nor an integer")
            }
        }
    }
    csv.push('\n');
    Ok(())
}

/// Quotes a SQL identifier or a CSV field, which follow the same rule.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
