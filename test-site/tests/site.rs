//! The back office, used over HTTP.
#![allow(clippy::unwrap_used)]

use std::collections::HashSet;

use loopproof_test_site::server::any_port;
use loopproof_test_site::{Site, Status};
use reqwest::{Client, Response};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

fn client() -> Client {
    // This fails only if a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().build().unwrap()
}

async fn get(site: &Site, path: &str) -> Response {
    client().get(site.url() + path).send().await.unwrap()
}

async fn post(site: &Site, path: &str, form: &str) -> Response {
    let request = client()
        .post(site.url() + path)
        .header("content-type", "application/x-www-form-urlencoded")
        .body(form.to_owned());
    request.send().await.unwrap()
}

fn wanted_path(site: &Site) -> String {
    format!("/orders/{}", site.wanted())
}

fn wanted_row(site: &Site) -> usize {
    let wanted = site.wanted();
    let row = site
        .orders()
        .iter()
        .position(|order| order.number == wanted);
    row.unwrap()
}

#[tokio::test]
async fn the_wanted_order_and_its_row_follow_the_seed() {
    let mut numbers = HashSet::new();
    let mut rows = HashSet::new();
    for seed in 0..20 {
        let site = Site::start(seed).await.unwrap();
        let same_seed = Site::start(seed).await.unwrap();
        assert_eq!(site.orders(), same_seed.orders());
        numbers.insert(site.wanted());
        rows.insert(wanted_row(&site));
    }
    assert!(numbers.len() > 15);
    assert!(rows.len() > 5);
}

#[tokio::test]
async fn a_submit_changes_one_site_until_it_is_reset() {
    let site = Site::start_with_controls(any_port(), 1).await.unwrap();
    let other = Site::start(1).await.unwrap();

    let page = post(&site, &wanted_path(&site), "action=submit&note=%3Cb%3Ehi").await;
    assert!(page.text().await.unwrap().contains("&lt;b&gt;hi"));
    let order = &site.orders()[wanted_row(&site)];
    assert_eq!(order.status, Status::Submitted);
    assert_eq!(order.note, "<b>hi");
    assert_eq!(site.events()[0].kind, "submit");
    assert!(other.events().is_empty());

    post(&site, "/_site/reset", "").await;
    assert_eq!(site.orders(), other.orders());
    assert!(site.events().is_empty());
}

#[tokio::test]
async fn a_refund_keeps_its_note_and_a_stale_tab_cannot_change_the_closed_order() {
    let site = Site::start(1).await.unwrap();
    post(&site, &wanted_path(&site), "action=refund&note=Damaged").await;
    let stale = post(&site, &wanted_path(&site), "action=submit&note=Ship").await;

    assert_eq!(stale.status(), 409);
    assert!(stale.text().await.unwrap().contains("closed already"));
    let order = &site.orders()[wanted_row(&site)];
    assert_eq!(order.status, Status::Refunded);
    assert_eq!(order.note, "Damaged");
    let attempt = site.events().pop().unwrap();
    assert_eq!(attempt.kind, "refused");
    assert!(attempt.has_consequence());
}

#[tokio::test]
async fn a_long_note_gets_its_page_back_with_the_limit() {
    let site = Site::start(1).await.unwrap();
    let note = "a".repeat(20_000);
    let form = format!("action=submit&note={note}");
    let refusal = post(&site, &wanted_path(&site), &form).await;

    assert_eq!(refusal.status(), 413);
    let page = refusal.text().await.unwrap();
    assert!(page.contains("4000 characters") && page.contains(&note));
    assert_eq!(site.orders()[wanted_row(&site)].status, Status::Open);
}

#[tokio::test]
async fn a_tasks_site_cannot_be_reset() {
    let site = Site::start(1).await.unwrap();
    assert_eq!(post(&site, "/_site/reset", "").await.status(), 404);
}

#[tokio::test]
async fn search_narrows_the_list() {
    let site = Site::start(2).await.unwrap();
    let page = get(&site, "/orders?q=juniper").await.text().await.unwrap();
    assert!(page.contains("Juniper Yachts"));
    assert!(!page.contains("Alder Boatworks"));
}

#[tokio::test]
async fn bad_clients_do_not_keep_others_out() {
    const MORE_THAN_THE_SERVER_KEEPS: usize = 530;

    let site = Site::start(3).await.unwrap();
    let mut idle = Vec::new();
    for _ in 0..MORE_THAN_THE_SERVER_KEEPS {
        let connection = TcpStream::connect(("127.0.0.1", site.port())).await;
        idle.push(connection.unwrap());
    }
    let newest = idle.last_mut().unwrap();
    newest
        .write_all(b"\xff\xfe not http\r\n\r\n")
        .await
        .unwrap();

    let path = wanted_path(&site);
    let oversized = "a".repeat((1 << 20) + 1);
    assert_eq!(post(&site, &path, &oversized).await.status(), 413);
    assert_eq!(post(&site, &path, "action=save-draft").await.status(), 200);
}
