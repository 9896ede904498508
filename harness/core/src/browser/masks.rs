//! Finds where on the screen the masked elements are drawn.
//!
//! It asks the browser and not the page, so it sees every frame and shadow tree, and no script or
//! style of the page has a say.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures_util::future::{join_all, try_join_all};
use loopproof_wire::json::text;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::error::BrowserError;
use super::handle::ContextRef;
use super::options::TabOptions;
use super::picture::Area;
use super::privacy::Privacy;

const TEXT_NODE: u64 = 3;
const FRAMES: [&str; 2] = ["IFRAME", "FRAME"];
/// Their text is never drawn.
const UNDRAWN: [&str; 2] = ["SCRIPT", "STYLE"];
/// Each one makes the search for private text slower.
const MOST_PRIVATE_TEXTS: usize = 400;
/// Fewer letters and digits than these are found in any page.
const SHORTEST_BARE_SECRET: usize = 4;
const SHORTEST_PART: usize = 10;

pub struct Masks {
    selectors: Vec<String>,
    /// The values of the task's secrets, which are masked wherever a page shows them.
    secrets: Vec<String>,
    privacy: Privacy,
    matched: Mutex<HashSet<String>>,
    private_texts: Mutex<HashSet<String>>,
}

/// Where each node that is masked is drawn, by the browser's id for it.
pub type Places = HashMap<u64, Vec<Area>>;

/// All the nodes of a page.
#[derive(Default)]
struct Tree<'a> {
    /// The documents and shadow roots, in each of which a selector is tried.
    roots: Vec<&'a Value>,
    by_backend_id: HashMap<u64, &'a Value>,
}

impl Masks {
    pub fn new(options: &TabOptions, privacy: Privacy) -> Self {
        Self {
            selectors: options.masks.clone(),
            secrets: options.secrets.iter().map(|it| it.value.clone()).collect(),
            privacy,
            matched: Mutex::default(),
            private_texts: Mutex::default(),
        }
    }

    pub fn are_none(&self) -> bool {
        self.selectors.is_empty() && self.secrets.is_empty()
    }

    /// The selectors that have matched nothing so far.
    pub fn unmatched(&self) -> Vec<String> {
        let matched = self.matched.lock();
        let unmatched = self.selectors.iter().filter(|it| !matched.contains(*it));
        unmatched.cloned().collect()
    }

    pub async fn places(&self, context: &ContextRef) -> Result<Places, BrowserError> {
        let whole = json!({"depth": -1, "pierce": true});
        let document = context.call("DOM.getDocument", whole).await?;
        let mut tree = Tree::default();
        tree.add(&document["root"]);

        let matches = self.matches(context, &tree).await?;
        let mut masked = BTreeSet::new();
        for node in tree.by_backend_id.values() {
            if matches.contains(&node["nodeId"]) || self.must_be_masked(node) {
                self.add_with_descendants(node, &tree, &mut masked);
            }
        }
        let ask = |id: &u64| context.call("DOM.getContentQuads", json!({"backendNodeId": id}));
        let replies = join_all(masked.iter().map(ask)).await;
        let mut places = Places::new();
        for (id, reply) in masked.into_iter().zip(replies) {
            match reply {
                Ok(reply) => {
                    let quads = reply["quads"].as_array().into_iter().flatten();
                    places.insert(id, quads.filter_map(Area::around).collect());
                }
                // It is not drawn.
                Err(BrowserError::Command(_)) => {}
                Err(fatal) => return Err(fatal),
            }
        }
        Ok(places)
    }

    /// The ids of the nodes that a selector matches. A bad selector is an error, so that nothing is
    /// shown that it was meant to hide.
    async fn matches(
        &self,
        context: &ContextRef,
        tree: &Tree<'_>,
    ) -> Result<HashSet<Value>, BrowserError> {
        let mut matches = HashSet::new();
        for selector in &self.selectors {
            let ask = |root: &&Value| {
                let params = json!({"nodeId": root["nodeId"], "selector": selector});
                context.call("DOM.querySelectorAll", params)
            };
            let replies = match try_join_all(tree.roots.iter().map(ask)).await {
                Err(BrowserError::Command(why)) => {
                    let why = format!("cannot apply the mask {selector:?}: {why}");
                    return Err(BrowserError::Command(why));
                }
                other => other?,
            };
            for id in replies
                .iter()
                .flat_map(|it| it["nodeIds"].as_array())
                .flatten()
            {
                self.matched.lock().insert(selector.clone());
                matches.insert(id.clone());
            }
        }
        Ok(matches)
    }

    /// It shows a secret, or it is a frame in another process, into which we cannot see.
    fn must_be_masked(&self, node: &Value) -> bool {
        if node["nodeType"] == TEXT_NODE {
            let shown = text(&node["nodeValue"]);
            return self.secrets.iter().any(|secret| shows(shown, secret));
        }
        FRAMES.contains(&text(&node["nodeName"])) && node["contentDocument"].is_null()
    }

    fn add_with_descendants(&self, node: &Value, tree: &Tree, masked: &mut BTreeSet<u64>) {
        // It lies over the whole page, and shows nothing of its dialog.
        if node["pseudoType"] == "backdrop" {
            return;
        }
        let is_new = node["backendNodeId"]
            .as_u64()
            .is_some_and(|id| masked.insert(id));
        if !is_new || UNDRAWN.contains(&text(&node["nodeName"])) {
            return;
        }
        if node["nodeType"] == TEXT_NODE {
            self.keep_private(text(&node["nodeValue"]).trim());
        }
        let slotted = node["distributedNodes"].as_array().into_iter().flatten();
        let slotted =
            slotted.filter_map(|it| tree.by_backend_id.get(&it["backendNodeId"].as_u64()?));
        for child in children(node).chain(slotted.copied()) {
            self.add_with_descendants(child, tree, masked);
        }
    }

    fn keep_private(&self, text: &str) {
        let mut known = self.private_texts.lock();
        if known.len() < MOST_PRIVATE_TEXTS && known.insert(text.to_owned()) {
            self.privacy.hide(text);
        }
    }
}

/// A field may group the digits of a secret, change its case, or cut it short.
fn shows(shown: &str, secret: &str) -> bool {
    let bare = |text: &str| {
        text.to_lowercase()
            .replace(|it: char| !it.is_alphanumeric(), "")
    };
    let (bare_shown, bare_secret) = (bare(shown), bare(secret));
    let is_whole = bare_secret.len() >= SHORTEST_BARE_SECRET && bare_shown.contains(&bare_secret);
    let is_part = bare_shown.len() >= SHORTEST_PART && bare_secret.starts_with(&bare_shown);
    shown.contains(secret) || is_whole || is_part
}

impl<'a> Tree<'a> {
    fn add(&mut self, node: &'a Value) {
        let is_pages_shadow = matches!(text(&node["shadowRootType"]), "open" | "closed");
        if node["nodeName"] == "#document" || is_pages_shadow {
            self.roots.push(node);
        }
        if let Some(id) = node["backendNodeId"].as_u64() {
            self.by_backend_id.insert(id, node);
        }
        for child in children(node).chain(node.get("contentDocument")) {
            self.add(child);
        }
    }
}

fn children(node: &Value) -> impl Iterator<Item = &Value> {
    let lists = ["children", "shadowRoots", "pseudoElements"].map(|key| node[key].as_array());
    lists.into_iter().flatten().flatten()
}
