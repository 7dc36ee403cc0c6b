//! A LabImage whose file comes from `kubectl lab image upload`.

use std::io::Read;
use std::time::Duration;

use futures::StreamExt;
use lab_api::LabImage;
use lab_api::image::Upload;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};

use super::host_of;
use crate::controller::host::site::{self, Site};
use crate::controller::pass::Pass;
use crate::download::Origin;
use crate::halt::{Halt, Result};
use crate::image::base;
use crate::image::import::{self, Remote};

/// A sender that has gone silent must not keep others from the base.
const SILENCE: Duration = Duration::from_secs(60);

pub fn base_name(pass: &Pass, upload: &Upload) -> String {
    base::private_name(&pass.key.namespace, &["upload", &upload.sha256.as_str().to_lowercase()])
}

pub struct Receiver {
    pass: Pass,
    site: Site,
    name: String,
    remote: Remote,
}

impl Receiver {
    pub async fn new(image: &LabImage, pass: Pass) -> Result<Self> {
        let no_upload = || Halt::stalled("InvalidSpec", format!("the LabImage {} has no spec.upload", pass.key.name));
        let upload = image.spec.upload.as_ref().ok_or_else(no_upload)?;
        let site = site::named(&pass, host_of(image)).await?;
        site.admit(&pass.key.namespace)?;
        let remote = Remote { url: "upload:".into(), digest: upload.sha256.to_string(), origin: Origin::Tenant };
        Ok(Self { name: base_name(&pass, upload), pass, site, remote })
    }

    pub async fn take(self, caller: impl AsyncRead + AsyncWrite + Send + 'static, bytes: u64) {
        let Self { pass, site, name, remote } = self;
        let (from_caller, mut to_caller) = tokio::io::split(caller);
        let chunks =
            futures::stream::unfold(ReaderStream::with_capacity(from_caller, 256 * 1024), async |mut chunks| {
                Some((tokio::time::timeout(SILENCE, chunks.next()).await.ok()??, chunks))
            });
        let mut file = SyncIoBridge::new(StreamReader::new(Box::pin(chunks))).take(bytes);
        let _only_writer = pass.context.uploads.take(pass.key.namespace.clone()).await;
        let manager = pass.context.manager_id.clone();
        let write = move |host: &_| {
            let written = base::publish(host, &manager, &name, || {
                import::receive(host, &mut file, &remote, &name, &Default::default())
            });
            // The sender reads our answer only once it has sent everything.
            let _ = std::io::copy(&mut file, &mut std::io::sink());
            let cut_off = Halt::stalled("DownloadFailed", "the upload was cut off; run it again");
            written.map_err(|halt| if file.limit() > 0 { cut_off } else { halt })
        };
        let problem = site.run(write).await.err().map(|halt| halt.message.replace('\n', " ")).unwrap_or_default();
        pass.context.waker.wake(&pass.key);
        let _ = to_caller.write_all(format!("{problem}\n").as_bytes()).await;
    }
}
