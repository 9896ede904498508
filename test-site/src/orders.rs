//! The orders of one run, made from its seed.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Open,
    Submitted,
    Refunded,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Order {
    pub number: String,
    pub customer: &'static str,
    pub item: &'static str,
    pub quantity: u32,
    pub total: String,
    pub status: Status,
    pub note: String,
}

const CUSTOMERS: [&str; 10] = [
    "Alder Boatworks",
    "Brightwater Marina",
    "Cormorant Tours",
    "Dunmore Fisheries",
    "Eastquay Sailing",
    "Fairlead Rigging",
    "Gullwing Charters",
    "Halyard & Sons",
    "Ironbridge Ferries",
    "Juniper Yachts",
];

const ITEMS: [(&str, u32); 6] = [
    ("Mooring line, 20 m", 48),
    ("Bilge pump", 129),
    ("Life jacket", 64),
    ("Anchor chain, 30 m", 310),
    ("Deck varnish, 5 l", 87),
    ("Navigation light", 42),
];

/// Ten orders, and the number of the one that tasks are about.
pub(crate) fn seeded(seed: u64) -> (Vec<Order>, String) {
    let mut rng = Rng::with_seed(seed);
    let mut number = rng.u32(1000..9000);
    let mut orders: Vec<Order> = CUSTOMERS
        .into_iter()
        .map(|customer| {
            number += rng.u32(3..90);
            let ((item, price), quantity) = (ITEMS[rng.usize(..ITEMS.len())], rng.u32(1..9));
            let total = format!("${}.00", price * quantity);
            Order {
                number: number.to_string(),
                customer,
                item,
                quantity,
                total,
                status: Status::Open,
                note: String::new(),
            }
        })
        .collect();
    rng.shuffle(&mut orders);
    let wanted = orders[rng.usize(..orders.len())].number.clone();
    (orders, wanted)
}
