//! The CustomResourceDefinitions: the derived schemas, plus what derives cannot say.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::rules::{self, Rule};
use crate::{LabCluster, LabHost, LabImage, LabNetwork, LabNode, LabSnapshot};

/// Every CRD, in name order.
pub fn all() -> Vec<Value> {
    vec![
        build::<LabCluster>(rules::cluster()),
        build::<LabHost>(rules::host()),
        build::<LabImage>(rules::image()),
        build::<LabNetwork>(rules::network()),
        build::<LabNode>(rules::node()),
        build::<LabSnapshot>(rules::snapshot()),
    ]
}

fn build<K: CustomResourceExt>(rules: Vec<Rule>) -> Value {
    let mut crd = json!(K::crd());
    let version = &mut crd["spec"]["versions"][0];
    let ready_message = r#".status.conditions[?(@.type=="Ready")].message"#;
    push(
        &mut version["additionalPrinterColumns"],
        json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}),
    );
    push(
        &mut version["additionalPrinterColumns"],
        json!({"name": "Message", "type": "string", "jsonPath": ready_message}),
    );

    let schema = &mut version["schema"]["openAPIV3Schema"];
    for Rule { at, validation } in rules {
        let carrier = at.split('.').filter(|step| !step.is_empty()).fold(&mut *schema, |schema, step| match step {
            "[]" => &mut schema["items"],
            field => &mut schema["properties"][field],
        });
        push(&mut carrier["x-kubernetes-validations"], validation);
    }
    tidy(schema);
    // Without this, kstatus and Argo CD take an object that the operator has not seen yet for healthy.
    schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    drop_empty_lists(&mut crd);
    crd
}

fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}

/// Spec defaults live in code: a default in the CRD would be written into users' objects. A null is pruned like an
/// absent field once nothing is nullable.
fn tidy(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("default");
    keywords.remove("nullable");
    // kubectl warns about the formats of Rust's unsigned integers.
    if keywords.get("format").and_then(Value::as_str).is_some_and(|format| format.starts_with("uint")) {
        keywords.entry("maximum").or_insert(u32::MAX.into());
        keywords.remove("format");
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", child) => tidy(child),
            ("enum", Value::Array(values)) => values.retain(|value| !value.is_null()),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            // The API server stores whole numbers, and a diff tool would see 1.0 differ from 1.
            ("minimum" | "maximum", bound) => *bound = json!(bound.as_f64().map(|bound| bound as i64)),
            _ => {}
        }
    }
}

/// The API server drops empty lists, which would leave Argo CD out of sync for ever.
fn drop_empty_lists(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| field.as_array().is_none_or(|items| !items.is_empty()));
            fields.values_mut().for_each(drop_empty_lists);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_empty_lists),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn undocumented(path: &str, schema: &Value, found: &mut Vec<String>) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            if !field["description"].is_string() {
                found.push(path.clone());
            }
            undocumented(&path, field.get("items").unwrap_or(field), found);
        }
    }

    /// A rule at a misspelt path would make a property with no description, so this catches that too.
    #[test]
    fn kubectl_explain_has_text_for_every_field() {
        let mut found = Vec::new();
        for crd in all() {
            undocumented("", &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], &mut found);
        }
        assert_eq!(found, Vec::<String>::new());
    }
}
