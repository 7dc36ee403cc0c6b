//! A whole test bed: libvirtd, management plane, file server and operator. All its state is in one folder.

use std::fs::DirBuilder;
use std::net::TcpStream;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lab_plane::cmd::{self, Cmd, quote};
use lab_plane::daemon::{self, Daemon};
use lab_plane::embedded::Plane;
use lab_plane::kubectl::Kubectl;
use lab_plane::{files, say, tools};
use serde_json::{Value, json};

use crate::libvirt::{Libvirt, Release};
use crate::remote::Remote;
use crate::ssh::Login;
use crate::stock_host::StockHost;
use crate::{image, operator};

/// The node image's name in the operator's catalogue.
pub const NODE_IMAGE: &str = "test-node";

pub struct Bed {
    name: String,
    dir: PathBuf,
    temporary: bool,
}

impl Bed {
    /// Starts a new bed, without the operator. It is torn down on drop, unless `KEEP=1`.
    pub fn start(label: &str) -> Result<Self> {
        Self::start_after(label, |_| Ok(()))
    }

    /// The same, after `prepare` has put files into its folder.
    pub fn start_after(label: &str, prepare: impl FnOnce(&Self) -> Result<()>) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let mut bed =
            Self::at(&format!("{label:.20}-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)))?;
        bed.down()?;
        bed.temporary = true;
        prepare(&bed)?;
        bed.up()?;
        Ok(bed)
    }

    /// The bed with this name, running or not. Dropping it leaves it as it is.
    pub fn at(name: &str) -> Result<Self> {
        let valid =
            (1..=36).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        ensure!(valid, "a bed's name is up to 36 letters, digits, dashes and underscores, not {name:?}");
        Ok(Self { name: name.to_owned(), dir: home()?.join(name), temporary: false })
    }

    /// The names of this user's beds.
    pub fn list() -> Result<Vec<String>> {
        Ok(files::list(home()?)?.iter().filter_map(|dir| Some(dir.file_name()?.to_str()?.to_owned())).collect())
    }

    /// Starts whatever is not running, except the operator.
    pub fn up(&self) -> Result<()> {
        Libvirt::start(self.dir.join("libvirt"), Release::from_env()?)?;
        self.plane().start()?;
        self.serve_files()
    }

    pub fn serve_files(&self) -> Result<()> {
        let port = self.file_port()?;
        files::create_dir(self.files_dir())?;
        let serve =
            Cmd::new(crate::workspace_program("lab-e2e")?).arg("serve").arg(self.files_dir()).arg(port.to_string());
        Daemon::start(&self.dir, "files", serve)?
            .wait_ready(Duration::from_secs(30), || Ok(TcpStream::connect(("127.0.0.1", port))?))?;
        files::remembered(self.config_file(), || Ok(serde_yaml::to_string(&json!({"allowedURLs": [self.url("")?]}))?))?;
        Ok(())
    }

    /// Ends every process of the bed and removes its folder.
    pub fn down(&self) -> Result<()> {
        let stops =
            [self.kill_operator(), Daemon::at(&self.dir, "files").kill(), self.plane().stop(), self.libvirt().stop()];
        let remotes: Vec<_> = Remote::all_in(self.dir.join("hosts")).iter().map(Remote::stop).collect();
        stops.into_iter().chain(remotes).chain([self.stock_host().stop()]).collect::<Result<()>>()?;
        files::remove_tree(&self.dir)
    }

    /// Throws the management plane away, as deleting a kind cluster does, and starts an empty one.
    pub fn replace_plane(&self) -> Result<()> {
        self.kill_operator()?;
        self.plane().stop()?;
        files::remove_tree(self.dir.join("plane"))?;
        self.plane().start()
    }

    /// Copies what the management plane and libvirt store, as the start of another bed's folder. No VM may run.
    pub fn copy_state(&self, to: &Path) -> Result<()> {
        self.libvirt().copy_state(&to.join("libvirt"))?;
        self.plane().copy_state(&to.join("plane"))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn libvirt(&self) -> Libvirt {
        Libvirt::at(self.dir.join("libvirt"))
    }

    pub fn plane(&self) -> Plane {
        Plane::at(self.dir.join("plane"))
    }

    /// The stock host, running or not.
    pub fn stock_host(&self) -> StockHost {
        StockHost::at(self.dir.join("stock"))
    }

    /// Starts one more libvirt daemon.
    pub fn start_remote(&self, name: &str) -> Result<Remote> {
        Remote::start(self.dir.join("hosts").join(name), self.libvirt().release()?)
    }

    /// Logs in to guests with the bed's own key.
    pub fn login(&self) -> Result<Login> {
        Login::new(&self.dir, self.libvirt().sandbox())
    }

    /// The administrator's kubectl for the management plane.
    pub fn kubectl(&self) -> Result<Kubectl> {
        self.plane().kubectl()
    }

    /// The folder that the file server serves. Its requests are in `files.log`.
    pub fn files_dir(&self) -> PathBuf {
        self.dir.join("files")
    }

    pub fn url(&self, name: &str) -> Result<String> {
        Ok(format!("http://127.0.0.1:{}/{name}", self.file_port()?))
    }

    /// Serves a file or folder under `name`, and returns its URL.
    pub fn publish(&self, file: impl AsRef<Path>, name: &str) -> Result<String> {
        files::link(std::path::absolute(file)?, self.files_dir().join(name))?;
        self.url(name)
    }

    pub fn file_port(&self) -> Result<u16> {
        Ok(files::remembered(self.dir.join("files.port"), || Ok(daemon::free_port()?.to_string()))?.parse()?)
    }

    pub fn config_file(&self) -> PathBuf {
        self.dir.join("operator.yaml")
    }

    /// Merges settings into the operator's config file, which it reads when it starts. Null removes one.
    pub fn configure(&self, settings: &Value) -> Result<()> {
        let mut config = serde_yaml::from_str(&files::read(self.config_file())?)?;
        merge(&mut config, settings);
        files::write(self.config_file(), serde_yaml::to_string(&config)?)
    }

    /// Makes the node image, built if need be, the operator's default image.
    pub fn offer_node_image(&self) -> Result<()> {
        self.offer_node_image_with(tools::KUBERNETES)
    }

    pub fn offer_node_image_with(&self, version: &str) -> Result<()> {
        let node = image::node::qcow2(version)?;
        self.offer_image(&node.path, &node.sha256, version)
    }

    /// Makes a file that has this version of Kubernetes the operator's default image.
    pub fn offer_image(&self, path: &Path, sha256: &str, version: &str) -> Result<()> {
        let source = json!({"url": self.publish(path, "node.qcow2")?, "sha256": sha256});
        self.configure(&json!({
            "defaultImage": NODE_IMAGE,
            "defaultKubernetesVersion": version,
            "catalogue": {NODE_IMAGE: {"amd64": source, "kubernetesVersion": version}},
            "kubeadm": image::kubernetes::kubeadm_settings(),
        }))
    }

    /// `lab-operator run` for this bed, as the operator's own user. Flags override its settings.
    pub fn operator_command(&self) -> Result<Cmd> {
        self.operator_command_of(&operator::binary()?)
    }

    /// The same for another build of the operator.
    pub fn operator_command_of(&self, program: &Path) -> Result<Cmd> {
        Ok(Cmd::new(program)
            .arg("run")
            .env("KUBECONFIG", self.plane().operator_kubeconfig())
            .env("LAB_LIBVIRT_URI", self.libvirt().uri())
            .env("LAB_CONFIG", self.config_file())
            .env("no_proxy", no_proxy())
            .env("NO_PROXY", no_proxy()))
    }

    /// Starts the operator, unless it runs. All its runs share one log.
    pub fn start_operator(&self, flags: &[&str]) -> Result<Daemon> {
        Daemon::start(&self.dir, "operator", self.operator_command()?.args(flags))
    }

    pub fn operator(&self) -> Daemon {
        Daemon::at(&self.dir, "operator")
    }

    /// Ends the operator with SIGKILL.
    pub fn kill_operator(&self) -> Result<()> {
        self.operator().kill()
    }

    /// Shell lines that point kubectl, virsh and a hand-started operator at this bed.
    pub fn exports(&self) -> Result<String> {
        ensure!(self.dir.exists(), "there is no bed named {}", self.name);
        let uri = quote(self.libvirt().uri());
        Ok([
            format!("export PATH={}:\"$PATH\"", quote(tools::kubernetes(tools::KUBERNETES)?)),
            format!("export KUBECONFIG={}", quote(self.plane().kubeconfig())),
            format!("export KUBECACHEDIR={}", quote(self.plane().kubeconfig().with_extension("cache"))),
            format!("export LIBVIRT_DEFAULT_URI={uri}"),
            format!("export LAB_LIBVIRT_URI={uri}"),
            format!("export LAB_CONFIG={}", quote(self.config_file())),
            format!("# The operator: KUBECONFIG={} lab-operator run", quote(self.plane().operator_kubeconfig())),
        ]
        .join("\n"))
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        if !self.temporary {
            return;
        }
        if crate::keep() {
            say!("kept {}: see `lab-e2e bed env {1}` and `lab-e2e bed down {1}`", self.dir.display(), self.name);
        } else if let Err(error) = self.down() {
            say!("cannot tear down {}: {error:#}", self.dir.display());
        }
    }
}

/// A short path, since socket paths end at 107 bytes, on a real disk, and closed to other users.
fn home() -> Result<PathBuf> {
    let home = PathBuf::from(format!("/var/tmp/labcluster-{}", cmd::uid()));
    DirBuilder::new().recursive(true).mode(0o700).create(&home).with_context(|| format!("cannot create {home:?}"))?;
    let found = home.symlink_metadata()?;
    let private = found.is_dir() && found.uid() == cmd::uid() && found.mode() & 0o077 == 0;
    ensure!(private, "{} must be a folder of yours with mode 700", home.display());
    Ok(home)
}

/// The user's proxy exceptions, and loopback, where the bed's servers are.
fn no_proxy() -> String {
    let own = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY")).unwrap_or_default();
    format!("127.0.0.1,{own}").trim_end_matches(',').to_owned()
}

fn merge(target: &mut Value, patch: &Value) {
    let (Value::Object(fields), Value::Object(changes)) = (&mut *target, patch) else {
        *target = patch.clone();
        return;
    };
    for (key, change) in changes {
        if change.is_null() {
            fields.remove(key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), change);
        }
    }
}
