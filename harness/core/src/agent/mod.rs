//! The execution loop: screenshot → model → guard → approval → browser → settle → screenshot.
//!
//! ```no_run
//! # use loopproof_core::{agent::*, browser::*, guard::*};
//! # async fn example(mut model: impl Model) -> Result<(), Box<dyn std::error::Error>> {
//! let start: url::Url = "https://staging.example.com/orders".parse()?;
//! let browser = Browser::launch().await?;
//! let mut tab = browser.open(&TabOptions::new(start, Viewport::default())).await?;
//! let ended = Loop::new("Open order 1042.", &tab).run(&mut model, &mut tab, &mut Person, &mut ()).await;
//! println!("{}: {}", ended.exit, ended.episode.exit_detail);
//! # Ok(()) }
//! ```

mod approval;
mod approver;
mod budget;
mod consequence;
mod exit;
mod run;

pub use approval::{Approvals, Binding, Void};
pub use approver::{Answer, Approver, Person, Question, Rule, Rules};
pub use budget::{Account, BudgetError, Budgets};
pub use crate::browser::Element;
pub use consequence::Consequence;
pub use exit::Exit;
pub use run::{Ended, Hooks, Loop, Model};
