//! What a sync carries and merges, and how it gets on with git in the same working tree.

use super::*;

/// Long and random enough to be known by its form.
pub fn key() -> String {
    ["ghp", "_", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].concat()
}

fn log(project: &Project, fact: &str) {
    let flags = "--department dev --type MILESTONE --initiator agent --result Done --pointer docs/spec.md";
    project.ok(&format!("log append {flags} --fact '{fact}'"));
}

#[test]
fn every_kind_of_record_travels_and_changes_on_both_sides_merge() {
    let mut team = shared_team();
    let id = team.enqueue("dev", "");
    team.ok("sync");
    let clone = team.joined_clone("second");
    team.set_env("AGENT_TEAM_HOME", team.outside().join("library").to_str().unwrap());
    let expert = quote(fixture("experts/changelog-editor"));
    team.ok(&format!("expert use {expert} --department design --evidence 'Use it' {AS_LEAD}"));
    team.ok(&format!("task freeze-new-work {AS_LEAD} --evidence 'Hold on'"));
    for (project, name) in [(&team, "first"), (&clone, "second")] {
        project.ok(&format!("task note {id} --text 'Note of {name}'"));
        log(project, &format!("Fact of {name}"));
        project.write(
            &format!("{LAYER}/mistakes.md"),
            project.read(&format!("{LAYER}/mistakes.md")) + &format!("\nMind {name}.\n"),
        );
        project.write(HANDOVER, format!("# Dev\n\nHandover of {name}.\n"));
        project.write(&format!("{LAYER}/conclusions/{name}.md"), format!("Conclusion of {name}.\n"));
    }

    clone.ok("sync");
    let merged = team.run("sync");
    assert!(
        merged.code == Some(0)
            && merged.stderr.contains("SYNC_CONFLICT | docs/collaboration/departments/dev/handover.md"),
        "{merged:?}"
    );
    clone.ok("sync");
    assert_eq!(clone.records(), team.records());
    let all = clone.records().into_values().collect::<String>();
    for words in ["Note of", "Fact of", "Mind", "Handover of", "Conclusion of"] {
        assert!(all.contains(&format!("{words} first")) && all.contains(&format!("{words} second")), "{words}");
    }
    assert_eq!(clone.read_json(&format!("{LAYER}/dispatch-control.json"))["mode"], "frozen");
    let prompt = |it: &Project| it.ok("expert prompt --department design").replace(it.root.to_str().unwrap(), "");
    assert_eq!(prompt(&clone), prompt(&team));

    team.ok(&format!("expert use --none --department design --evidence Enough {AS_LEAD}"));
    for project in [&team, &clone, &team, &clone] {
        project.ok("sync");
    }
    assert!(!team.records().keys().any(|file| file.starts_with("experts/")));
    for project in [&team, &clone] {
        assert_eq!(project.ok("sync"), "SYNC_OK | origin | received=0 | sent=0\n");
        assert_eq!(project.git("status --porcelain"), "");
        assert_eq!(project.json("doctor")["findings"], serde_json::json!([]));
    }
}

