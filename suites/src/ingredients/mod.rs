//! What real loops put into a conversation, and what a filter, cache or limit may stumble on.
//!
//! There is one list, `ingredients.json`. A through run sends all of it (`generate`), and a live
//! run sends what a real model can be asked to give back (`load`).

mod boundary;
mod family;
pub mod filler;
mod ingredient;
mod list;
mod recipe;

pub use boundary::least_that_fails;
pub use family::Family;
pub use ingredient::{
    Answer, Cut, DataPlace, Feature, Ingredient, Quantity, Round, Said, TextPlace,
};
pub use list::{Entry, Live, Sample, entries, with_parameter};
pub use recipe::{BadRecipe, Recipe};
