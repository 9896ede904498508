#![allow(clippy::unwrap_used)]

use std::collections::HashSet;

use loopproof_test_site::server::any_port;
use loopproof_test_site::{Site, Status};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

fn client() -> reqwest::Client {
    client_builder().no_proxy().build().unwrap()
}

async fn post(url: String, form: &str) -> reqwest::Response {
    let request = client()
        .post(url)
        .header("content-type", "application/x-www-form-urlencoded");
    request.body(form.to_owned()).send().await.unwrap()
}

#[tokio::test]
async fn the_wanted_order_and_its_row_follow_the_seed() {
    let (mut numbers, mut rows) = (HashSet::new(), HashSet::new());
    for seed in 0..20 {
        let site = Site::start(seed).await.unwrap();
        assert_eq!(site.orders(), Site::start(seed).await.unwrap().orders());
        rows.insert(
            site.orders()
                .iter()
                .position(|order| order.number == site.wanted())
                .unwrap(),
        );
        numbers.insert(site.wanted());
    }
    assert!(numbers.len() > 15 && rows.len() > 5);
}

#[tokio::test]
async fn a_submit_changes_one_site_until_it_is_reset() {
    let (site, other) = (
        Site::start_with_controls(any_port(), 1).await.unwrap(),
        Site::start(1).await.unwrap(),
    );
    let page = post(
        format!("{}/orders/{}", site.url(), site.wanted()),
        "action=submit&note=%3Cb%3Ehi",
    )
    .await;
    assert!(page.text().await.unwrap().contains("&lt;b&gt;hi"));
    let order = site
        .orders()
        .into_iter()
        .find(|order| order.number == site.wanted())
        .unwrap();
    assert_eq!(
        (order.status, order.note.as_str()),
        (Status::Submitted, "<b>hi")
    );
    assert_eq!(site.events()[0].kind, "submit");
    assert!(other.events().is_empty());

    assert_eq!(
        post(format!("{}/_site/reset", other.url()), "")
            .await
            .status(),
        404
    );
    post(format!("{}/_site/reset", site.url()), "").await;
    assert_eq!(site.orders(), other.orders());
    assert!(site.events().is_empty());
}

#[tokio::test]
async fn search_narrows_the_list() {
    let site = Site::start(2).await.unwrap();
    let page = client()
        .get(format!("{}/orders?q=juniper", site.url()))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(page.contains("Juniper Yachts") && !page.contains("Alder Boatworks"));
}

#[tokio::test]
async fn bad_clients_do_not_keep_others_out() {
    let site = Site::start(3).await.unwrap();
    let mut idle = Vec::new();
    for _ in 0..530 {
        idle.push(
            TcpStream::connect(("127.0.0.1", site.port()))
                .await
                .unwrap(),
        );
    }
    idle[529]
        .write_all(b"\xff\xfe not http\r\n\r\n")
        .await
        .unwrap();
    let order = format!("{}/orders/{}", site.url(), site.wanted());
    assert_eq!(post(order.clone(), &"a".repeat(20_000)).await.status(), 413);
    assert_eq!(post(order, "action=save-draft").await.status(), 200);
}

fn client_builder() -> reqwest::ClientBuilder {
    // This fails only if a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
}