#[test]
fn neither_code_nor_a_credential_is_ever_pushed() {
    let team = shared_team();
    let reports = format!("{LAYER}/departments/dev/reports");
    team.write("src/secret-plan.txt", "code\n");
    team.commit("Unpushed work");
    team.git("tag -a v1 -m v1");
    for setting in ["push.followTags true", "push.default matching", "remote.origin.push refs/heads/*:refs/heads/*"] {
        team.git(&format!("config {setting}"));
    }
    team.write("src/staged.txt", "staged\n");
    team.git("add src/staged.txt");
    let state = || {
        [team.git("status --porcelain -- src"), team.git("for-each-ref refs/heads"), team.on_remote("rev-parse main")]
    };
    let before = state();
    team.write(HANDOVER, format!("# Dev\n\nThe token is {}.\n", key()));
    team.write(&format!("{reports}/wide.txt"), key().encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    team.write(&format!("{reports}/.env"), "PASSWORD=hunter2\n");
    team.write(&format!("{reports}/server.pem"), "hunter2\n");
    team.write(&format!("{reports}/fine.md"), "Nothing to hide.\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink(team.path("src/secret-plan.txt"), team.path(&format!("{reports}/link.md"))).unwrap();

    let ran = team.run("sync");
    assert_eq!(ran.stdout, "SYNC_OK | origin | received=0 | sent=1 | stuck=3\n", "{ran:?}");
    assert!(ran.stderr.contains("handover.md: it holds a key or token") && !ran.stderr.contains(&key()), "{ran:?}");
    team.ok("doctor --redact");
    assert!(team.ok("sync").ends_with("sent=1 | stuck=2\n"));
    assert!(team.on_remote("show agent-team:departments/dev/handover.md").ends_with("The token is REDACTED."));
    let pushed = team.on_remote("log --all --patch --text").replace('\0', "");
    assert!([&key(), "hunter2", "secret-plan", "link.md"].iter().all(|words| !pushed.contains(*words)));
    assert_eq!(team.on_remote("for-each-ref --format=%(refname:short)"), "agent-team\nmain");
    assert_eq!(state(), before);
}

#[test]
fn what_a_sync_brought_outlasts_git_and_an_older_branch_sends_nothing_back() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    let team = shared(with_remote(team));
    let clone = team.joined_clone("second");
    clone.git("switch -q -c before-the-move HEAD~");
    team.ok(&format!("task note {id} --text 'After the move'"));
    team.write(HANDOVER, "# Dev\n\nAfter the move.\n");
    team.ok("sync");

    assert_eq!(clone.ok("sync"), "SYNC_OK | origin | received=2 | sent=0\n");
    assert_eq!(clone.git("status --porcelain"), "");
    assert!(clone.ok(&format!("task show {id}")).contains("After the move"));
    assert!(clone.ok("onboard --department dev").contains("After the move."));
    assert!(clone.findings("tracked_record").is_empty());
    assert_eq!(clone.ok("sync"), "SYNC_OK | origin | received=0 | sent=0\n");
    clone.git("switch -q main");
    let unsent = clone.propose("Unsent");
    clone.git("clean -fdxq");
    assert_eq!(clone.ok("sync"), "SYNC_OK | origin | received=0 | sent=1\n");
    team.ok("sync");
    assert_eq!(team.task(&unsent)["title"], "Unsent");
    assert_eq!(clone.records(), team.records());

    clone.git(&format!("add -f {}", task_path(&id)));
    assert_eq!(clone.findings("tracked_record").len(), 1);
    assert!(clone.ok("share").ends_with("untracked=1\n"));
}

#[test]
#[cfg(unix)]
fn everyday_commands_never_go_to_the_remote_and_an_idle_sync_looks_once() {
    let team = shared_team();
    for program in ["upload", "receive"] {
        team.git(&format!("config remote.origin.{program}pack 'echo {program} >>../visits; git {program}-pack'"));
    }
    team.acknowledged("dev", "");
    log(&team, "Exported");
    for command in ["status", "task list", "onboard --department dev", "search export", "doctor"] {
        team.ok(command);
    }
    assert!(!team.path("../visits").exists());
    assert_eq!(agent_team::store::Layer::open(&team.root).unwrap().unsent().len(), 2);
    team.ok("sync");
    assert_eq!(team.read("../visits"), "upload\nreceive\n");
    assert!(agent_team::store::Layer::open(&team.root).unwrap().unsent().is_empty());
    team.ok("sync");
    assert_eq!(team.read("../visits"), "upload\nreceive\nupload\n");
}

#[test]
fn a_copy_of_the_folder_is_noticed_and_loses_no_words() {
    let team = shared_team();
    let copy = Project::new();
    copy_tree(&team.root, &copy.root);
    copy.git(&format!("remote set-url origin {}", quote(team.remote_folder())));
    copy.write(HANDOVER, "# Dev\n\nIn the copy.\n");
    assert_eq!(copy.run("sync").stderr, "");
    team.write(HANDOVER, "# Dev\n\nIn the original.\n");
    assert!(team.run("sync").stderr.contains("SYNC_COPIED_FOLDER"));
    let all = team.records().into_values().collect::<String>();
    assert!(all.contains("In the copy.") && all.contains("In the original."));
}
