//! Permits for `termgate doctor --live`, which drives only terminals that it opened itself.

use super::Permit;

pub struct Rehearsal(());

impl Rehearsal {
    pub(super) fn begin() -> Self {
        Self(())
    }

    #[cfg(test)]
    pub fn for_test() -> Self {
        Self(())
    }

    pub fn permit<Order>(&self, order: Order) -> Permit<Order> {
        Permit::issue(order)
    }
}
