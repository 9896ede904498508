//! The execution loop: screenshot → model → guard → approval → browser → settle → screenshot.
//!
//! ```no_run
//! # use loopproof_core::{agent::*, browser::*, guard::*};
//! # async fn example(mut model: impl Model) -> Result<(), Box<dyn std::error::Error>> {
//! let start: url::Url = "https://staging.example.com/orders".parse()?;
//! let browser = Browser::launch().await?;
//! let options = TabOptions::new(start, Viewport::default());
//! let mut tab = browser.open(&options).await?;
//!
//! let task = Loop::new("Open order 1042.", &tab);
//! let ended = task.run(&mut model, &mut tab, &mut Person, &mut ()).await;
//! println!("{}: {}", ended.exit, ended.episode.exit_detail);
//! # Ok(()) }
//! ```
//!
//! To read the code, start at `run`, which takes turns with the model through `messages`. It hands
//! each call to `executor`, which has `review` decide on it and on what it makes the page send.

mod approval;
mod approver;
mod budget;
mod consequence;
mod executor;
mod exit;
mod halt;
mod hooks;
mod messages;
mod model;
mod review;
mod run;
mod stopwatch;

pub use approval::{Approvals, Binding, Void};
pub use approver::{Answer, Approver, HeldRequest, Person, Question, Rule, Rules};
pub use budget::{Account, BudgetError, Budgets};
pub use consequence::Consequence;
pub use exit::Exit;
pub use hooks::Hooks;
pub use model::{EndpointModel, Model};
pub use run::{Ended, Loop};

pub use crate::browser::Element;
