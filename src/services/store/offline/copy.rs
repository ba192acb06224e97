//! Copying a SQLite database into PostgreSQL. Tables and columns are read from the source, so a
//! migration that adds one needs no change here.

use std::{fmt::Write as _, path::Path};

use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, Connection, PgConnection, Row, SqliteConnection, TypeInfo, ValueRef,
    migrate::Migrator, sqlite::SqliteRow,
};

use crate::services::store::{
    db::{connect::lock_sqlite, schema},
    tables::restores,
};

const CHUNK_BYTES: usize = 256 * 1024;

const TABLES: &str = "SELECT name FROM sqlite_schema WHERE type = 'table' \
                      AND name NOT GLOB 'sqlite_*' AND name <> '_sqlx_migrations' ORDER BY rowid";

/// One transaction, which also makes the tables: after a failure the target is as empty as before.
/// `progress` hears of the rows done and the rows in all. Returns the latter.
pub async fn copy_to_postgres(
    path: &Path,
    url: &str,
    progress: impl Fn(u64, u64),
) -> anyhow::Result<u64> {
    let (mut source, versions) = schema::read_sqlite(path).await?;
    let Some(_lock) = lock_sqlite(path)? else {
        bail!("another sayso is using {}; stop the server first", path.display())
    };
    let mut source = source.begin().await?;
    let tables: Vec<String> = sqlx::query_scalar(TABLES).fetch_all(&mut *source).await?;
    let mut total = 0;
    for table in &tables {
        let count = AssertSqlSafe(format!("SELECT count(*) FROM {}", quoted(table)));
        total += sqlx::query_scalar::<_, u64>(count).fetch_one(&mut *source).await?;
    }

    let mut target = schema::connect_postgres(url).await.context("cannot open the target")?;
    require_empty(&mut target).await.context("cannot copy to the target")?;
    let mut target = target.begin().await?;
    // First only the source's migrations, so that the later ones find its rows as they expect them.
    let shared = schema::POSTGRES.iter().filter(|step| versions.contains(&step.version));
    let shared = Migrator::with_migrations(shared.cloned().collect());
    shared.run(&mut *target).await.context("cannot create the tables")?;
    let mut done = 0;
    for table in &tables {
        let copied = copy_table(table, &mut source, &mut target, || {
            done += 1;
            progress(done, total);
        });
        copied.await.with_context(|| format!("nothing was copied, because of table {table}"))?;
    }
    schema::POSTGRES.run(&mut *target).await.context("cannot migrate the copy")?;
    restores::carry_over(&mut source, &mut target).await?;
    target.commit().await.context("PostgreSQL did not confirm the copy")?;
    Ok(total)
}

async fn require_empty(target: &mut PgConnection) -> anyhow::Result<()> {
    schema::refuse_newer(&schema::postgres_versions(target).await?)?;
    let sql = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()";
    let tables: i64 = sqlx::query_scalar(sql).fetch_one(target).await?;
    ensure!(tables == 0, "it is not empty; give a new database, on which no sayso has started");
    Ok(())
}

async fn copy_table(
    table: &str,
    source: &mut SqliteConnection,
    target: &mut PgConnection,
    mut count_row: impl FnMut(),
) -> anyhow::Result<()> {
    let columns = sqlx::query_scalar("SELECT name FROM pragma_table_info($1)").bind(table);
    let columns: Vec<String> = columns.fetch_all(&mut *source).await?;
    let columns = Vec::from_iter(columns.iter().map(|name| quoted(name))).join(", ");
    let table = quoted(table);

    // A migration may have put in a first row, as for the chain's head. The audit log refuses even
    // a deletion of nothing.
    let has_rows = AssertSqlSafe(format!("SELECT EXISTS (SELECT FROM {table})"));
    if sqlx::query_scalar(has_rows).fetch_one(&mut *target).await? {
        sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *target).await?;
    }

    let mut rows =
        sqlx::query(AssertSqlSafe(format!("SELECT {columns} FROM {table}"))).fetch(source);
    let statement = format!("COPY {table} ({columns}) FROM STDIN (FORMAT csv)");
    let mut sink = target.copy_in_raw(&statement).await?;
    let (mut chunk, mut sent) = (String::new(), 0);
    while let Some(row) = rows.try_next().await? {
        write_csv(&row, &mut chunk)?;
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
fn write_csv(row: &SqliteRow, csv: &mut String) -> anyhow::Result<()> {
    for index in 0..row.len() {
        if index > 0 {
            csv.push(',');
        }
        let value = row.try_get_raw(index)?;
        match value.type_info().name() {
            _ if value.is_null() => {}
            "INTEGER" => write!(csv, "{}", row.try_get::<i64, _>(index)?)?,
            _ => csv.push_str(&quoted(row.try_get(index)?)),
        }
    }
    csv.push('\n');
    Ok(())
}

/// SQL's names and CSV's fields are quoted alike.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
