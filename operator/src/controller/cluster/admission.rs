//! New members: a host for each, its image there, and whether it fits. Nothing is recorded until all of that holds,
//! so until then an edit of the spec can mend whatever stalls.

use std::collections::BTreeMap;

use lab_api::LabNode;
use lab_api::image::Bake;
use lab_api::manifest::{Cni, CniType};
use lab_api::value::KubernetesVersion;

use super::ClusterState;
use crate::controller::host::placement::{self, Request};
use crate::controller::host::site::Site;
use crate::controller::image::reference;
use crate::controller::node::check_memory;
use crate::controller::pass::Pass;
use crate::halt::{Halt, Result};
use crate::image::release;
use crate::plan::cluster::{Pool, Wanted};
use crate::plan::members::{Init, Member};

pub struct Admission<'a> {
    pub pass: &'a Pass,
    pub wanted: &'a Wanted,
    pub home: &'a Site,
    /// The host that the cluster's network is on. An existing bridge is on none.
    pub bound: Option<&'a str>,
}

impl ClusterState {
    pub fn image_of<'a>(&'a self, pool: &'a Pool) -> &'a str {
        pool.machine.image.as_ref().map_or(&self.image, |image| image.as_str())
    }

    pub fn base_of(&self, pool: &Pool, host: &str) -> Option<&String> {
        self.bases.get(host)?.get(self.image_of(pool))
    }
}

impl Admission<'_> {
    /// Places the members of `draft` that have no host, and pins their bases and the version in it.
    pub async fn admit(&self, draft: &mut ClusterState) -> Result<()> {
        let (pass, wanted) = (self.pass, self.wanted);
        let is_first_time = draft.members.iter().all(|member| member.host.is_empty());
        if is_first_time {
            draft.image =
                wanted.spec.image.as_ref().map_or(pass.context.config.default_image.clone(), ToString::to_string);
        }
        let mut memory: BTreeMap<String, (Site, u64)> = BTreeMap::new();
        let (mut results, mut used, mut tried) = (Vec::new(), Vec::new(), Vec::new());
        for position in 0..draft.members.len() {
            let member = &draft.members[position];
            let Some(pool) = wanted.pool(&member.pool).filter(|_| member.host.is_empty()) else { continue };
            let site = self.place(pool, member).await?;
            if !tried.contains(&(&pool.name, site.name.clone())) {
                tried.push((&pool.name, site.name.clone()));
                // Every image is asked for even if one halts, since each can take minutes.
                results.push(self.prepare(pool, &site, draft, &mut used).await);
            }
            draft.members[position].host = site.name.clone();
            memory.entry(site.name.clone()).or_insert((site, 0)).1 += pool.memory;
        }
        if is_first_time {
            reference::release_others(pass, &used).await?;
        }
        Halt::first_of(results)?;
        for (site, needed) in memory.values() {
            check_memory(site, *needed, "the nodes' memory or replicas").await?;
        }
        Ok(())
    }

    async fn place(&self, pool: &Pool, member: &Member) -> Result<Site> {
        let Some(wanted) = &pool.machine.host else { return Ok(self.home.clone()) };
        let subject = self.pass.key_of::<LabNode>(&member.name);
        placement::place(
            self.pass,
            Request { subject, wanted: Some(wanted), bound: self.bound, memory: pool.memory, field: &pool.field },
        )
        .await
    }

    async fn prepare(&self, pool: &Pool, site: &Site, draft: &mut ClusterState, used: &mut Vec<String>) -> Result<()> {
        let pass = self.pass;
        if !pool.machine.is_windows() {
            pass.secrets().user_data(&pool.machine.cloud_init, &pool.cloud_init_field).await?;
        }
        let base = match draft.base_of(pool, &site.name) {
            Some(base) => reference::pinned(pass, site, base).await?,
            None => {
                let name = draft.image_of(pool).to_owned();
                let image = reference::resolve(pass, site, Some(&name), self.bake(pool, draft), used).await?;
                draft.bases.entry(site.name.clone()).or_default().insert(name, image.base.name.clone());
                // The control plane comes first, so its image gives the default.
                if pool.role == lab_api::node::Role::ControlPlane {
                    draft.kubernetes_version =
                        draft.kubernetes_version.take().or(image.kubernetes_version.map(Into::into));
                }
                image.base
            }
        };
        reference::check_disk(&base, pool.disk, &pool.field)
    }

    fn bake(&self, pool: &Pool, draft: &ClusterState) -> Option<Bake> {
        let spec = &self.wanted.spec;
        let has_images = matches!(self.wanted.cni(), CniType::Calico | CniType::Flannel);
        let running = draft.kubernetes_version.clone().filter(|_| draft.endpoint.is_some());
        (!pool.machine.is_windows()).then(|| Bake {
            kubernetes_version: running.or(self.wanted.version.map(Into::into)),
            cni: if has_images { spec.cni.clone() } else { Cni::default() },
            mirrors: spec.mirrors.clone(),
            etcd_image_tag: spec.kubeadm.etcd.image_tag.clone(),
            dns_image_tag: spec.kubeadm.dns.image_tag.clone(),
            ..Default::default()
        })
    }
}

/// The version that was recorded or that the image holds, for as long as the spec agrees with it.
pub async fn choose_version(pass: &Pass, wanted: &Wanted, state: &ClusterState) -> Result<KubernetesVersion> {
    let known = state.kubernetes_version.as_ref().map(|version| version.parse("the recorded version")).transpose()?;
    match (known, wanted.version) {
        (Some(known), asked) if asked.is_none_or(|asked| asked.is_met_by(known)) => Ok(known),
        (Some(running), _) if state.init != Init::NotStarted => Err(Halt::stalled(
            "InvalidSpec",
            format!("spec.kubernetesVersion: kubeadm has started with {running}; set that"),
        )),
        (_, asked) => {
            let config = &pass.context.config;
            release::exact_version(config, &wanted.mirrors, asked.map_or_else(|| config.default_version(), Ok)?).await
        }
    }
}
