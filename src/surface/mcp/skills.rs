//! The skills extension's messages.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    GetSkillResult, ListSkillsResult, ReadResourceResult, ResourceContents, Skill, SkillResource, SkillResources,
};

use crate::error::{Error, Result};
use crate::operations::served_skills::{self, ServedSkill};
use crate::operations::{Caller, Gateway};

pub fn list(gateway: &Gateway, caller: &Caller, cursor: Option<String>) -> Result<ListSkillsResult> {
    let offset = cursor
        .map_or(Ok(0), |cursor| cursor.parse())
        .map_err(|_| Error::Refused("That cursor is not from this server.".into()))?;
    let (skills, next) = served_skills::list(gateway, caller, offset)?;
    // One skill that the extension cannot name must not fail the list.
    let mut page =
        ListSkillsResult::with_all_items(skills.into_iter().filter_map(|skill| listing(skill).ok()).collect());
    page.next_cursor = next.map(|offset| offset.to_string());
    Ok(page)
}

pub fn get(gateway: &Gateway, caller: &Caller, uri: &str) -> Result<GetSkillResult> {
    listing(served_skills::get(gateway, caller, uri, true)?).map(GetSkillResult::new)
}

pub fn read(gateway: &Gateway, caller: &Caller, uri: &str) -> Result<ReadResourceResult> {
    let contents =
        served_skills::get(gateway, caller, uri, false)?.files.into_iter().map(|(uri, bytes)| match String::from_utf8(
            bytes,
        ) {
            Ok(text) if uri.ends_with(".md") => ResourceContents::text(text, uri).with_mime_type("text/markdown"),
            Ok(text) => ResourceContents::text(text, uri),
            Err(binary) => ResourceContents::blob(BASE64_STANDARD.encode(binary.as_bytes()), uri),
        });
    Ok(ReadResourceResult::new(contents.collect()))
}

fn listing(ServedSkill { front_matter, files }: ServedSkill) -> Result<Skill> {
    let unfit = |cause: &dyn std::fmt::Display| {
        Error::Refused(format!("The skills extension cannot carry this skill: {cause}"))
    };
    let resources: Vec<_> = files.iter().map(|(uri, bytes)| SkillResource::from_bytes(uri, bytes)).collect();
    let front_matter = serde_json::from_value(front_matter.into()).map_err(|cause| unfit(&cause))?;
    let skill = Skill::new(resources[0].uri.clone(), front_matter, SkillResources::Files(resources));
    skill.validate().map_err(|cause| unfit(&cause))?;
    Ok(skill)
}
