//! Proof that the gate has cleared one order.

/// Only the gate can make one, and nothing reads, types, opens, closes, spawns, stops or edits without
/// one. It holds the order it was made for and is used up by it.
#[must_use]
pub struct Permit<Order>(Order);

impl<Order> Permit<Order> {
    pub(super) fn issue(order: Order) -> Self {
        Self(order)
    }

    pub fn redeem(self) -> Order {
        self.0
    }
}
