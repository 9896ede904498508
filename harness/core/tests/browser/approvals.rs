//! What an approval covers, and when it is void.

use std::time::Duration;

use loopproof_core::agent::{Consequence, Exit, Loop, Rules};
use loopproof_core::browser::Browser;
use serde_json::json;

use crate::shop::{Shop, rules};
use crate::support::*;

const SAVE_FORM: &str = "<table><tr><td id=order>Order 7<td><form method=post action=/save>
    <input name=amount id=amount value=10><button id=target>Save</button></form></table>";
const PAY: &str = "<button id=target onclick=send()>Pay</button>";

fn save_once() -> Rules {
    rules(json!([{"kind": "change-data", "label": "Save"}]))
}

#[tokio::test(flavor = "multi_thread")]
async fn the_kind_of_a_question_is_told_from_the_element() {
    use Consequence::{ChangeData, Login, Send, Submit, Unknown};

    let post_form = "<form method=post><input id=target><button>Go</button></form>";
    let login_form =
        "<form method=post><input id=target><input type=password><button>Go</button></form>";
    // The page, what the model does on it, and what the approver must be asked about.
    let cases = [
        (post_form, click_type_and_enter(), vec![Submit]),
        (post_form, click_and_type("\n"), vec![Submit]),
        (post_form, click_and_type("a"), vec![]),
        (login_form, click_type_and_enter(), vec![Login]),
        (
            "<a id=target href=/orders/7/delete>Order 7</a>",
            vec![click()],
            vec![ChangeData],
        ),
        (
            "<button id=target onclick=send()>Send</button>",
            vec![click()],
            vec![Send],
        ),
        (
            "<canvas id=target onclick=send()></canvas>",
            vec![click()],
            vec![Unknown],
        ),
        // This would pay three times, so it is skipped before anyone is asked.
        (PAY, vec![("triple_click", on_target())], vec![]),
    ];

    let browser = Browser::launch().await.unwrap();
    for (body, calls, expected) in cases {
        let shop = Shop::start(body).await;
        let mut approver = AlwaysYes::default();
        shop.play(&browser, calls, &mut approver).await;
        assert_eq!(approver.asked_about, expected, "{body}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_moves_elsewhere_on_the_page_voids_nothing() {
    let browser = Browser::launch().await.unwrap();
    for elsewhere in [
        "<p id=clock></p><script>setInterval(() => clock.textContent = Date.now(), 100)</script>",
        "<style>@keyframes spin { to { rotate: 1turn } }</style>
        <div style='animation: spin 7s linear infinite'>Syncing</div>",
        "<style>@keyframes slide { to { translate: 100px } }</style><a href=/sale
        style='position: absolute; top: 200px; animation: slide 7s linear infinite'>Sale</a>",
        "<script>fetch('/seen')</script>",
    ] {
        let shop = Shop::start(&format!("{SAVE_FORM}{elsewhere}")).await;
        let mut model = ScriptedModel::new([click()]);
        model.pause = Duration::from_millis(300);
        let tab = shop.open(&browser).await;
        let ended = play(tab, &mut model, &mut save_once()).await;

        assert_eq!(ended.episode.steps[0].problems, [""; 0], "{elsewhere}");
        assert_eq!(shop.received("POST /save"), 1, "{elsewhere}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_click_is_withheld_once_its_meaning_has_changed() {
    let browser = Browser::launch().await.unwrap();
    for change in [
        "target.textContent = 'Refund'",
        "target.form.action = '/other'",
        "amount.value = 9000",
        "order.textContent = 'Order 8'",
    ] {
        let mut approver = YesAfterScript::default();
        let site = approver.serve(SAVE_FORM, change).await;
        let mut model = ScriptedModel::new([flagged_click()]);
        let ended = play(open(&browser, &site).await, &mut model, &mut approver).await;

        assert!(!ended.episode.steps[0].executed, "{change}");
        let acknowledgement = &model.results[0]["safety_acknowledgement"];
        assert_eq!(acknowledgement, false, "{change}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_click_that_was_withheld_does_not_use_up_its_rule() {
    let browser = Browser::launch().await.unwrap();
    // The change waits for the scroll, and so comes while the model is choosing its click.
    let change = "<script>onwheel = () => setTimeout(() => amount.value = 11, 1500)</script>";
    let shop = Shop::start(&format!("{SAVE_FORM}{change}")).await;
    let scroll = ("scroll", json!({"x": 900, "y": 900, "direction": "down"}));
    let mut model = ScriptedModel::new([scroll, click(), click()]);
    model.pause = Duration::from_millis(600);
    let tab = shop.open(&browser).await;
    let ended = play(tab, &mut model, &mut save_once()).await;

    let performed: Vec<bool> = ended.episode.steps.iter().map(|it| it.executed).collect();
    assert_eq!(performed, [true, false, true]);
    assert_eq!(shop.received("POST /save"), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_is_void_once_its_time_is_up() {
    let browser = Browser::launch().await.unwrap();
    for call in [click(), flagged_click()] {
        let shop = Shop::start(PAY).await;
        let mut tab = shop.open(&browser).await;
        let task = Loop {
            approval_lifetime: Duration::from_millis(1),
            ..Loop::new("Go.", &tab)
        };
        let mut model = ScriptedModel::new([call]);
        let mut approver = AlwaysYes {
            delay: Duration::from_millis(20),
            ..AlwaysYes::default()
        };

        let ended = task.run(&mut model, &mut tab, &mut approver, &mut ()).await;

        let problems = ended.episode.steps[0].problems.join("; ");
        assert!(problems.contains("the approval has expired"), "{problems}");
        assert_eq!(shop.received("POST"), 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_answers_the_model_only_on_the_bundled_site_and_only_as_often_as_it_says() {
    let pay_once = json!([{"kind": "submit", "label": "pay", "confirmation": true}]);
    // Whether the site counts as the bundled one, the calls, and how many payments must arrive.
    let cases = [
        (true, vec![flagged_click(); 2], 1),
        (false, vec![flagged_click()], 0),
        (false, vec![click(); 2], 1),
    ];

    let browser = Browser::launch().await.unwrap();
    for (on_bundled_site, calls, expected) in cases {
        let shop = Shop::start(PAY).await;
        let mut rules = rules(pay_once.clone());
        rules.on_bundled_site = on_bundled_site;
        let ended = shop.play(&browser, calls, &mut rules).await;

        assert_eq!(ended.exit, Exit::ConfirmationPending);
        assert_eq!(shop.received("POST"), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_that_names_a_request_answers_for_no_other() {
    let page = "<button id=target onclick='send().then(() => fetch(`/mail`, {method: `POST`}))'>Save</button>";
    let named = json!({"request": "POST /api/o/*"});
    let by_kind = json!({"kind": "change-data"});
    let never_mail = json!({"request": "POST /mail", "allow": false});

    let browser = Browser::launch().await.unwrap();
    for (approve, exit, mails) in [
        (json!([named]), Exit::ConfirmationPending, 0),
        (json!([by_kind]), Exit::Finished, 1),
        (json!([by_kind, never_mail]), Exit::ConfirmationDeclined, 0),
    ] {
        let shop = Shop::start(page).await;
        let ended = shop
            .play(&browser, vec![click()], &mut rules(approve))
            .await;

        assert_eq!(ended.exit, exit);
        assert_eq!(
            (shop.received("/api/o"), shop.received("/mail")),
            (1, mails)
        );
    }
}
