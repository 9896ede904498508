//! What the loop needs from a model.

use crate::conversation::Conversation;
use crate::failure::Failure;
use crate::reply::Reply;

/// Anything that can continue a conversation: a client for an endpoint, or a script in a test.
pub trait Model: Send {
    /// Returns the model's next turn. It may retry the request; the loop never retries an action.
    fn reply(
        &mut self,
        conversation: &Conversation,
    ) -> impl Future<Output = Result<Reply, Failure>> + Send;
}
