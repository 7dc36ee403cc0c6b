//! What a lab's cloud costs, and how soon a policy takes effect.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lab_plane::cmd::Cmd;
use lab_plane::{repo_root, wait};
use lab_testbed::counter;
use lab_testbed::lab::{Lab, SOON};
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::process;
use crate::setup::on_cached_cluster;

const IDLE: Duration = Duration::from_secs(30);
const CHANGES: u32 = 5;

pub fn measure(figures: &mut Figures) -> Result<()> {
    on_cached_cluster("bench-cloud", |lab| {
        counter::start(lab)?;
        lab.calm()?;
        idle(lab, figures)?;
        policy(lab, figures)
    })
}

/// The requests of any client that have changed what the cloud looks after, by the lab's own count.
fn writes_in(lab: &Lab) -> Result<f64> {
    let is_counted = |line: &&str| {
        let has =
            |label: &str, values: &[&str]| values.iter().any(|value| line.contains(&format!("{label}=\"{value}\"")));
        line.starts_with("apiserver_request_total")
            && has("verb", &["POST", "PUT", "PATCH", "APPLY", "DELETE"])
            && has(
                "resource",
                &["services", "storageclasses", "persistentvolumes", "persistentvolumeclaims", "networkpolicies"],
            )
    };
    let metrics = lab.kubectl(&["get", "--raw=/metrics"])?;
    let total: f64 =
        metrics.lines().filter(is_counted).filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum();
    ensure!(total > 0.0, "the lab has counted no such write ever, so none would prove nothing");
    Ok(total + lab.bed.plane().operator_writes()?.len() as f64)
}

fn idle(lab: &Lab, figures: &mut Figures) -> Result<()> {
    let restart_with = |provide: Value| {
        lab.edit(json!({"provide": provide}))?;
        lab.ready()?;
        lab.bed.kill_operator()?;
        lab.bed.start_operator(&[])?;
        lab.kubectl(&["get", "--raw=/readyz"])?;
        std::thread::sleep(IDLE);
        process::private_memory(lab.bed)
    };
    let without = restart_with(json!({"networkPolicy": false, "storage": false, "loadBalancer": false}))?;
    figures.record("cloud-memory", restart_with(Value::Null)? - without)?;
    let before = writes_in(lab)?;
    std::thread::sleep(IDLE);
    figures.record("cloud-writes", writes_in(lab)? - before)?;
    Ok(())
}

/// From the API's answer until a connection that was refused passes, as a mean. A refusal is a silence, so it cannot be timed.
fn policy(lab: &Lab, figures: &mut Figures) -> Result<()> {
    let put = |rules: Value| {
        let (metadata, spec) =
            (json!({"name": "only", "namespace": counter::NAMESPACE}), json!({"podSelector": {}, "ingress": rules}));
        lab.put(&[
            json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec}),
        ])
    };
    let ports = json!([{"port": 8080, "nodePort": 30099}]);
    let spec = json!({"type": "NodePort", "selector": {"app": "counter"}, "ports": ports});
    lab.put(&[json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "door", "namespace": counter::NAMESPACE}, "spec": spec})])?;
    let curl = lab.bed.libvirt().sandbox().command("curl").args([
        "-fsS",
        "--noproxy",
        "*",
        "--connect-timeout",
        "0.1",
        "--max-time",
        "5",
    ]);
    let curl = curl.arg(format!("http://{}:30099/", lab.address_of("dev-worker-0")?));
    let until_open = || wait::retry_every(Duration::from_millis(10), "the pod to answer", SOON, || curl.run());
    until_open()?;

    let mut total = Duration::ZERO;
    for _ in 0..CHANGES {
        put(json!([]))?;
        wait::retry("the pod to be closed", SOON, || {
            wait::throughout(Duration::from_secs(4), || curl.refusal().map(drop))
        })?;
        put(json!([{}]))?;
        let began = Instant::now();
        until_open()?;
        total += began.elapsed();
    }
    figures.record("policy", (total / CHANGES).as_secs_f64())
}

pub fn measure_compiling(figures: &mut Figures) -> Result<()> {
    let cargo = Cmd::new("cargo").args([
        "run",
        "--quiet",
        "--release",
        "--locked",
        "--package=lab-plan",
        "--example=compile_policies",
    ]);
    for pods in ["100", "1000"] {
        figures
            .record(&format!("compile-{pods}"), cargo.clone().args(["--", pods]).dir(repo_root()).run()?.parse()?)?;
    }
    Ok(())
}
