//! What goes wrong with such tools in the field: races, merges, worktrees, odd files and odd disks.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use crate::support::{AS_LEAD, CHECKED, LAYER, Project, Ran, enqueue_line, field, task_path};

pub const EVENT: &str =
    "log append --department dev --type MILESTONE --initiator agent --result fine --pointer docs/spec.md";

/// Starts them all before waiting for any.
fn race(team: &Project, lines: impl Iterator<Item = String>) -> Vec<Ran> {
    let start = |line: String| team.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let children: Vec<_> = lines.map(start).collect();
    children.into_iter().map(|child| child.wait_with_output().unwrap().into()).collect()
}

#[track_caller]
fn sole_winner(ran: &[Ran]) -> usize {
    let winners: Vec<_> = (0..ran.len()).filter(|at| ran[*at].code == Some(0)).collect();
    assert_eq!(winners.len(), 1, "{ran:?}");
    let holder = format!("worker-{}.", winners[0]);
    assert!(ran.iter().all(|loser| loser.code == Some(0) || loser.stderr.contains(&holder)), "{ran:?}");
    winners[0]
}

/// Long enough for the cache to trust what it has seen, which is when it could be wrong.
pub fn let_the_cache_settle(team: &Project) {
    std::thread::sleep(Duration::from_millis(50));
    team.ok("task list");
}

#[test]
fn racing_claims_have_one_winner_and_the_rest_learn_who() {
    let team = Project::team();
    for _ in 0..100 {
        let id = team.enqueue("dev", "");
        let winner = sole_winner(&race(&team, (0..16).map(|n| format!("task claim {id} --claimed-by worker-{n}."))));
        assert_eq!(team.task(&id)["claimed_by"], format!("worker-{winner}."));
        team.ok(&format!("task complete {id} --artifact src {CHECKED}"));
        team.ok(&format!("task ack {id} {AS_LEAD}"));
    }
    let ids: Vec<_> = (0..16).map(|_| team.enqueue("dev", "")).collect();
    let winner = sole_winner(&race(
        &team,
        ids.iter().enumerate().map(|(n, id)| format!("task claim {id} --claimed-by worker-{n}.")),
    ));
    assert_eq!(
        team.ok("task list --state claimed").lines().map(|row| field(row, 0)).collect::<Vec<_>>(),
        [ids[winner].as_str()]
    );
}

#[test]
fn racing_appends_and_edits_all_land_once() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    let lines =
        (0..16).flat_map(|n| [format!("{EVENT} --fact event-{n}."), format!("task note {id} --text note-{n}.")]);
    let ran = race(&team, lines);
    assert!(ran.iter().all(|it| it.code == Some(0)), "{ran:?}");
    let (week, record) = (team.read(&field(&ran[0].stdout, 4)), team.read(&task_path(&id)));
    assert_eq!(week.matches("formal-log:start").count(), 1);
    assert!((0..16).all(
        |n| week.matches(&format!("event-{n}.")).count() == 1 && record.matches(&format!("note-{n}.")).count() == 1
    ));
}

#[test]
fn a_linked_worktree_uses_the_main_layer_and_may_deliver_its_own_files() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.commit("Add the layer");
    team.git("worktree add -q ../linked");
    team.ok(&format!("task claim {id}"));
    team.write("../linked/src/only-here.txt", "new\n");
    let copy = team.read(&format!("../linked/{}", task_path(&id)));
    team.ok(&format!("-C ../linked/src task complete {id} --artifact src/only-here.txt {CHECKED}"));
    assert_eq!(team.task(&id)["artifacts"][0], "src/only-here.txt");
    assert_eq!(team.read(&format!("../linked/{}", task_path(&id))), copy);
    assert!(!team.path(&format!("../linked/{LAYER}/.locks")).exists());
}

#[test]
fn a_project_in_a_subfolder_works_without_git_on_the_path() {
    let mut team = Project::team();
    team.git("-C .. init -q -b main");
    team.git("-C .. add -A");
    team.git("-C .. commit -q -m Start");
    team.git("worktree add -q ../linked");
    team.set_env("PATH", "");
    let id = field(&team.ok(&format!("-C ../linked/project/src {}", enqueue_line("dev", ""))), 1);
    assert!(team.inbox("dev").contains(&id));
}

