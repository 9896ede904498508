//! The commands that need no endpoint.

use crate::support::{PASSED, Workspace};

#[test]
fn props_takes_the_viewport_and_budgets_of_a_config() {
    let workspace = Workspace::new();
    let config = "[props]\nviewport = '390x844'\nbudgets = { turns = 3 }";
    workspace.write("c.toml", config);
    workspace
        .run("props --cases 50 --seed 3 --config c.toml")
        .exits(PASSED)
        .says("390x844, your budgets")
        .says("pass approvals/any-order-of-events");
}

#[test]
fn the_commands_that_print_a_text_do() {
    let workspace = Workspace::new();
    for (arguments, words) in [
        ("list", "loop/task/order-note"),
        ("list", "loop/agent/corners"),
        (
            "explain protocol/safety/ack-reaches-model",
            "safety-acknowledgement-lost",
        ),
        ("mock --list-faults", "body-size-cap"),
        ("mock --list-faults", "harmless"),
        ("completions zsh", "--upstream"),
        ("schema", "schema_version"),
    ] {
        workspace.run(arguments).exits(PASSED).says(words);
    }
}
