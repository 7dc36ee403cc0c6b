//! Lists of objects, read a page at a time, so that a long one is never in memory whole as text.

use kube::api::{ListMeta, ListParams};
use serde_json::value::RawValue;

use super::{Context, Object};

const PAGE_SIZE: u32 = 50;

#[derive(serde::Deserialize)]
struct Page {
    metadata: ListMeta,
    items: Vec<Box<RawValue>>,
}

impl Context {
    pub(super) async fn list<K: Object>(&self, namespace: Option<&str>, params: &ListParams) -> kube::Result<Vec<K>> {
        self.pick(namespace, params, Some).await
    }

    pub(super) async fn list_watched<K: Object>(&self) -> kube::Result<Vec<K>> {
        self.pick_watched(Some).await
    }

    /// Keeps only what `part` takes from each object.
    pub(super) async fn pick_watched<K: Object, T>(&self, part: fn(K) -> Option<T>) -> kube::Result<Vec<T>> {
        let mut parts = Vec::new();
        for scope in self.options.scopes() {
            parts.extend(self.pick(scope.as_deref(), &ListParams::default(), part).await?);
        }
        Ok(parts)
    }

    /// Leaves out an object that cannot be read, so that it holds up no other.
    async fn pick<K: Object, T>(
        &self,
        namespace: Option<&str>,
        params: &ListParams,
        part: fn(K) -> Option<T>,
    ) -> kube::Result<Vec<T>> {
        let objects = kube::core::Request::new(self.api::<K>(namespace).resource_url());
        let (mut params, mut parts) = (params.clone().limit(PAGE_SIZE), Vec::new());
        loop {
            let page: Page = self.client.request(objects.list(&params).map_err(kube::Error::BuildRequest)?).await?;
            parts.extend(page.items.iter().filter_map(|item| part(serde_json::from_str(item.get()).ok()?)));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(parts);
            }
        }
    }
}
