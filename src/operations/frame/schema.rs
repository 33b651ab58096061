//! An operation's arguments: described in a schema that every client accepts, and read as models and people write them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::text;

/// One property of a schema.
pub struct Argument<'s> {
    pub name: &'s str,
    /// The argument whose object it is in, such as `filters`.
    pub within: Option<&'s str>,
    pub schema: &'s Value,
    pub help: String,
    pub is_required: bool,
}

/// Flat: no references, no nullable types, and no `true` for a free-form value, which makes two clients drop all tools.
pub fn of<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    plain(generator.into_root_schema_for::<T>().as_value())
}

fn plain(schema: &Value) -> Value {
    let first = |choices: &Value| choices.as_array().and_then(|choices| choices.first().cloned());
    let inner = first(&schema["anyOf"]).unwrap_or_else(|| schema.clone());
    let kind = first(&inner["type"]).or(inner.get("type").cloned()).unwrap_or("object".into());
    let mut flat = json!({ "type": kind });
    if let Some(choices) = inner["enum"].as_array() {
        flat["enum"] = choices.iter().filter(|choice| !choice.is_null()).cloned().collect();
    }
    if let Some(description) = schema.get("description") {
        flat["description"] = description.clone();
    }
    if schema["default"] == true {
        flat["default"] = true.into();
    }
    if kind == "array" {
        flat["items"] = plain(&inner["items"]);
    } else if kind == "object" && inner["additionalProperties"] != false {
        flat["additionalProperties"] = true.into();
    } else if kind == "object" {
        let properties = inner["properties"].as_object().into_iter().flatten();
        flat["properties"] = properties.map(|(name, property)| (name, plain(property))).collect();
    }
    if let Some(required) = inner.get("required") {
        flat["required"] = required.clone();
    }
    flat
}

/// The default of a switch that is on. Its flag then begins `--no-`.
pub fn yes() -> bool {
    true
}

/// The first paragraph of a description, and the rest.
pub fn description(schema: &Value) -> (String, String) {
    let mut paragraphs =
        schema["description"].as_str().unwrap_or_default().split("\n\n").map(|it| text::line(it, usize::MAX));
    (paragraphs.next().unwrap_or_default(), paragraphs.collect::<Vec<_>>().join("\n\n"))
}

/// What a tool list shows, at a price in every prompt: first paragraphs, and nested objects left to the card.
pub fn brief(schema: &Value) -> Map<String, Value> {
    let mut brief = schema.as_object().cloned().unwrap_or_default();
    brief.shift_remove("description");
    for property in brief.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        property["description"] = description(property).0.into();
        if property.as_object_mut().and_then(|property| property.shift_remove("properties")).is_some() {
            property["additionalProperties"] = true.into();
        }
    }
    brief
}

/// With the properties of a nested object in place of it.
pub fn arguments(schema: &Value) -> Vec<Argument<'_>> {
    let mut all = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if property["properties"].is_object() {
            all.extend(arguments(property).into_iter().map(|inner| Argument { within: Some(name), ..inner }));
            continue;
        }
        let is_required =
            schema["required"].as_array().is_some_and(|required| required.contains(&name.as_str().into()));
        let help = text::line(property["description"].as_str().unwrap_or_default(), usize::MAX);
        all.push(Argument { name, within: None, schema: property, help, is_required });
    }
    all
}

/// A Markdown list of the arguments.
pub fn usage(schema: &Value) -> String {
    let line = |Argument { name, within, schema, help, is_required }: Argument| {
        let choices = schema["enum"]
            .as_array()
            .map(|choices| choices.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" | "));
        let kind = choices.unwrap_or_else(|| schema["type"].as_str().unwrap_or("any").into());
        let within = within.map(|within| format!("{within}.")).unwrap_or_default();
        format!("- `{within}{name}` ({kind}{}): {help}", if is_required { ", required" } else { "" })
    };
    let lines: Vec<_> = arguments(schema).into_iter().map(line).collect();
    if lines.is_empty() { "No arguments.".into() } else { lines.join("\n") }
}

pub fn read<T: DeserializeOwned + JsonSchema>(arguments: &Value) -> Result<T> {
    T::deserialize(arguments).or_else(|_| {
        serde_path_to_error::deserialize(coerce(arguments, &of::<T>())).map_err(|error| {
            let cause = text::line(&error.inner().to_string(), 400);
            Error::Arguments(match error.path().to_string().as_str() {
                "." => format!("Wrong arguments: {cause}."),
                path => format!("Wrong argument `{}`: {cause}.", text::line(path, 80)),
            })
        })
    })
}

/// Models quote numbers, send objects as JSON text, and fill what they do not need with null or "".
fn coerce(value: &Value, schema: &Value) -> Value {
    match (value, schema["type"].as_str()) {
        (Value::Null, Some("object")) => json!({}),
        (Value::Object(fields), Some("object")) if schema["properties"].is_object() => {
            let is_given = |(name, value): &(&String, &Value)| {
                !value.is_null()
                    && (*value != ""
                        || schema["properties"][name]["type"] == "string"
                            && schema["properties"][name]["enum"].is_null())
            };
            fields
                .iter()
                .filter(is_given)
                .map(|(name, value)| (name, coerce(value, &schema["properties"][name])))
                .collect()
        }
        (Value::String(text), Some("integer" | "number" | "boolean" | "object")) => match serde_json::from_str(text) {
            Ok(Value::String(_)) | Err(_) => value.clone(),
            Ok(parsed) => coerce(&parsed, schema),
        },
        (Value::String(_), Some("array")) => json!([value]),
        (Value::Number(number), Some("string")) => number.to_string().into(),
        (Value::Number(number), Some("integer")) => {
            number.as_f64().filter(|it| it.fract() == 0.0).map_or(value.clone(), |it| (it as i64).into())
        }
        _ => value.clone(),
    }
}
