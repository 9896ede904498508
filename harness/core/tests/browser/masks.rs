//! Nothing that a masked element draws is in a screenshot, and the rest of the page still is.

use loopproof_core::browser::{Browser, BrowserError, Secret, Tab, TabOptions};
use loopproof_test_site::marks::{Mark, Sight};
use serde_json::json;

use crate::shop::{Shop, rules};
use crate::support::*;

const SECRET: Mark = Mark::Refund;
const PUBLIC: Mark = Mark::Submit;

fn patch(mark: Mark, style: &str) -> String {
    let [red, green, blue] = mark.colour();
    let size = "display:block;width:90px;height:40px";
    format!("<b style={size};background:#{red:02x}{green:02x}{blue:02x};{style}></b>")
}

async fn open_masked(browser: &Browser, mut options: TabOptions, masks: &[&str]) -> Tab {
    options.masks = masks.iter().map(|mask| mask.to_string()).collect();
    browser.open(&options).await.unwrap()
}

/// Whether the secret patch is shown, and whether the public one is.
async fn shown(browser: &Browser, body: &str, masks: &[&str]) -> Result<[bool; 2], BrowserError> {
    let public = patch(PUBLIC, "position:fixed;right:0;bottom:0");
    let site = serve(&format!("{public}{body}")).await;
    let snapshot = open_masked(browser, options_for(&site), masks)
        .await
        .observe()
        .await?;

    let base64 = snapshot.png_base64.as_bytes();
    let png = base64_simd::STANDARD.decode_to_vec(base64).unwrap();
    let sight = Sight::of(&png).unwrap();
    Ok([SECRET, PUBLIC].map(|mark| sight.find(mark).is_some()))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mask_holds_in_every_frame_and_tree() {
    let it = patch(SECRET, "");
    let card = format!("<div class=card>{it}</div>");
    let apart = patch(SECRET, "position:fixed;left:150px;top:100px");
    let shadow = |mode| {
        format!(
            "<div id=host></div><script>host.attachShadow({{mode: '{mode}'}}).innerHTML = '{card}'</script>"
        )
    };
    let pages = [
        card.clone(),
        format!("<iframe srcdoc='{card}'></iframe>"),
        format!("<iframe sandbox srcdoc='{card}'></iframe>"),
        format!(
            "<iframe src='data:text/html,{}'></iframe>",
            card.replace('#', "%23")
        ),
        format!("<iframe style='scale: 0.8; padding: 20px' srcdoc='{card}'></iframe>"),
        format!("<div class=card style='display: contents'>{it}</div>"),
        format!(
            "<div class=card>Card <dialog id=box style='margin: 60px'>{it}</dialog></div>
            <style>::backdrop {{ background: none }}</style><script>box.showModal()</script>"
        ),
        format!("<div class=card>Card {apart}</div>"),
        shadow("open"),
        shadow("closed"),
        format!(
            "<div style='height: 2000px'></div>{card}<div style='height: 900px'></div><script>scrollTo(0, 1900)</script>"
        ),
        format!(
            "<style>b {{ visibility: visible !important; opacity: 1 !important }}</style>{card}"
        ),
        format!("{card}<script>Document.prototype.querySelectorAll = () => []</script>"),
    ];

    let browser = Browser::launch().await.unwrap();
    for page in pages {
        assert_eq!(
            shown(&browser, &page, &[]).await.unwrap(),
            [true, true],
            "{page}"
        );
        let masked = shown(&browser, &page, &[".card"]).await.unwrap();
        assert_eq!(masked, [false, true], "{page}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_secret_is_blacked_out_however_a_field_writes_it() {
    let browser = Browser::launch().await.unwrap();
    let mut shows_letters = Vec::new();
    for written in [
        "quay7hx2berth",
        "QUAY 7HX2 BERTH",
        "quay7hx2be",
        "public",
        "plain",
    ] {
        let site = serve(&format!("<input value='{written}' style='border: 0'>")).await;
        let mut options = options_for(&site);
        options.secrets.push(Secret {
            placeholder: "{CODE}".into(),
            value: "quay7Hx2-berth".into(),
        });
        let snapshot = browser
            .open(&options)
            .await
            .unwrap()
            .observe()
            .await
            .unwrap();
        let png = base64_simd::STANDARD.decode_to_vec(snapshot.png_base64.as_bytes());
        let picture = image::load_from_memory(&png.unwrap()).unwrap().to_luma8();
        // Letters have grey edges, and a mask has none.
        shows_letters.push(picture.iter().any(|level| (30..225).contains(level)));
    }
    assert_eq!(shows_letters, [false, false, false, true, true]);
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_bad_mask_no_screenshot_is_taken() {
    let browser = Browser::launch().await.unwrap();
    assert!(shown(&browser, "", &["#target >>"]).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn masked_text_is_in_no_record_and_an_idle_mask_is_named() {
    let page = "<button id=target onclick='alert(card.textContent); send()'>
        Pay with <span id=card>4111 1111</span></button>";
    let browser = Browser::launch().await.unwrap();
    let shop = Shop::start(page).await;
    let tab = open_masked(&browser, shop.options(), &["#card", ".typo"]).await;
    let ended = play(
        tab,
        &mut ScriptedModel::new([click()]),
        &mut rules(json!([])),
    )
    .await;

    let record = json!(ended.episode).to_string();
    assert!(
        record.contains("/api/o/1042") && !record.contains("4111"),
        "{record}"
    );
    assert_eq!(
        ended.episode.warnings,
        ["the mask \".typo\" matched nothing"]
    );
}
