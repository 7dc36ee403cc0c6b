//! Offering the stock image to a bed's operator.

use anyhow::Result;
use serde_json::json;

use super::image;
use super::servers::Servers;
use crate::bed::Bed;
use crate::image::kubernetes::kubeadm_settings;

/// Its name in the operator's catalogue.
pub const IMAGE: &str = "stock-debian";

/// With the mirrors that a bake needs. The caller starts those, and then the operator.
pub fn offer(bed: &Bed) -> Result<()> {
    let url = bed.publish(image::published()?, "stock")?;
    let download = json!({"url": format!("{url}/{}", image::FILE), "checksums": format!("{url}/{}", image::CHECKSUMS)});
    bed.configure(&json!({
        "catalogue": {IMAGE: {"amd64": download}}, "mirrors": Servers::mirrors(), "kubeadm": kubeadm_settings(),
    }))
}