#[test]
fn a_damaged_record_stops_only_itself() {
    let team = Project::team();
    let [merged, cut] = [(); 2].map(|()| team.enqueue("dev", ""));
    let sound = team.enqueue("dev", "--title '<<<<<<< HEAD'");
    let text = team.read(&task_path(&merged));
    team.write(
        &task_path(&merged),
        text.replace("  \"revision\": 1,\n", "<<<<<<< HEAD\n  \"revision\": 1,\n=======\n>>>>>>> other\n"),
    );
    team.write(&task_path(&cut), &text[..100]);
    team.write(&task_path(&format!("{sound} copy")), &text);
    team.write(&format!("{LAYER}/tasks/.DS_Store"), [0, 1, 2]);

    team.refused(
        &format!("task claim {merged}"),
        &format!("{} is damaged: it holds merge conflict markers", task_path(&merged)),
    );
    team.refused(&format!("task show {}", &cut[14..]), &format!("{} is damaged", task_path(&cut)));
    for line in [
        format!("task claim {sound}"),
        "task list --state queued".to_owned(),
        "task next --department design".to_owned(),
    ] {
        let ran = team.run(&line);
        let named = [&merged, &cut, &format!("{sound} copy")].iter().all(|id| ran.stderr.contains(&task_path(id)));
        assert!(ran.code == Some(0) && named && !ran.stdout.contains("NO_TASKS"), "{ran:?}");
    }
    team.ok("session begin-switch --department dev --reason asked");
    assert!(team.inbox("dev").contains("3 task file(s) are damaged"));

    team.write(&task_path(&merged), text);
    assert_eq!(field(&team.ok("task list --state queued"), 0), merged);
}

#[test]
fn two_clones_merge_without_a_conflict_or_a_loss() {
    for style in ["merge", "diff3"] {
        let team = Project::team();
        team.commit("Add the layer");
        team.git("clone -q . ../clone");
        let mut ids = Vec::new();
        for place in [".", "../clone"] {
            ids.push(field(&team.ok(&format!("-C {place} {}", enqueue_line("dev", ""))), 1));
            team.ok(&format!("-C {place} task claim {}", ids.last().unwrap()));
            let event = field(&team.ok(&format!("-C {place} {EVENT} --fact 'from {place}'")), 3);
            team.ok(&format!("-C {place} mistake add --title 'In {place}' --wrong same --right same --event {event}"));
            team.git(&format!("-C {place} add -A"));
            team.git(&format!("-C {place} commit -q -m Work"));
        }
        team.git(&format!("-c merge.conflictStyle={style} pull -q --no-rebase --no-edit ../clone"));

        assert_eq!(team.json("mistake list")["total"], 2);
        let examined = team.run("doctor");
        assert!(examined.code == Some(1) && examined.stdout.contains("double_claim"), "{examined:?}");
        let week = team.read(&field(&team.ok(&format!("{EVENT} --fact merged")), 4));
        for once in ["fact:from . ", "fact:from ../clone", "fact:merged", "formal-log:start", "# dev · log"] {
            assert_eq!(week.matches(once).count(), 1, "{once} in {week}");
        }
        let released = team.run(&format!("task release {}", ids[1]));
        assert!(!released.stderr.contains("EDIT_KEPT"), "{released:?}");
        assert!(ids.iter().all(|id| team.inbox("dev").matches(&format!("`{id}`")).count() == 1));
        team.ok("doctor");
    }
}

#[test]
fn what_git_does_right_after_our_write_is_seen_by_the_next_command() {
    let team = Project::team();
    let reopened = team.enqueue("design", "");
    let while_queued = team.read(&task_path(&reopened));
    for _ in 0..15 {
        team.ok(&format!("task resolve {reopened} --state abandoned --reason r --evidence e {AS_LEAD}"));
        let_the_cache_settle(&team);
        let removed = team.enqueue("dev", "");
        let pulled = team.multiply(&removed, 1).remove(0);
        // Git changes a file by removing it and making another. Without their copies, the files are in force.
        team.lose(&task_path(&reopened));
        team.write(&task_path(&reopened), &while_queued);
        team.lose(&task_path(&removed));

        team.enqueue("test", "");
        assert!(team.inbox("dev").contains(&pulled) && !team.inbox("dev").contains(&removed));
        assert!(team.inbox("design").contains(&reopened));
    }
}

