//! One history's database: a SQLite file, or its own on the server in `SAYSO_TEST_POSTGRES`.

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use url::Url;
use uuid::Uuid;

pub struct Database<'a> {
    pub url: String,
    runtime: &'a Runtime,
    home: Home,
}

enum Home {
    Folder { _removed_on_drop: TempDir },
    Postgres { server: String, name: String },
}

impl<'a> Database<'a> {
    pub fn create(runtime: &'a Runtime) -> Self {
        let Ok(server) = std::env::var("SAYSO_TEST_POSTGRES") else {
            let folder = TempDir::new().unwrap();
            let url = format!("sqlite:{}", folder.path().join("sayso.db").display());
            return Self { url, runtime, home: Home::Folder { _removed_on_drop: folder } };
        };
        let name = format!("sayso_test_{}", Uuid::now_v7().simple());
        runtime.block_on(execute(&server, format!("CREATE DATABASE {name}"))).unwrap();
        let mut url = Url::parse(&server).expect("SAYSO_TEST_POSTGRES is a URL");
        url.set_path(&name);
        Self { url: url.into(), runtime, home: Home::Postgres { server, name } }
    }
}

impl Drop for Database<'_> {
    fn drop(&mut self) {
        if let Home::Postgres { server, name } = &self.home {
            let removal = execute(server, format!("DROP DATABASE {name} WITH (FORCE)"));
            let removed = self.runtime.block_on(removal);
            assert!(removed.is_ok() || std::thread::panicking(), "{name} is left: {removed:?}");
        }
    }
}

async fn execute(server: &str, sql: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(server).await?;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    connection.close().await
}
