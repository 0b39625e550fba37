//! Packages as archives, links, and the limits.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use super::*;

enum Entry {
    File(Vec<u8>),
    Link(&'static str),
}

/// The files of a sample, under `top`.
fn entries(package: &str, top: &str) -> Vec<(String, Entry)> {
    let root = fixture("experts").join(package);
    let files =
        walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let name =
        |path: &std::path::Path| format!("{top}{}", path.strip_prefix(&root).unwrap().display()).replace('\\', "/");
    files.map(|file| (name(file.path()), Entry::File(fs::read(file.path()).unwrap()))).collect()
}

fn zip(entries: &[(String, Entry)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, entry) in entries {
        match entry {
            Entry::File(bytes) => writer.start_file(name, options).and_then(|()| Ok(writer.write_all(bytes)?)),
            Entry::Link(target) => writer.add_symlink(name, target, options),
        }
        .unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A header is filled in directly, since the library's setters refuse the names that these tests need.
fn tar_header(name: &str, size: u64, link: Option<&str>) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_mode(0o644);
    if let Some(target) = link {
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_link_name_literal(target).unwrap();
    }
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar_gz(entries: &[(String, Entry)]) -> Vec<u8> {
    let mut tar = Vec::new();
    for (name, entry) in entries {
        match entry {
            Entry::File(bytes) => tar.extend([tar_header(name, bytes.len() as u64, None), bytes.clone()].concat()),
            Entry::Link(target) => tar.extend(tar_header(name, 0, Some(target))),
        }
        tar.resize(tar.len().next_multiple_of(512), 0);
    }
    tar.extend([0; 1024]);
    gzip(&tar)
}

fn both(entries: &[(String, Entry)]) -> [(&'static str, Vec<u8>); 2] {
    [("p.zip", zip(entries)), ("p.tar.gz", tar_gz(entries))]
}

#[test]
fn an_archive_reads_like_its_folder_at_the_root_or_under_one_folder() {
    let project = shop();
    let findings = verdict(&project, "packages/bird-survey-team").1["findings"].take();
    for top in ["", "./", "观鸟 1.0/"] {
        let mut entries = entries(BIRDS, top);
        entries.push(("__MACOSX/._x".into(), Entry::File(vec![0])));
        for (name, bytes) in both(&entries) {
            project.write(name, bytes);
            assert_eq!(verdict(&project, name).1["findings"], findings, "{name} under {top:?}");
            project.ok(&format!("expert install {name}"));
            assert!(project.read("home/experts/bird-survey-team/rules/计数口径.md").contains("只听到叫声"));
        }
    }
}

#[test]
fn an_entry_or_link_that_leaves_the_archive_is_refused_with_nothing_installed() {
    let project = shop();
    let file = || Entry::File(b"x".into());
    for (name, entry) in [
        ("p/../../left.txt", file()),
        ("/left.txt", file()),
        ("p\\..\\..\\left.txt", file()),
        ("C:/left.txt", file()),
        ("p/rules/a.md", Entry::Link("../../../left.txt")),
        ("p/rules/a.md", Entry::Link("/left.txt")),
        ("p/rules/a.md", Entry::Link("../../beside.txt")),
        ("p/rules/a.md", Entry::Link("a.md")),
        ("p/loop", Entry::Link(".")),
    ] {
        let mut entries = entries(EDITOR, "p/");
        entries.extend([("beside.txt".into(), file()), (name.into(), entry)]);
        for (archive, bytes) in both(&entries) {
            project.write(archive, bytes);
            project.refused(&format!("expert install {archive}"), "PKG-03");
        }
    }
    assert!(!project.path("home").exists() && !project.outside().join("left.txt").exists());
}

#[test]
fn a_name_that_means_something_else_on_another_system_is_refused() {
    let project = shop();
    for (name, cause) in [
        ("p/x/C:/.claude/settings.local.json", "Windows cannot hold"),
        ("p/aux.md", "Windows cannot hold"),
        ("p/LPT1/a.md", "Windows cannot hold"),
        ("p/rules./a.md", "Windows cannot hold"),
        ("p/readme.md", "the same as README.md"),
        ("p/Agents/other.md", "the same as Agents"),
    ] {
        let mut entries = entries(EDITOR, "p/");
        entries.push((name.into(), Entry::File(b"x".into())));
        for (archive, bytes) in both(&entries) {
            project.write(archive, bytes);
            project.refused(&format!("expert install {archive}"), cause);
        }
    }
}

#[test]
fn a_link_within_an_archive_becomes_a_copy() {
    let project = shop();
    let mut entries = entries(EDITOR, "p/");
    entries.extend([("p/rules/a.md".into(), Entry::Link("../b.md")), ("p/b.md".into(), Entry::Link("README.md"))]);
    entries.push(("p/more".into(), Entry::Link("rules")));
    for (archive, bytes) in both(&entries) {
        project.write(archive, bytes);
        project.ok(&format!("expert install {archive}"));
        assert!(!project.path("home/experts/changelog-editor/more").is_symlink());
        assert!(project.read("home/experts/changelog-editor/more/a.md").starts_with("# Changelog Editor"));
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_a_folder_is_followed_only_within_the_package() {
    let project = shop();
    let link = project.path("packages/changelog-editor/notes.md");
    for (target, refused) in
        [("../../docs/spec.md", true), ("..", true), (".", true), ("gone", true), ("README.md", false)]
    {
        std::os::unix::fs::symlink(target, &link).unwrap();
        if refused {
            project.refused("expert install packages/changelog-editor", "PKG-03 notes.md");
        } else {
            project.ok("expert install packages/changelog-editor");
        }
        fs::remove_file(&link).unwrap();
    }
    assert!(project.path("home/experts/changelog-editor/notes.md").symlink_metadata().unwrap().is_file());
}

#[test]
fn a_package_past_a_limit_is_refused_by_what_it_declares() {
    let project = shop();
    let many: Vec<_> = (0..10_001).map(|number| (format!("f{number}"), Entry::File(Vec::new()))).collect();
    let deep = [(format!("{}f", "d/".repeat(25)), Entry::File(Vec::new()))];
    for (entries, cause) in [(&many[..], "10000 entries"), (&deep[..], "24 levels")] {
        for (archive, bytes) in both(entries) {
            project.write(archive, bytes);
            project.refused(&format!("expert install {archive}"), cause);
        }
    }
    project.write("huge.tar.gz", gzip(&tar_header("huge", 129 << 20, None)));
    project.refused("expert install huge.tar.gz", "128 MiB");
    fs::File::create(project.path("packages/changelog-editor/huge")).unwrap().set_len(129 << 20).unwrap();
    assert!(project.run("expert install packages/changelog-editor").stderr.contains("128 MiB"));
    assert!(!project.path("home").exists());
}

#[test]
fn a_damaged_or_ambiguous_archive_is_refused() {
    let project = shop();
    for (archive, bytes) in both(&entries(EDITOR, "")) {
        project.write(archive, &bytes[..bytes.len() - 6]);
        project.refused(&format!("expert install {archive}"), "cannot be read");
    }
    let mut two = entries(EDITOR, "a/");
    two.extend(entries(MENU, "b/"));
    project.write("two.zip", zip(&two));
    project.refused("expert install two.zip", "several packages: a, b");
    let mut twice = entries(EDITOR, "");
    twice.push(("./README.md".into(), Entry::File(b"other".into())));
    project.write("twice.tar.gz", tar_gz(&twice));
    project.refused("expert install twice.tar.gz", "used twice");
    project.refused("expert install docs/spec.md", "neither a .zip nor");
}