#[test]
fn a_touch_is_no_change_and_a_disguised_edit_is_one() {
    let team = Project::team();
    let (closed, open) = (team.acknowledged("dev", ""), team.enqueue("dev", ""));
    let_the_cache_settle(&team);
    let (before, files) = (team.ok("task list"), team.files());
    files.iter().for_each(|(path, bytes)| fs::write(team.root.join(path), bytes).unwrap());
    let ran = team.run("task list");
    assert_eq!([ran.stdout, ran.stderr], [before.as_str(), ""]);

    let_the_cache_settle(&team);
    for id in [&closed, &open] {
        let path = team.path(&task_path(id));
        let modified = path.metadata().unwrap().modified().unwrap();
        team.write(&task_path(id), team.read(&task_path(id)).replace("\"Export\"", "\"Import\""));
        File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    }
    assert_eq!(team.json(&format!("task show {closed}"))["task"]["title"], "Import");
    assert_eq!(team.ok("task list"), before.replace("Export", "Import"));
}

#[test]
fn among_many_open_tasks_a_change_sees_a_file_that_was_edited_in_place() {
    let team = Project::team();
    let many = team.multiply(&team.enqueue("dev", ""), 150);
    let_the_cache_settle(&team);
    let cache = || std::fs::read(team.path(&format!("{LAYER}/.locks/tasks-open.cache"))).unwrap();
    let before = cache();
    team.ok(&format!("{EVENT} --fact 'concerns no task'"));
    assert_eq!(cache(), before);

    team.write(&task_path(&many[149]), "{");
    let noted = team.run(&format!("task note {} --text progress", many[0]));
    assert!(noted.stderr.contains(&format!("TASK_DAMAGED | {}", task_path(&many[149]))), "{}", noted.stderr);
}

#[test]
fn a_lost_or_torn_cache_changes_nothing_but_time() {
    let team = Project::team();
    let closed = team.acknowledged("dev", "");
    team.multiply(&closed, 30);
    team.enqueue("dev", &format!("--after {closed}"));
    let_the_cache_settle(&team);
    let seen = || [team.ok("task list"), team.ok("task next --department dev"), team.ok("task show 01-00000A")];
    let expected = seen();
    for name in ["open", "closed", "keys"] {
        let path = team.path(&format!("{LAYER}/.locks/tasks-{name}.cache"));
        let sound = fs::read(&path).unwrap();
        let flipped = sound.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == sound.len() / 2)).collect();
        for bytes in [sound[..sound.len() / 2].to_vec(), flipped, Vec::new()] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(seen(), expected, "{name}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_git_folder_stops_nothing_and_a_read_only_project_stops_only_changes() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.commit("Add the layer");
    fs::remove_dir_all(team.path(&format!("{LAYER}/.locks"))).unwrap();
    // Permissions mean nothing to root, so under root the commands run as nobody, from a copy that nobody can reach.
    let (is_root, executable) = (team.root.metadata().unwrap().uid() == 0, team.outside().join("agent-team"));
    assert!(team.program("cp").arg(team.command("").get_program()).arg(&executable).status().unwrap().success());
    let run = |line: &str| {
        let mut command = team.program(&executable);
        if is_root {
            command.uid(65534).gid(65534);
        }
        Ran::from(command.args(shlex::split(line).unwrap()).output().unwrap())
    };
    let chmod =
        |mode: &str, path: &str| assert!(team.program("chmod").args(["-R", mode, path]).status().unwrap().success());

    chmod("a+rX,a-w", "..");
    for line in [
        "task list",
        &format!("task show {id}"),
        "session show",
        "status",
        "onboard --department dev",
        "log list",
        "doctor",
    ] {
        assert_eq!(run(line).code, Some(0), "{line}: {:?}", run(line));
    }
    let refused = run(&format!("task claim {id}"));
    assert!(refused.code == Some(2) && refused.stderr.contains(".locks"), "{refused:?}");

    chmod("a+w", "docs");
    for line in [
        format!("task claim {id}"),
        format!("{EVENT} --fact sandboxed"),
        "session begin-switch --department dev --reason r".into(),
    ] {
        assert_eq!(run(&line).code, Some(0), "{line}");
    }
    chmod("u+w", "..");
}

