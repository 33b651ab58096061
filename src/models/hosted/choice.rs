//! Which vendors may be sent anything. A key that is merely in the environment chooses none.

use strum::VariantArray;

use super::{Component, Job, Service, Vendor};
use crate::error::{Error, Result, refuse};
use crate::redact::{Redactor, Scrubber};
use crate::settings::{Hosting, Scrub};
use crate::store::{Home, Keys};
use crate::text;

pub const PROXY_KEY: &str = "ACG_PROXY_KEY";

pub struct Vendors {
    hosting: Hosting,
    stored: Keys,
    scrubber: Scrubber,
}

impl Vendors {
    pub fn new(home: &Home, hosting: &Hosting, secrets: &Redactor) -> Result<Self> {
        let stored = Keys::read(home)?;
        let hosting = hosting.overridden(|name| stored.or_in_environment(name));
        let hosting = hosting.map_err(|cause| Error::Refused(format!("GATEWAY_SCRUB: {cause}.")))?;
        let scrubber = Scrubber { secrets: secrets.clone(), hides_addresses: hosting.scrub != Some(Scrub::Secrets) };
        Ok(Self { hosting, stored, scrubber })
    }

    /// What does `job` unless a request names another. `None` if that runs here.
    pub fn chosen(&self, job: Job) -> Result<Option<Service>> {
        let is_stored = |it: &&Component| it.vendor.is_some_and(|vendor| self.is_stored(vendor));
        let usual = Component::all(job).nth(1).filter(is_stored).map(|component| component.name);
        self.pin(job).or(usual).map_or(Ok(None), |name| self.named(job, name))
    }

    /// Fails for a vendor that the user has not chosen, and never gives another.
    pub fn named(&self, job: Job, name: &str) -> Result<Option<Service>> {
        let (component, model) = self.find(job, name)?;
        let Some(vendor) = component.vendor else { return Ok(None) };
        let pins =
            |job| self.pin(job).is_some_and(|name| self.find(job, name).is_ok_and(|it| it.0.vendor == Some(vendor)));
        let is_pinned = Job::VARIANTS.iter().copied().any(pins);
        if !is_pinned && !self.is_stored(vendor) {
            refuse!("{name} has not been chosen; the user can run `acg models key {vendor}`");
        }
        let key =
            |name: &str| self.stored.get(name).or_else(|| self.stored.or_in_environment(name).filter(|_| is_pinned));
        let proxy = self.hosting.proxy_url.as_ref().zip(key(PROXY_KEY)).filter(|_| vendor != Vendor::Openai);
        match (key(vendor.key()), proxy) {
            (None, Some((url, key))) => {
                self.service(component, model, &format!("{}/{vendor}", url.trim_end_matches('/')), Some(key))
            }
            (key, _) => self.direct(component, model, key),
        }
        .map(Some)
    }

    /// For a key proxy, whose operator has chosen by starting it. `None` unless the model has a price.
    pub fn for_proxy(&self, vendor: Vendor, path: &str, model: &str) -> Option<Result<Service>> {
        let found = [Job::Embedder, Job::Reranker].into_iter().filter_map(|job| self.find(job, model).ok());
        let mut found = found.filter(|(it, known)| it.vendor == Some(vendor) && it.path == path && known == model);
        found
            .next()
            .map(|(component, model)| self.direct(component, model, self.stored.or_in_environment(vendor.key())))
    }

    pub fn price(&self, component: &Component, model: &str) -> f64 {
        self.hosting.prices.get(model).copied().unwrap_or(component.price)
    }

    fn pin(&self, job: Job) -> Option<&str> {
        match job {
            Job::Embedder => self.hosting.embedder.as_deref(),
            Job::Reranker => self.hosting.reranker.as_deref(),
            Job::Judge => self.hosting.judge.as_deref(),
        }
    }

    fn is_stored(&self, vendor: Vendor) -> bool {
        self.stored.has(vendor.key()) || vendor != Vendor::Openai && self.stored.has(PROXY_KEY)
    }

    /// By its name or its model. A model that the user has priced is asked as the one that it is spelt most like.
    fn find(&self, job: Job, name: &str) -> Result<(&'static Component, String)> {
        let name = name.trim().to_lowercase();
        if let Some(known) = Component::all(job).find(|it| it.name == name || it.model == name && !name.is_empty()) {
            let model = self.hosting.openai_model.clone().filter(|_| known.vendor == Some(Vendor::Openai));
            return Ok((known, model.unwrap_or(known.model.into())));
        }
        let shared = |it: &&Component| it.model.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
        match Component::all(job).min_by_key(|it| std::cmp::Reverse(shared(it))) {
            Some(like) if shared(&like) > "jev".len() && self.hosting.prices.contains_key(&name) => Ok((like, name)),
            _ => refuse!("`{name}` is no {job}; use one of {}", text::list(Component::all(job).map(|it| it.name))),
        }
    }

    fn direct(&self, component: &'static Component, model: String, key: Option<String>) -> Result<Service> {
        let Hosting { voyage_url, typesafe_url, openai_url, .. } = &self.hosting;
        let url = match (component.vendor.unwrap_or(Vendor::Openai), &key) {
            (Vendor::Openai, _) => match openai_url.as_deref().filter(|_| !model.is_empty()) {
                Some(url) => url,
                None => refuse!("openai needs GATEWAY_EMBED_URL and GATEWAY_EMBED_MODEL, or their settings"),
            },
            (vendor, None) => refuse!("there is no {}; `acg models key {vendor}` stores one", vendor.key()),
            (Vendor::Typesafe, _) => typesafe_url.as_deref().unwrap_or("https://api.typesafe.ai"),
            (Vendor::Voyage, Some(key)) => {
                let is_atlas = key.starts_with("al-");
                voyage_url.as_deref().unwrap_or(if is_atlas {
                    "https://ai.mongodb.com/v1"
                } else {
                    "https://api.voyageai.com/v1"
                })
            }
        };
        self.service(component, model, url, key)
    }

    fn service(&self, component: &'static Component, model: String, url: &str, key: Option<String>) -> Result<Service> {
        let url = crate::web::address(&format!("{}{}", url.trim_end_matches('/'), component.path));
        let url =
            url.map_err(|_| Error::Refused(format!("the address of {model} does not begin with http:// or https://")))?;
        Ok(Service {
            price: self.price(component, &model),
            component,
            model,
            url,
            key,
            scrubber: self.scrubber.clone(),
        })
    }
}
