//! The pod network, Services and cluster DNS.

use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;

use lab_api::kubeadm::ProxyMode;
use lab_api::manifest::CniType;

use super::{Build, Live, membership};
use crate::controller::driver::Settled;
use crate::controller::manifests::{calico_crds, cni_manifest};
use crate::halt::{Halt, Result};
use crate::workload::{cni_manifests as cni, cni_windows, dns};

pub const NO_CNI: &str = "NoCNI";
const WITH_WINDOWS: &str = " with Windows";
const FIELD: &str = "spec.cni";

pub async fn ensure(build: &mut Build<'_>, live: &Live) -> Result<Settled> {
    let (agents, message) = match build.wanted.cni() {
        CniType::None => {
            return Ok(Settled::new(
                NO_CNI,
                "no CNI is installed, as asked; Nodes are not Ready until you install one",
            ));
        }
        CniType::Bridge => (None, "the bridge CNI carries pod traffic, and enforces no NetworkPolicy"),
        CniType::Calico => (Some((cni::CALICO_NAMESPACE, cni::CALICO_DAEMON_SET)), "Calico runs on every node"),
        CniType::Flannel => (
            Some((cni::FLANNEL_NAMESPACE, cni::FLANNEL_DAEMON_SET)),
            "Flannel runs on every node, and enforces no NetworkPolicy",
        ),
    };
    install(build, live).await.map_err(|halt| halt.about(FIELD))?;
    let checks = async {
        let awake = || build.staying().filter(|member| membership::is_awake(build, member));
        let windows = awake().filter(|member| build.is_windows(member)).count();
        let linux = awake().count() - windows;
        if let Some(agents) = agents {
            daemon_set(build, live, agents, linux, "WaitingForCNI").await?;
        }
        for agents in cni_windows::daemon_sets(build.wanted.cni()).into_iter().filter(|_| windows > 0) {
            daemon_set(build, live, agents, windows, "WaitingForCNI").await?;
        }
        // Some people replace kube-proxy, so only one that is there is awaited.
        let proxies = Api::<DaemonSet>::namespaced(live.lab.client.clone(), "kube-system");
        if proxies.get_metadata_opt("kube-proxy").await?.is_some() {
            daemon_set(build, live, ("kube-system", "kube-proxy"), linux, "WaitingForKubeProxy").await?;
        }
        Ok(dns::pods(&live.lab.client).await?)
    };
    let pods = build.ask(checks).await?;
    await_dns(build, live, &pods).await?;
    Ok(Settled::new("Serving", message))
}

async fn install(build: &mut Build<'_>, live: &Live) -> Result<()> {
    let (pass, wanted) = (build.pass, build.wanted);
    let (pods, nftables) = (wanted.pod_cidr.to_string(), wanted.kubeadm.kube_proxy.mode == Some(ProxyMode::Nftables));
    if let Some(crds) = calico_crds(pass, &wanted.spec.cni, FIELD).await? {
        build.apply_once(live, "cni/crds", crds.identity(), crds.objects(pass, Vec::new())).await?;
    }
    let Some(manifest) = cni_manifest(pass, &wanted.spec.cni, FIELD).await? else { return Ok(()) };
    // The Tigera operator refuses an Installation that loses its Windows settings again.
    let windows = wanted.has_windows()
        || build.state.data.contents.applied.get("cni").is_some_and(|identity| identity.ends_with(WITH_WINDOWS));
    let for_windows = cni_windows::objects(&cni_windows::Settings {
        cni: wanted.cni(),
        version: build.chosen.version,
        pod_cidr: wanted.pod_cidr,
        service_cidr: wanted.service_cidr,
        api_host: &build.chosen.endpoint.host,
        api_port: build.chosen.endpoint.port,
    });
    let objects = async {
        let invalid = |problem| Halt::stalled("InvalidManifest", problem);
        let mut objects = manifest.objects(pass, Vec::new()).await?;
        if wanted.cni() == CniType::Flannel {
            cni::set_flannel_network(&mut objects, &pods, nftables).map_err(invalid)?;
            // In every lab, because a running Flannel would not take these settings when a Windows pool is added.
            cni_windows::adapt_flannel(&mut objects)
                .or_else(|problem| if windows { Err(invalid(problem)) } else { Ok(()) })?;
        }
        objects.extend(for_windows.into_iter().filter(|_| windows));
        if wanted.cni() == CniType::Calico {
            let mut installation = cni::calico_installation(&pods, nftables);
            if windows {
                cni_windows::adapt_calico_installation(&mut installation, &wanted.service_cidr.to_string());
            }
            objects.push(installation);
        }
        Ok(objects)
    };
    build.apply_once(live, "cni", manifest.identity() + if windows { WITH_WINDOWS } else { "" }, objects).await
}

fn pods_awaited(build: &Build, reason: &str, namespace: &str, message: String) -> Halt {
    Halt::waiting(reason, message, build.tuning.timeout(10))
        .advise(format!("In the lab, look at `kubectl -n {namespace} get pods`"))
}

async fn daemon_set(
    build: &Build<'_>,
    live: &Live,
    (namespace, name): (&str, &str),
    nodes: usize,
    reason: &str,
) -> Result<()> {
    let set = Api::<DaemonSet>::namespaced(live.lab.client.clone(), namespace).get_opt(name).await?;
    let resting = build.members().iter().filter(|member| !membership::is_awake(build, member)).count() as i32;
    let message = match set.and_then(|set| set.status) {
        Some(status)
            if status.number_ready + resting >= status.desired_number_scheduled
                && status.number_ready as usize >= nodes =>
        {
            return Ok(());
        }
        Some(status) => format!("waiting for {name}, which is ready on {} of {nodes} nodes", status.number_ready),
        None => format!("waiting for the DaemonSet {namespace}/{name} to be created"),
    };
    Err(pods_awaited(build, reason, namespace, message))
}

async fn await_dns(build: &mut Build<'_>, live: &Live, pods: &[Pod]) -> Result<()> {
    let mut sightings = build.state.data.contents.dns.clone();
    let is_serving = sightings.update(pods, |node| {
        membership::boot_of(build, live, build.members().iter().find(|member| member.node == node)?).cloned()
    });
    build.state.data.contents.dns = sightings;
    build.state.save(build.pass).await?;
    let wait = || pods_awaited(build, "WaitingForDNS", "kube-system", "waiting for a CoreDNS pod to be ready".into());
    is_serving.then_some(()).ok_or_else(wait)
}