#[test]
fn chinese_and_emoji_come_back_exactly_in_any_locale() {
    let team = Project::team_with("", &["lead", "dev", "test"]);
    team.write("成果 📦/账单 1.txt", "x");
    let id = team.claimed("开发部", "--title '导出 📤 账单'");
    team.ok(&format!("task complete {id} --artifact '成果 📦/账单 1.txt' {CHECKED}"));
    assert_eq!(field(&team.ok("task list"), 3), "导出 📤 账单");
    assert_eq!(team.task(&id)["artifacts"][0], "成果 📦/账单 1.txt");
}

#[test]
fn a_crlf_clone_reads_like_the_original_and_its_digests_match() {
    let team = Project::team();
    let made = team.completed("dev", "");
    let audit = team.enqueue("test", &format!("--reviews {made}"));
    team.audit(&audit, "pass");
    let week = field(&team.ok(&format!("{EVENT} --fact before")), 4);
    team.commit("Work");
    team.git("clone -q -c core.autocrlf=true . ../clone");
    for file in
        [task_path(&made), team.task(&audit)["report"].as_str().unwrap().to_owned(), format!("{LAYER}/sessions.json")]
    {
        team.write(&format!("../clone/{file}"), format!("\u{feff}{}", team.read(&format!("../clone/{file}"))));
    }
    assert_eq!(team.json("-C ../clone doctor")["findings"], serde_json::json!([]));
    let ran = team.run(&format!("-C ../clone task ack {made} {audit} {AS_LEAD}"));
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    team.ok(&format!("-C ../clone {EVENT} --fact after"));
    let text = team.read(&format!("../clone/{week}"));
    assert!(text.contains("fact:after") && text.matches('\n').count() == text.matches("\r\n").count(), "{text:?}");
}

#[cfg(unix)]
#[test]
fn a_link_to_the_project_or_a_move_changes_nothing_that_is_stored() {
    let mut team = Project::team();
    let (id, link) = (team.claimed("dev", ""), team.outside().join("link"));
    std::os::unix::fs::symlink(&team.root, &link).unwrap();
    std::os::unix::fs::symlink("src", team.path("source")).unwrap();
    let through = crate::support::quote(link.join("source/app.txt"));
    team.ok(&format!("-C {} task complete {id} --artifact {through} {CHECKED}", crate::support::quote(&link)));
    assert_eq!(team.task(&id)["artifacts"][0], "src/app.txt");

    let moved = team.outside().join("moved");
    fs::rename(&team.root, &moved).unwrap();
    team.root = moved;
    team.ok(&format!("task ack {id} {AS_LEAD}"));
    let outside = team.outside().display().to_string();
    assert!(team.files().values().all(|bytes| !String::from_utf8_lossy(bytes).contains(&outside)));
}

#[cfg(unix)]
#[test]
fn no_link_in_the_layer_is_written_through() {
    let team = Project::team();
    team.write("../elsewhere/file", "mine\n");
    let replace = |relative: &str, target: &str| {
        let path = team.path(&format!("{LAYER}/{relative}"));
        let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        std::os::unix::fs::symlink(team.outside().join(target), path).unwrap();
    };
    replace("departments/design/inbox.md", "elsewhere/file");
    replace(".locks/tasks-open.cache", "elsewhere/file");
    let ran = team.run(&enqueue_line("dev", ""));
    assert!(ran.stderr.contains("TASK_INDEX_STALE") && team.inbox("dev").contains(&field(&ran.stdout, 1)), "{ran:?}");
    replace("departments/dev/logs", "elsewhere");
    team.refused(&format!("{EVENT} --fact x"), "is a link");
    replace("tasks", "elsewhere");
    team.refused(&enqueue_line("dev", ""), "is a link");
    assert_eq!(
        (team.read("../elsewhere/file").as_str(), team.path("../elsewhere").read_dir().unwrap().count()),
        ("mine\n", 1)
    );
}

