//! The same short request, plain and streamed. It feeds the checks of usage and of streams.

use loopproof_runner::{Modes, Probe};

use crate::endpoint::dialogue::inquire;
use crate::endpoint::prompts::say_back;
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;

pub struct BothWays {
    pub code: String,
    pub plain: Transcript,
    pub streamed: Transcript,
}

pub fn add_to(suite: &mut Builder) -> Probe<BothWays> {
    suite
        .probe("both-ways", ask_both_ways)
        .modes(Modes::Own)
        .after(ids::MODEL_ANSWERS)
        .requests(2)
        .add()
}

async fn ask_both_ways(mut session: Session) -> BothWays {
    let code = session.code();
    let plain = inquire(&session, say_back(&session, &code), None).await;
    session.route = session.route.streamed(true);
    let streamed = inquire(&session, say_back(&session, &code), None).await;
    BothWays {
        code,
        plain,
        streamed,
    }
}
