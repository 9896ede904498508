//! What the loop needs from a model.

use std::sync::Arc;

use loopproof_client::{Client, Connection, Failure, Pacer, Route, SendOptions};
use loopproof_wire::conversation::{Conversation, Reply};
use loopproof_wire::dialect::Dialect;

/// Anything that can continue a conversation: a client for an endpoint, or a script in a test.
pub trait Model: Send {
    /// Returns the model's next turn. It may retry the request; the loop never retries an action.
    fn reply(
        &mut self,
        conversation: &Conversation,
    ) -> impl Future<Output = Result<Reply, Failure>> + Send;

    /// What holds its requests back for a rate limit. Such waits are not the task's time.
    fn pacer(&self) -> Option<Arc<Pacer>> {
        None
    }
}

/// An endpoint as a model. It takes the vendor SDK's own route, with no limit on requests.
pub struct EndpointModel {
    client: Client,
    route: Route,
}

impl EndpointModel {
    pub fn new(connection: Connection, dialect: Dialect) -> Self {
        Self {
            route: connection.endpoint.first_route(dialect),
            client: Client::new(Arc::new(connection), None),
        }
    }
}

impl Model for EndpointModel {
    async fn reply(&mut self, conversation: &Conversation) -> Result<Reply, Failure> {
        let options = SendOptions::default();
        let exchange = self
            .client
            .ask(&self.route, conversation, &options, &|_| ())
            .await;
        exchange.reply.clone()
    }

    fn pacer(&self) -> Option<Arc<Pacer>> {
        Some(self.client.connection.pacer.clone())
    }
}
