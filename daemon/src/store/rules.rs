//! The `logged_rules` table.

use std::collections::BTreeSet;

use rusqlite::Result;

use super::Tx;

impl Tx<'_> {
    pub fn knows_rules(&self) -> Result<bool> {
        self.0.prepare_cached("SELECT 1 FROM logged_rules")?.exists([])
    }

    /// Returns those that were there before.
    pub fn replace_rules(&self, rules: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut removal = self.0.prepare("DELETE FROM logged_rules RETURNING rule")?;
        let earlier = removal.query_map([], |row| row.get(0))?.collect::<Result<_>>()?;
        for rule in rules {
            self.execute("INSERT INTO logged_rules VALUES (?)", [rule])?;
        }
        Ok(earlier)
    }
}
