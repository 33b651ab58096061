//! Finding gateways on the local network, by mDNS. Anyone there can answer, so nothing found is ever added.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use mdns_sd::{ServiceDaemon, ServiceEvent, ServiceInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use super::remotes::{Gateways, Reached};
use crate::error::{Error, Result};
use crate::operations::{Context, Effect, Gateway, Operation};

const SERVICE: &str = "_acg._tcp.local.";
const USUAL_SECONDS: u8 = 3;

fn failed(error: mdns_sd::Error) -> Error {
    Error::Refused(format!("mDNS failed: {error}."))
}

/// It goes on for as long as the process does. Only a random name, the address and the port are told.
pub fn announce(gateway: &Gateway, address: SocketAddr) -> Result<()> {
    let name = format!("acg-{}", &gateway.id()?[..8]);
    let own = Some(address.ip()).filter(|ip| !ip.is_unspecified()).map(|ip| ip.to_string());
    let service = ServiceInfo::new(
        SERVICE,
        &name,
        &format!("{name}.local."),
        own.as_deref().unwrap_or_default(),
        address.port(),
        None,
    );
    let service = service.map(|service| if own.is_some() { service } else { service.enable_addr_auto() });
    ServiceDaemon::new().and_then(|daemon| daemon.register(service?)).map_err(failed)
}

/// List the gateways that announce themselves on the local network. It adds none of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiscoverRemotes {
    /// How long to listen. Default 3.
    seconds: Option<u8>,
}

impl Operation for DiscoverRemotes {
    const NAME: &str = "discover_remotes";
    const EFFECT: Effect = Effect::Spawn;
    const COMMANDS: &[&str] = &["remotes discover"];

    type Output = Gateways;

    fn run(self, cx: &Context) -> Result<Gateways> {
        cx.confirm("Look for gateways on the local network?".into(), "acg remotes discover".into())?;
        let daemon = ServiceDaemon::new().map_err(failed)?;
        let own = cx.gateway.id()?;
        let events = daemon.browse(SERVICE).map_err(failed)?;
        let mut found = BTreeMap::new();
        let end = Instant::now() + Duration::from_secs(self.seconds.unwrap_or(USUAL_SECONDS).into());
        while let Ok(event) = events.recv_deadline(end) {
            let ServiceEvent::ServiceResolved(service) = event else { continue };
            let name = service.fullname.trim_end_matches(SERVICE).trim_end_matches('.');
            let address = service.get_addresses_v4().into_iter().min_by_key(|ip| (ip.is_loopback(), *ip));
            found.extend(
                address
                    .filter(|_| !name.ends_with(&own[..8]))
                    .map(|ip| (name.to_owned(), format!("http://{ip}:{}", service.port))),
            );
        }
        let _ = daemon.shutdown();
        cx.note("`acg remotes add NAME URL` adds one, with a token from that machine.");
        Ok(Gateways { remotes: found.into_iter().map(|(name, url)| Reached { name, url, trouble: None }).collect() })
    }
}
