//! What is read from a page is what a person could see.

use loopproof_core::browser::{Browser, BrowserError};

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn text_counts_only_if_it_is_shown() {
    let browser = Browser::launch().await.unwrap();
    for (body, is_shown) in [
        ("<p class=it style='margin-top: 3000px'>Saved", true),
        (
            "<div style='height: 20px; overflow: auto'><p style='height: 99px'><p class=it>Saved",
            true,
        ),
        ("<p class=it style='display: contents'>Saved", true),
        ("<p class=it hidden>Old<p class=it>Saved", true),
        ("<p class=it style='display: none'>Saved", false),
        ("<p class=it style='visibility: hidden'>Saved", false),
        ("<div style='opacity: 0'><p class=it>Saved", false),
        (
            "<p class=it style='position: absolute; left: -9999px'>Saved",
            false,
        ),
        (
            "<div style='height: 0; overflow: hidden'><p class=it>Saved",
            false,
        ),
        ("<details><summary>More</summary><p class=it>Saved", false),
        (
            "<p class=it>Not yet <span style='opacity: 0'>Saved</span>",
            false,
        ),
    ] {
        let site = serve(body).await;
        let mut tab = open(&browser, &site).await;
        tab.observe().await.unwrap();
        let text = tab.read(".it").await.unwrap().unwrap_or_default();
        assert_eq!(text.contains("Saved"), is_shown, "{body}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reading_tells_a_bad_selector_from_one_that_matches_nothing() {
    let browser = Browser::launch().await.unwrap();
    let site = serve(PAY_BUTTON).await;
    let mut tab = open(&browser, &site).await;
    tab.observe().await.unwrap();

    assert_eq!(tab.read("h1").await.unwrap(), None);
    let error = tab.read("h1[").await.unwrap_err();
    assert!(matches!(error, BrowserError::BadSelector(_)), "{error:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn half_an_emoji_does_not_lose_the_browser() {
    // Labels are cut after 80 UTF-16 units, which here is in the middle of the emoji.
    let label = format!("{}😀", "a".repeat(79));
    let body = format!(r#"<button id=target onclick="alert('\ud83d')">{label}</button>"#);
    let browser = Browser::launch().await.unwrap();
    let site = serve(&body).await;

    let told = click_and_wait(open(&browser, &site).await, "half an emoji").await;

    assert!(told.contains("a dialog (alert) was accepted"), "{told}");
}
