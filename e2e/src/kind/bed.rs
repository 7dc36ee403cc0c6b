//! A private Docker with no way out, in which `kind-up` runs as it would on a user's host.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::images;
use crate::cmd::Cmd;
use crate::daemon::Daemon;
use crate::install::{self, Need};
use crate::kubectl::Kubectl;
use crate::sandbox::Sandbox;
use crate::{cache, debian, files, http, image, repo_root, say, tools};

const NEEDS: &[Need] = &[
    Need { probe: "runc", apt: "runc", dnf: "runc" },
    Need { probe: "iptables", apt: "iptables", dnf: "iptables-nft" },
    Need { probe: "socat", apt: "socat", dnf: "socat" },
];
/// Older versions of Docker want CAP_SYS_RESOURCE for a privileged container, which some machines lack.
const PACKAGES: &[&str] = &["containerd", "docker-buildx", "docker-cli", "docker.io", "kind"];

/// Its folder is in the cache, so that built layers last. One run uses it at a time.
pub struct Docker {
    dir: PathBuf,
    programs: PathBuf,
    _lock: File,
}

impl Docker {
    /// Starts dockerd with no containers. It is stopped on drop, unless `KEEP=1`.
    pub fn start() -> Result<Self> {
        install::packages(NEEDS)?;
        let programs = debian::unpack(debian::SUITE, PACKAGES)?.join("usr");
        let docker = Self { _lock: cache::lock("docker")?, dir: cache::dir()?.join("docker"), programs };
        docker.stop()?;

        let dir = &docker.dir;
        files::link(docker.programs.join("libexec/docker/cli-plugins"), dir.join("client/cli-plugins"))?;
        std::fs::set_permissions(dir, Permissions::from_mode(0o700))?;
        let settings = json!({
            "data-root": dir.join("data"),
            "hosts": [docker.host()],
            "group": dir.metadata()?.gid().to_string(),
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "builder": {"gc": {"enabled": true, "policy": [{"keepStorage": "10GB", "all": true}]}},
        });
        files::write(dir.join("daemon.json"), settings.to_string())?;

        let sandbox = Sandbox::start(dir)?;
        sandbox.command("sh").args(["-c", include_str!("../../assets/kind/cgroups.sh")]).run()?;
        let dockerd = sandbox.command(docker.programs.join("sbin/dockerd")).env("PATH", docker.path()?);
        Daemon::start(dir, "dockerd", dockerd.opt("--config-file", dir.join("daemon.json")))?
            .wait_ready(Duration::from_secs(120), || docker.cli()?.arg("info").run())?;
        docker.remove_containers()?;
        Ok(docker)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn host(&self) -> String {
        format!("unix://{}", self.dir.join("docker.sock").display())
    }

    fn path(&self) -> Result<std::ffi::OsString> {
        let helm = tools::helm()?.with_file_name("");
        let own = [self.programs.join("bin"), self.programs.join("sbin"), helm];
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let rest = std::env::split_paths(&inherited).chain(["/usr/sbin".into()]);
        Ok(std::env::join_paths(own.into_iter().chain(rest))?)
    }

    /// A command whose docker, kind, helm and kubeconfig are this bed's.
    pub fn command(&self, program: impl AsRef<Path>) -> Result<Cmd> {
        Ok(Cmd::new(program.as_ref())
            .env("PATH", self.path()?)
            .env("DOCKER_HOST", self.host())
            .env("DOCKER_CONTEXT", "")
            .env("DOCKER_CONFIG", self.dir.join("client"))
            .env("KIND_EXPERIMENTAL_PROVIDER", "docker")
            .env("KUBECONFIG", self.kubeconfig())
            .env("KUBECACHEDIR", self.kubeconfig().with_extension("cache")))
    }

    pub fn cli(&self) -> Result<Cmd> {
        self.command(self.programs.join("bin/docker"))
    }

    fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kind.kubeconfig")
    }

    pub fn kubectl(&self) -> Result<Kubectl> {
        Kubectl::new(self.kubeconfig())
    }

    /// The `kind-up` command with what it needs here: images built offline, and a way to the API server.
    pub fn kind_up(&self, socket_dir: &Path) -> Result<Cmd> {
        let builder = images::builder(self)?;
        let config = self.dir.join("kind.yaml");
        files::write(&config, serde_yaml::to_string(&kind_config(&images::node(self)?, self.forward_port()?)?)?)?;
        Ok(self
            .command(crate::workspace_program("lab-e2e")?)?
            .arg("kind-up")
            .opt("--socket-dir", socket_dir)
            .opt("--config", config)
            .opt("--build-arg", format!("BUILDER_IMAGE={builder}")))
    }

    /// `kind create cluster` for a control plane and two workers, with the node image built beforehand.
    pub fn create_three_nodes(&self) -> Result<Cmd> {
        let (image, file) = (images::node(self)?, self.dir.join("three-nodes.yaml"));
        let mut config = kind_config(&image, self.forward_port()?)?;
        config["nodes"] =
            ["control-plane", "worker", "worker"].map(|role| json!({"role": role, "image": image})).into();
        files::write(&file, serde_yaml::to_string(&config)?)?;
        Ok(self.command(self.programs.join("bin/kind"))?.args(["create", "cluster"]).opt("--config", file))
    }

    pub fn kind_down(&self) -> Result<Cmd> {
        Ok(self.command(crate::workspace_program("lab-e2e")?)?.arg("kind-down"))
    }

    /// Loads an image with kubectl into the cluster, and returns its name.
    pub fn load_kubectl(&self) -> Result<&'static str> {
        let kind = self.command(self.programs.join("bin/kind"))?;
        kind.args(["load", "image-archive", "--name=labcluster"]).arg(images::kubectl()?).run()?;
        Ok(images::KUBECTL)
    }

    /// Joins a loopback port to the same one in the sandbox, so that kind's kubeconfig works outside it.
    fn forward_port(&self) -> Result<u16> {
        let port = http::free_port()?;
        let socket = self.dir.join("api.sock");
        let inside = Sandbox::at(&self.dir)
            .command("socat")
            .arg(format!("UNIX-LISTEN:{},fork,unlink-early,mode=666", socket.display()))
            .arg(format!("TCP:127.0.0.1:{port}"));
        let outside = Cmd::new("socat")
            .arg(format!("TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr"))
            .arg(format!("UNIX-CONNECT:{}", socket.display()));
        for (name, command) in [("api-inside", inside), ("api-outside", outside)] {
            Daemon::at(&self.dir, name).kill()?;
            Daemon::start(&self.dir, name, command)?;
        }
        Ok(port)
    }

    fn remove_containers(&self) -> Result<()> {
        for id in self.cli()?.args(["ps", "--all", "--quiet"]).run()?.lines() {
            self.cli()?.args(["rm", "--force", "--volumes", id]).run()?;
        }
        Ok(())
    }

    fn stop(&self) -> Result<()> {
        let dockerd = Daemon::at(&self.dir, "dockerd");
        // Containers have networks of their own, so emptying the sandbox would miss them.
        let emptied = if dockerd.running() { self.remove_containers() } else { Ok(()) };
        let stops =
            [emptied, dockerd.stop(), Daemon::at(&self.dir, "api-outside").kill(), Sandbox::at(&self.dir).stop()];
        stops.into_iter().collect()
    }
}

impl Drop for Docker {
    fn drop(&mut self) {
        if crate::keep() {
            say!("kept until the next run: DOCKER_HOST={} KUBECONFIG={}", self.host(), self.kubeconfig().display());
        } else if let Err(error) = self.stop() {
            say!("cannot stop Docker: {error:#}");
        }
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
