//! DSP and AVA: what the marketplace shows.

use imagesize::ImageType;

use crate::expert::files::File;
use crate::expert::finding::Findings;
use crate::expert::manifest::{CATEGORIES, ExpertType, Localized, Manifest, items};
use crate::expert::{Package, path};

const AVATAR_BYTES: u64 = 512_000;

pub fn check(package: &Package, findings: &mut Findings) {
    let manifest @ Manifest { json, file, .. } = &package.manifest;
    for key in ["displayName", "profession", "displayDescription", "defaultInitPrompt"] {
        let is_complete = Localized::is_complete(&json[key]);
        findings.require(is_complete, "DSP-01", file, format_args!("{key} needs both en and zh"));
    }
    let length = manifest.localized("displayDescription").zh.chars().count();
    let fits = length == 0 || (40..=50).contains(&length);
    findings.require(fits, "DSP-02", file, format_args!("displayDescription.zh has {length} characters"));
    for (key, rule) in [("tags", "DSP-03"), ("quickPrompts", "DSP-04")] {
        let entries = items(&json[key]);
        findings.require(entries.len() == 3, rule, file, format_args!("{key} has {} entries", entries.len()));
        for (index, entry) in entries.iter().enumerate() {
            let fault = format_args!("{key}[{index}] needs both en and zh");
            findings.require(Localized::is_complete(entry), "DSP-05", file, fault);
        }
    }
    let opening = manifest.localized("defaultInitPrompt");
    let first = Localized::read(&json["quickPrompts"][0]);
    let agree = opening.is_empty() || first.is_empty() || opening == first;
    findings.require(agree, "DSP-06", file, "defaultInitPrompt differs from quickPrompts[0]");
    let category = &json["categoryId"];
    let known = category.is_null() || CATEGORIES.iter().any(|(id, _)| category == id);
    findings.require(known, "DSP-07", file, format_args!("categoryId is {category}"));
    findings.require(!category.is_null(), "DSP-08", file, "categoryId is missing");
    findings.require(!manifest.text("avatar").is_empty(), "DSP-08", file, "avatar is missing");
    if package.kind == ExpertType::Team {
        let name = manifest.localized("displayName");
        let profession = manifest.localized("profession");
        findings.require(name.zh == profession.zh, "DSP-09", file, "profession.zh differs from displayName.zh");
        findings.require(name.en == profession.en, "DSP-10", file, "profession.en differs from displayName.en");
    }
    for path in manifest.avatars() {
        match path::resolve("", path).and_then(|path| package.files.get(&path)) {
            Some(image) => avatar(path, image, findings),
            None => findings.add("AVA-01", path, "the avatar is declared but missing"),
        }
    }
}

fn avatar(path: &str, image: &File, findings: &mut Findings) {
    // The format is told by the bytes, because a JPEG is often named `.png`.
    let size = image.open().ok().and_then(|mut stream| {
        let kind = imagesize::reader_type(&mut stream).ok()?;
        matches!(kind, ImageType::Png | ImageType::Jpeg).then(|| kind.reader_size(&mut stream).ok())?
    });
    match size.map(|size| (size.width, size.height)) {
        None => findings.add("AVA-02", path, "the file is neither a PNG nor a JPEG image"),
        Some((512, 512) | (1024, 1024)) => {}
        Some((width, height)) => findings.add("AVA-03", path, format!("the image is {width}x{height}")),
    }
    findings.require(image.size <= AVATAR_BYTES, "AVA-04", path, format_args!("the file has {} bytes", image.size));
}
