//! From a server's card to reaching it, under the rules of consent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures_util::StreamExt;

use crate::catalog::{Catalog, Definitions, Depth, Entry, Status, Surroundings, Survey};
use crate::downstream::{Health, Launch, Snapshot};
use crate::error::{Result, refuse};
use crate::ids::{CardId, Kind};
use crate::operations::{Context, Work};

/// Starting a server is mostly loading an interpreter, so more at once only makes each look slow.
const AT_ONCE: usize = 4;

pub struct Reacher<'a> {
    cx: &'a Context<'a>,
    pub catalog: &'a Catalog<'a>,
    survey: Survey<'a>,
}

impl<'a> Reacher<'a> {
    pub fn new(cx: &'a Context<'a>, catalog: &'a Catalog<'a>) -> Result<Self> {
        Ok(Self { cx, catalog, survey: Survey::take(&cx.machine, cx.project_top(), catalog.manifest()?) })
    }

    pub fn definitions(&self, server: &Entry) -> Result<Definitions> {
        if server.id.kind != Kind::Server {
            refuse!("{} is not a server.", server.id);
        }
        Ok(self.survey.of(&self.catalog.card(server, &self.cx.redactor)?, server))
    }

    pub fn launch(&self, definitions: &mut Definitions) -> Result<Launch> {
        let Context { db, machine, redactor, caller, settings, .. } = self.cx;
        let folder = self.cx.project_top().unwrap_or(&caller.cwd);
        let is_proxied = self.is_proxied(&definitions.id);
        definitions.launch(&Surroundings {
            is_proxied,
            db,
            machine,
            client: caller.client,
            folder,
            redactor,
            timeouts: settings.timeouts,
        })
    }

    pub fn is_proxied(&self, server: &CardId) -> bool {
        self.catalog.manifest().is_ok_and(|manifest| manifest.is_proxied(server))
    }

    /// Its clients have switched it off, and not so that the proxy stands in for them.
    pub fn is_off(&self, server: &Entry) -> bool {
        let is_off_here =
            |it: Definitions| !it.all.is_empty() && it.all.iter().all(|definition| definition.server.is_off);
        self.definitions(server).is_ok_and(is_off_here) && !self.is_proxied(&server.id)
    }

    /// The user has already let the gateway start it.
    pub fn is_allowed(&self, server: &Entry) -> Result<bool> {
        let was_probed =
            Snapshot::of(self.cx.db, &server.key())?.is_some_and(|snapshot| snapshot.status != Health::Unconfigured);
        Ok(!server.disabled && (self.is_proxied(&server.id) || was_probed && !self.is_off(server)))
    }

    /// For each server, what was found, or why it was not started. Its tools' cards follow.
    pub fn probe(&self, servers: &[Entry]) -> Result<Vec<Result<Snapshot>>> {
        let (cx, done) = (self.cx, AtomicU64::new(0));
        let report = |done| (cx.caller.progress)(Work::Probing, done, servers.len() as u64);
        report(0);
        let probe = async |server: &Entry| {
            let snapshot = if server.status == Some(Status::Latent) && !self.is_proxied(&server.id) {
                let snapshot = Snapshot::failed(Health::Unconfigured, "no client has it, and its proxy is off");
                snapshot.store(cx.db, &server.key()).map(|()| snapshot)
            } else {
                match self.definitions(server).and_then(|mut definitions| self.launch(&mut definitions)) {
                    Ok(launch) => Ok(cx.pool().probe(Arc::new(launch)).await),
                    Err(error) => Err(error),
                }
            };
            report(done.fetch_add(1, Relaxed) + 1);
            snapshot
        };
        // Unordered, or one that hangs would hold up those behind it.
        let probes =
            futures_util::stream::iter(servers.iter().enumerate()).map(async |(n, server)| (n, probe(server).await));
        let mut found = cx.pool().block_on(probes.buffer_unordered(AT_ONCE).collect::<Vec<_>>())?;
        found.sort_by_key(|(n, _)| *n);
        cx.refresh_catalog(Depth::Sync)?;
        Ok(found.into_iter().map(|(_, snapshot)| snapshot).collect())
    }

    /// Keeps the servers and tools that are known to be available, and every other kind of card. Stale servers among
    /// them are probed again, if the user has had them probed before.
    pub fn keep_available<T>(
        cx: &Context,
        catalog: &Catalog,
        items: &mut Vec<T>,
        entry: impl Fn(&T) -> &Entry,
    ) -> Result<()> {
        let server_of = |item: &T| entry(item).id.serving();
        let (mut available, mut stale) = (Vec::new(), Vec::new());
        for id in items.iter().filter_map(server_of).collect::<BTreeSet<_>>() {
            let Some(server) = catalog.server(&id)? else { continue };
            match Snapshot::of(cx.db, &server.key())? {
                Some(snapshot) if snapshot.is_stale(cx.settings.timeouts.health) && !cx.profiles.are_read_only() => {
                    stale.push(server)
                }
                Some(snapshot) if snapshot.is_available() => available.push(id),
                _ => {}
            }
        }
        if !stale.is_empty() {
            let reacher = Reacher::new(cx, catalog)?;
            stale.retain(|server| reacher.is_allowed(server).unwrap_or(false));
            let is_up = |found: &Result<Snapshot>| found.as_ref().is_ok_and(Snapshot::is_available);
            available.extend(
                reacher.probe(&stale)?.iter().zip(stale).filter(|(found, _)| is_up(found)).map(|(_, server)| server.id),
            );
        }
        items.retain(|item| server_of(item).is_none_or(|server| available.contains(&server)));
        Ok(())
    }
}
