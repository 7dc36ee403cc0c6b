//! A process that counts in memory, behind a Service, and a way for the host to ask for it from another node.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use lab_plane::install::{self, CURL};
use lab_plane::{files, say, wait};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::lab::{Lab, SOON, pod_spec};

pub const NAMESPACE: &str = "drill";
const SERVICE_ADDRESS: &str = "10.96.0.99";
const COUNT: &str = r#"mkdir /dev/shm/www; httpd -p 8080 -h /dev/shm/www; read -r process </proc/sys/kernel/random/uuid
while :; do echo "$process $((count += 1))" >/dev/shm/www/new; mv /dev/shm/www/new /dev/shm/www/index.html; sleep 2; done"#;

/// The process, which no restart keeps, and how far it has counted.
#[derive(Debug, Serialize, Deserialize)]
pub struct Count(pub String, pub u64);

fn pod(namespace: &str, name: &str, node: &str, script: &str) -> Value {
    let mut spec = pod_spec(script);
    spec["nodeName"] = json!(node);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace, "labels": {"app": name}}, "spec": spec})
}

/// The counter on the first worker, and there and on the control plane a web server that fetches the count and tells the time.
fn objects(lab: &Lab) -> Vec<Value> {
    let agent = format!(
        r#"mkdir -p /tmp/cgi-bin; cd /tmp/cgi-bin
printf '#!/bin/sh\necho\nexec wget -q -T 2 -O - http://{SERVICE_ADDRESS}/\n' >count
printf '#!/bin/sh\necho\nexec date +%%s\n' >time
chmod +x count time; exec httpd -f -p 9000 -h /tmp"#
    );
    let mut objects = vec![
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}),
        json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "counter", "namespace": NAMESPACE},
            "spec": {"clusterIP": SERVICE_ADDRESS, "selector": {"app": "counter"}, "ports": [{"port": 80, "targetPort": 8080}]},
        }),
        pod(NAMESPACE, "counter", &format!("{}-worker-0", lab.name), COUNT),
    ];
    for node in ["cp-0", "worker-0"] {
        let mut pod = pod("default", &format!("agent-{node}"), &format!("{}-{node}", lab.name), &agent);
        pod["spec"]["hostNetwork"] = json!(true);
        objects.push(pod);
    }
    objects
}

fn ask(lab: &Lab, address: &str, what: &str, seconds: &str) -> Result<String> {
    let curl = lab.bed.libvirt().sandbox().command("curl").args(["-fsS", "--noproxy", "*", "--connect-timeout", "0.5"]);
    curl.args(["--max-time", seconds, &format!("http://{address}:9000/cgi-bin/{what}")]).run()
}

fn read_at(lab: &Lab, address: &str) -> Result<Count> {
    let answer = ask(lab, address, "count", "5")?;
    let (process, count) = answer.split_once(' ').with_context(|| format!("the Service answered {answer:?}"))?;
    Ok(Count(process.into(), count.parse()?))
}

/// What the control plane gets from the Service now.
pub fn read(lab: &Lab) -> Result<Count> {
    read_at(lab, &lab.address_of(&format!("{}-cp-0", lab.name))?)
}

/// Returns the moment that the Service answers.
pub fn first_answer(lab: &Lab) -> Result<Count> {
    let address = wait::retry("the control plane's address", SOON, || lab.address_of(&format!("{}-cp-0", lab.name)))?;
    wait::retry_every(Duration::from_millis(250), "the Service to answer across nodes", SOON * 2, || {
        read_at(lab, &address)
    })
}

/// The very process that gave `before` counts on.
pub fn goes_on(lab: &Lab, before: &Count) -> Result<()> {
    let first = first_answer(lab)?;
    ensure!(first.0 == before.0 && first.1 >= before.1, "it was at {before:?}, and is at {first:?}");
    let later = wait::until("the count to rise", SOON, || Ok(read(lab).ok().filter(|later| later.1 > first.1)))?;
    ensure!(later.0 == before.0, "it was {before:?}, and is {later:?}");
    say!("ok: in {}, the same process counts on, from {} to {}", lab.name, first.1, later.1);
    Ok(())
}

/// Each guest's clock is within two seconds of the host's. Only a reading that was too slow to tell is repeated.
pub fn clocks_are_right(lab: &Lab) -> Result<()> {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).map(|since| since.as_secs_f64());
    for node in ["cp-0", "worker-0"].map(|node| format!("{}-{node}", lab.name)) {
        let address = lab.address_of(&node)?;
        let (low, high) = wait::retry("a quick reading of the clock", SOON, || {
            let (asked, guest, answered) = (now()?, ask(lab, &address, "time", "5")?.parse::<f64>()?, now()?);
            ensure!(answered - asked < 0.5, "it took {:.1} s", answered - asked);
            // The guest gives whole seconds.
            Ok((guest - answered, guest + 1.0 - asked))
        })?;
        ensure!(low >= -2.0 && high <= 2.0, "the clock of {node} is {low:.1} to {high:.1} s off");
        say!("ok: the clock of {node} is between {low:.1} and {high:.1} s off");
    }
    Ok(())
}

/// Starts the counter in a Ready cluster, and waits until its Service answers.
pub fn start(lab: &Lab) -> Result<Count> {
    install::packages(&[CURL])?;
    lab.put(&objects(lab))?;
    first_answer(lab)
}

/// Runs a script in the counter's pod.
pub fn exec(lab: &Lab, script: &str) -> Result<String> {
    lab.kubectl(&["exec", "--namespace", NAMESPACE, "counter", "--", "sh", "-c", script])
}

impl Count {
    /// Keeps it in the bed, for a later stage.
    pub fn remember(&self, lab: &Lab) -> Result<()> {
        files::write(lab.bed.dir().join("count"), serde_json::to_string(self)?)
    }

    pub fn remembered(lab: &Lab) -> Result<Self> {
        Ok(serde_json::from_str(&files::read(lab.bed.dir().join("count"))?)?)
    }
}
