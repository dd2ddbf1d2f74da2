//! spider on many sites, with one WARC file. Usage: spider-crawl SEEDS WARC DELAY_MS SITES_AT_ONCE
//!
//! spider's own command takes one site, and would pay for a process, a runtime and a file for each.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use spider::tokio::{runtime::Runtime, sync::Semaphore, task::JoinSet};
use spider::url::Url;
use spider::utils::warc::{spawn_warc_writer, WarcConfig, WarcWriter};
use spider::website::Website;

/// The pages that may wait for the writer before spider skips some. `Configuration::with_warc` allows as many.
const BACKLOG: usize = 512;

async fn crawl_site(seeds: Vec<String>, delay_ms: u64, writer: WarcWriter) {
    let mut website = Website::new(&seeds[0]);
    website
        .with_respect_robots_txt(true)
        .with_concurrency_limit(Some(1))
        .with_delay(delay_ms)
        .with_depth(0);
    website.set_extra_links(seeds[1..].iter().map(|seed| seed.as_str().into()).collect());
    let archiving = spawn_warc_writer(writer, website.subscribe(BACKLOG));
    website.crawl().await;
    // `with_warc` offers no way to wait for the last pages, which is why the writer is attached here.
    drop(website);
    archiving.await.expect("the WARC writer failed");
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, seeds, path, delay_ms, at_once]: [String; 5] = std::env::args()
        .collect::<Vec<_>>()
        .try_into()
        .map_err(|_| "usage: spider-crawl SEEDS WARC DELAY_MS SITES_AT_ONCE")?;
    let delay_ms = delay_ms.parse()?;
    let places = Arc::new(Semaphore::new(at_once.parse()?));
    let (mut sites, mut known) = (Vec::<Vec<String>>::new(), BTreeMap::new());
    for seed in std::fs::read_to_string(seeds)?.lines() {
        let origin = Url::parse(seed)?.origin().ascii_serialization();
        let at = *known.entry(origin).or_insert_with(|| {
            sites.push(Vec::new());
            sites.len() - 1
        });
        sites[at].push(seed.to_owned());
    }
    Runtime::new()?.block_on(async {
        let (writer, _file) = WarcWriter::create(&WarcConfig {
            path,
            ..Default::default()
        })?;
        let mut crawls = JoinSet::new();
        for seeds in sites {
            let (place, writer) = (places.clone().acquire_owned().await?, writer.clone());
            crawls.spawn(async move {
                crawl_site(seeds, delay_ms, writer).await;
                drop(place);
            });
        }
        crawls.join_all().await;
        Ok(writer.flush().await?)
    })
}
