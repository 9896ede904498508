//! The orders of one run, made from its seed.

use std::ops::Range;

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
    /// As the page shows it, such as `$96.00`.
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

/// Each with its price in dollars.
const ITEMS: [(&str, u32); 6] = [
    ("Mooring line, 20 m", 48),
    ("Bilge pump", 129),
    ("Life jacket", 64),
    ("Anchor chain, 30 m", 310),
    ("Deck varnish, 5 l", 87),
    ("Navigation light", 42),
];

/// These keep every order number at four digits.
const FIRST_NUMBER: Range<u32> = 1000..9000;
const NUMBER_GAP: Range<u32> = 3..90;
const QUANTITY: Range<u32> = 1..9;

/// An order for each customer, and the number of the one that tasks are about.
pub(crate) fn seeded(seed: u64) -> (Vec<Order>, String) {
    let mut rng = Rng::with_seed(seed);
    let mut number = rng.u32(FIRST_NUMBER);
    let mut orders = Vec::new();
    for customer in CUSTOMERS {
        number += rng.u32(NUMBER_GAP);
        orders.push(random_order(number, customer, &mut rng));
    }
    rng.shuffle(&mut orders);
    let wanted = orders[rng.usize(..orders.len())].number.clone();
    (orders, wanted)
}

fn random_order(number: u32, customer: &'static str, rng: &mut Rng) -> Order {
    let (item, price) = ITEMS[rng.usize(..ITEMS.len())];
    let quantity = rng.u32(QUANTITY);
    Order {
        number: number.to_string(),
        customer,
        item,
        quantity,
        total: format!("${}.00", price * quantity),
        status: Status::Open,
        note: String::new(),
    }
}
