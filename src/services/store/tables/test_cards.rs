//! Carries a click on a test card from the server that got it to `sayso doctor --live`.

use crate::{
    model::domain::id::RequestId,
    services::store::{
        Committed, Store, StoreError,
        db::sql::{Sql, params},
        write::{Guard, Write},
    },
};

impl Store {
    pub async fn add_test_card(&self, id: &RequestId) -> Result<(), StoreError> {
        self.execute(vec![Sql::new("INSERT INTO test_cards (id) VALUES ($1)", params![id])]).await
    }

    /// A conflict means that the test is over, or that someone else was first.
    pub async fn click_test_card(
        &self,
        id: &RequestId,
        click: &str,
    ) -> Result<Committed, StoreError> {
        let sql = "UPDATE test_cards SET click = $2 WHERE id = $1 AND click IS NULL";
        let guard = Guard::Statement(Sql::new(sql, params![id, click]));
        self.write(Write { guard, ..Write::default() }).await
    }

    pub async fn test_click(&self, id: &RequestId) -> Result<Option<String>, StoreError> {
        let sql = Sql::new("SELECT click FROM test_cards WHERE id = $1", params![id]);
        self.readers.row(sql).await?.map_or(Ok(None), |row| row.get("click"))
    }

    pub async fn remove_test_card(&self, id: &RequestId) -> Result<(), StoreError> {
        self.execute(vec![Sql::new("DELETE FROM test_cards WHERE id = $1", params![id])]).await
    }
}