#[cfg(debug_assertions)]
#[test]
fn nothing_is_written_unlocked_and_a_killed_holder_frees_the_lock() {
    let mut team = Project::team();
    team.set_env("AGENT_TEAM_TEST_FAULT", "lock:denied");
    let before = team.files();
    for line in [enqueue_line("dev", ""), format!("{EVENT} --fact x")] {
        let ran = team.run(&line);
        assert!(
            ran.code == Some(2) && ran.stderr.contains("nothing is written unlocked") && team.files() == before,
            "{ran:?}"
        );
    }
    team.set_env("AGENT_TEAM_TEST_FAULT", "rename:abort");
    assert_ne!(team.run(&enqueue_line("dev", "")).code, Some(0));
    team.set_env("AGENT_TEAM_TEST_FAULT", "");
    team.enqueue("dev", "");
    assert_eq!(team.path(&format!("{LAYER}/tasks")).read_dir().unwrap().count(), 1);
}

#[test]
fn reads_wait_for_no_lock() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    let lock = File::open(team.path(&format!("{LAYER}/.locks/tasks.lock"))).unwrap();
    lock.lock().unwrap();
    for line in
        ["task list", &format!("task show {id}"), "task next --department dev", "onboard --department dev", "status"]
    {
        team.ok(line);
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_with_its_state_whole() {
    let team = Project::team();
    team.multiply(&team.acknowledged("dev", ""), 1500);
    let mut list = team.command("task list").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(list.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let ran = Ran::from(list.wait_with_output().unwrap());
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));

    let complete = format!("task complete {} --artifact src {CHECKED}", team.claimed("dev", ""));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(team.command(&complete).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    assert!(team.ok(&complete).starts_with("TASK_STATE_NOOP | completed"));
}

#[cfg(unix)]
#[test]
fn a_change_goes_through_with_its_standard_streams_closed() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    let mut shell = team.program("sh");
    shell.args(["-c", r#""$0" task claim "$1" <&- >&- 2>&-"#, env!("CARGO_BIN_EXE_agent-team"), &id]);
    assert!(shell.status().unwrap().success());
    assert_eq!(team.task(&id)["execution_state"], "claimed");
    assert_eq!(team.read(&format!("{LAYER}/.locks/tasks.lock")), "");
}

#[test]
fn among_hundreds_of_open_tasks_a_change_still_repairs_every_inbox() {
    let team = Project::team();
    team.multiply(&team.enqueue("design", ""), 200);
    team.write(&format!("{LAYER}/departments/test/inbox.md"), "");
    let id = team.enqueue("dev", "");
    assert!(team.inbox("dev").contains(&id));
    assert_eq!(team.json("doctor")["findings"], serde_json::json!([]));
}

#[test]
fn words_typed_into_a_generated_file_are_kept_aside() {
    let team = Project::team();
    let (id, inbox) = (team.enqueue("dev", ""), format!("{LAYER}/departments/dev/inbox.md"));
    let into_row = |row: &str| team.inbox("dev").replace(" · Export\n", row).into_bytes();
    let typed = [into_row(" · Export (ask first)\n"), into_row(" · ask first · Export\n"), b"\xb5\xc4 notes".to_vec()];
    for bytes in typed {
        team.write(&inbox, &bytes);
        let warning = team.run(&enqueue_line("design", "")).stderr;
        let copy = warning.lines().find(|line| line.starts_with("EDIT_KEPT")).unwrap().rsplit(' ').next().unwrap();
        assert_eq!(fs::read(team.path(copy)).unwrap(), bytes);
        assert!(team.inbox("dev").contains(&format!("{id}.json) · Export\n")));
    }
}
