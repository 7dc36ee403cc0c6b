//! kind clusters in the private Docker.

use std::path::Path;

use anyhow::Result;
use lab_plane::cmd::Cmd;
use lab_plane::daemon::{self, Daemon};
use lab_plane::{files, repo_root};
use serde_json::{Value, json};

use super::{Docker, images};
use crate::image;
use crate::sandbox::Sandbox;

impl Docker {
    /// What `make kind-up` runs, with a builder image that is made offline.
    pub fn kind_up(&self, socket_dir: &Path) -> Result<Cmd> {
        let xtask = self.command(crate::workspace_program("xtask")?)?.arg("kind-up");
        self.for_this_docker(xtask.opt("--build-arg", format!("BUILDER_IMAGE={}", images::builder(self)?)), socket_dir)
    }

    /// `kubectl lab up --kind`, with the operator under test.
    pub fn lab_up(&self, socket_dir: &Path) -> Result<Cmd> {
        self.for_this_docker(
            self.lab()?.args(["up", "--kind"]).opt("--operator", crate::operator::binary()?),
            socket_dir,
        )
    }

    pub fn lab(&self) -> Result<Cmd> {
        self.command(crate::workspace_program("kubectl-lab")?)
    }

    /// Adds a node image that is built offline, and a way to the API server.
    fn for_this_docker(&self, up: Cmd, socket_dir: &Path) -> Result<Cmd> {
        let config = self.dir().join("kind.yaml");
        files::write(&config, serde_yaml::to_string(&kind_config(&images::node(self)?, self.forward_port()?)?)?)?;
        Ok(up.opt("--socket-dir", socket_dir).opt("--config", config))
    }

    /// `kind create cluster` for a control plane and its workers, with the node image built beforehand.
    pub fn create_cluster(&self, workers: u32) -> Result<Cmd> {
        let (image, file) = (images::node(self)?, self.dir().join("peer.yaml"));
        let mut config = kind_config(&image, self.forward_port()?)?;
        let roles = ["control-plane"].into_iter().chain((0..workers).map(|_| "worker"));
        config["nodes"] = roles.map(|role| json!({"role": role, "image": image})).collect();
        files::write(&file, serde_yaml::to_string(&config)?)?;
        Ok(self.kind()?.args(["create", "cluster"]).opt("--config", file))
    }

    pub fn kind_down(&self) -> Result<Cmd> {
        Ok(self.command(crate::workspace_program("xtask")?)?.arg("kind-down"))
    }

    /// Loads an image with kubectl into the cluster, and returns its name.
    pub fn load_kubectl(&self) -> Result<&'static str> {
        let kind = self.kind()?;
        kind.args(["load", "image-archive", "--name=labcluster"]).arg(images::kubectl()?).run()?;
        Ok(images::KUBECTL)
    }

    /// Joins a loopback port to the same one in the sandbox, so that kind's kubeconfig works outside it.
    fn forward_port(&self) -> Result<u16> {
        let port = daemon::free_port()?;
        let socket = self.dir().join("api.sock");
        let inside = Sandbox::at(self.dir())
            .command("socat")
            .arg(format!("UNIX-LISTEN:{},fork,unlink-early,mode=666", socket.display()))
            .arg(format!("TCP:127.0.0.1:{port}"));
        let outside = Cmd::new("socat")
            .arg(format!("TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr"))
            .arg(format!("UNIX-CONNECT:{}", socket.display()));
        for (name, command) in [("api-inside", inside), ("api-outside", outside)] {
            Daemon::at(self.dir(), name).kill()?;
            Daemon::start(self.dir(), name, command)?;
        }
        Ok(port)
    }
}

/// `config/kind.yaml`, adjusted for the node image of [`images::node`].
fn kind_config(node_image: &str, api_port: u16) -> Result<Value> {
    let mut config: Value = serde_yaml::from_str(&files::read(repo_root().join("config/kind.yaml"))?)?;
    config["nodes"][0]["image"] = node_image.into();
    config["networking"] = json!({"apiServerPort": api_port, "disableDefaultCNI": true});
    let images = image::kubernetes::kubeadm_settings();
    // Emulated guests starve the node, and these two exit when they miss a lease.
    let alone = json!({"extraArgs": {"leader-elect": "false"}});
    let patches = [
        json!({
            "kind": "ClusterConfiguration", "etcd": {"local": images["etcd"]}, "dns": images["dns"],
            "controllerManager": alone, "scheduler": alone,
        }),
        // Lowering an OOM score or raising a limit needs CAP_SYS_RESOURCE. The gate makes the kubelet do without.
        json!({
            "kind": "KubeletConfiguration", "cgroupDriver": "cgroupfs", "cgroupRoot": "/", "oomScoreAdj": 0,
            "featureGates": {"KubeletInUserNamespace": true}, "resolvConf": "/kind/resolv.conf",
        }),
        json!({"kind": "KubeProxyConfiguration", "oomScoreAdj": 0}),
    ];
    config["kubeadmConfigPatches"] = patches.iter().map(serde_yaml::to_string).collect::<Result<Vec<_>, _>>()?.into();
    Ok(config)
}
