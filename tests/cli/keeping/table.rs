//! A file against its safe copy: which is in force, when it is restored, and how the user accepts it.

use super::*;

/// A colleague's clone, in which these commands have run and been committed.
fn colleague(team: &Project, lines: &[String]) {
    team.git("clone -q . ../clone");
    lines.iter().for_each(|line| drop(team.ok(&format!("-C ../clone {line}"))));
    team.git("-C ../clone add -A");
    team.git("-C ../clone commit -qm Theirs");
    team.git("fetch -q ../clone main:theirs");
}

#[test]
fn what_git_merely_brought_is_in_force_and_leaves_nothing_behind() {
    let (team, id) = committed();
    let new_task = crate::support::enqueue_line("design", "--title Theirs");
    let takeover = "session takeover --department dev --thread-id dev-2 --evidence lost".to_owned();
    colleague(&team, &[format!("task claim {id}"), new_task, format!("{EVENT} --fact theirs"), takeover]);
    team.write(&format!("../clone/{HANDOVER}"), "Their notes.\n");
    team.git("-C ../clone commit -qam Handover");
    team.git("fetch -q ../clone main:theirs");
    let seen = || {
        let all =
            ["task list", "log list", "session show", "onboard --department dev"].map(|line| team.ok(line)).concat();
        ["Theirs", "theirs", "dev-2", "Their notes"].map(|word| all.contains(word))
    };

    team.git("switch -q theirs");
    assert_eq!((state(&team, &id).as_str(), seen(), files_behind(&team)), ("claimed", [true; 4], 0));
    team.git("switch -q main");
    assert_eq!((state(&team, &id).as_str(), seen(), files_behind(&team)), ("queued", [false; 4], 0));
}

#[test]
fn an_edit_by_hand_replaces_the_copy_so_that_scrubbed_text_is_gone() {
    let (team, id) = committed();
    team.ok(&format!("task note {id} --text hunter2"));
    team.ok("session takeover --department dev --thread-id dev-2 --evidence hunter2");
    let week = field(&team.ok(&format!("{EVENT} --fact hunter2")), 4);
    add_mistake(&team, "", "--title hunter2");
    let files = [task_path(&id), layer("sessions.json"), layer("mistakes.md"), week];
    for file in &files {
        replace(&team, file, &team.read(file).replace("hunter2", "scrubbed"));
    }
    team.ok("doctor");
    take_all_back(&team);
    team.ok("doctor --fix");
    for file in &files {
        let copy = std::fs::read_to_string(team.safe_copy(file).unwrap()).unwrap();
        assert!(copy.contains("scrubbed") && !copy.contains("hunter2") && team.read(file) == copy, "{file}");
    }
}

#[test]
fn a_mistake_can_be_added_or_taken_out_by_hand() {
    let (team, _) = committed();
    let file = layer("mistakes.md");
    team.ok(&format!("{EVENT} --fact corrected"));
    add_mistake(&team, "", "--title first");
    let with_one = team.read(&file);
    add_mistake(&team, "", "--title second");
    replace(&team, &file, &with_one);
    assert_eq!(team.json("mistake list")["total"], 1);
    replace(&team, &file, &format!("{with_one}\n## 2027-01-04 · [dev] · typed\n- Wrong: a\n- Right: b\n"));
    assert_eq!(team.json("mistake list")["total"], 2);
    take_all_back(&team);
    let listed = team.ok("mistake list");
    assert!(listed.contains("first") && listed.contains("typed") && !listed.contains("second"), "{listed}");
}

#[test]
fn versions_that_went_apart_are_merged_and_a_change_builds_on_that() {
    let (team, id) = committed();
    let refuse = format!("task authorize {id} --state user_rejected --evidence 'their no' {AS_LEAD}");
    colleague(&team, &[refuse, format!("{EVENT} --fact theirs")]);
    add_mistake(&team, "-C ../clone", "--title theirs");
    team.git("-C ../clone commit -qam Mistake");
    team.git("fetch -q ../clone main:theirs");
    team.ok(&format!("task note {id} --text 'our note'"));
    team.ok(&format!("{EVENT} --fact ours"));
    add_mistake(&team, "", "--title ours");
    team.git("stash -q -u");
    team.git("merge -q theirs");

    team.refused(&format!("task claim {id}"), "user");
    assert!(team.ok(&format!("task show {id}")).contains("our note"));
    assert!(team.json("log list")["total"] == 2 && team.json("mistake list")["total"] == 2);
    assert_eq!((files_behind(&team), team.git("status --porcelain")), (3, String::new()));
    team.ok(&format!("task note {id} --text later"));
    let record = team.read(&task_path(&id));
    assert!(["their no", "our note", "later"].iter().all(|words| record.contains(words)), "{record}");
    team.ok("doctor --fix");
    assert!(files_behind(&team) == 0 && team.json("log list")["total"] == 2);
}

#[test]
fn a_change_restores_what_only_we_hold() {
    let (team, id) = committed();
    team.ok(&format!("task claim {id}"));
    let new = team.enqueue("design", "");
    let week = field(&team.ok(&format!("{EVENT} --fact kept")), 4);
    take_all_back(&team);
    let ran = team.run(&crate::support::enqueue_line("test", ""));
    assert!(ran.stderr.contains("FILES_RESTORED"), "{ran:?}");
    assert!(team.task(&id)["execution_state"] == "claimed" && team.task(&new)["revision"] == 1);
    assert!(team.read(&week).contains("kept") && files_behind(&team) == 0);

    // This time no task is touched, and a read has come between.
    team.git(&format!("clean -qf {week}"));
    team.ok("status");
    team.ok(&format!("task note {id} --text again"));
    assert!(team.read(&week).contains("kept"));
}

#[test]
fn a_change_leaves_alone_what_git_has_and_everything_while_git_is_busy() {
    let (team, id) = committed();
    team.ok(&format!("task claim {id}"));
    team.git("stash -q");
    team.enqueue("design", "");
    assert_eq!(team.task(&id)["execution_state"], "queued");
    team.git("stash pop -q");

    team.ok(&format!("task note {id} --text 'only here'"));
    team.git("reset -q --hard");
    team.git("bisect start");
    team.enqueue("design", "");
    assert_eq!(team.task(&id)["execution_state"], "queued");
    team.git("bisect reset");
    team.enqueue("design", "");
    assert!(team.read(&task_path(&id)).contains("only here"));
}

#[test]
fn work_that_was_finished_on_a_branch_is_not_handed_out_again() {
    let (team, id) = committed();
    team.git("switch -qc feature");
    team.ok(&format!("task claim {id}"));
    team.ok(&format!("task complete {id} --artifact src {CHECKED}"));
    team.ok(&format!("task ack {id} {AS_LEAD}"));
    let only_there = team.acknowledged("dev", "--client-key once");
    team.commit("Finish");
    team.git("switch -q main");
    // With and without the cache, which keeps closed tasks apart once their files have settled.
    crate::field_faults::let_the_cache_settle(&team);
    for _ in 0..2 {
        assert!(team.ok("task next --department dev --claim").starts_with("NO_TASKS"));
        let repeated = team.ok(&crate::support::enqueue_line("dev", "--client-key once"));
        assert!(repeated.contains(&only_there) && files_behind(&team) == 2, "{repeated}");
        assert!(team.ok("status").contains("\n2 files are behind; safe copies are in force."));
        std::fs::remove_dir_all(team.path(&layer(".locks"))).unwrap();
    }
    assert_eq!(team.git("status --porcelain"), "");
}

#[test]
fn the_user_can_accept_the_files_as_they_are() {
    let (team, id) = committed();
    team.ok(&format!("task claim {id}"));
    let new = team.enqueue("design", "");
    team.ok(&format!("task freeze-new-work --evidence stop {AS_LEAD}"));
    take_all_back(&team);
    crate::field_faults::let_the_cache_settle(&team);
    team.refused("doctor --accept-files", "the user's decision");

    let accepted = team.json("doctor --accept-files --evidence 'forget today'")["accepted"].take();
    let backup = accepted["backup"].as_str().unwrap();
    assert_eq!(accepted["files"].as_array().unwrap().len(), 3);
    assert!(team.read(&format!("{backup}/tasks/{new}.json")).contains(&new));
    assert_eq!(team.read(&format!("{backup}/evidence.txt")), "forget today\n");
    assert!(state(&team, &id) == "queued" && !team.ok("task list").contains(&new) && files_behind(&team) == 0);
    team.ok(&format!("task claim {id}"));
    assert!(team.ok("doctor --accept-files --evidence again").contains("FILES_ACCEPTED | files=0"));
}

#[test]
fn a_damaged_file_is_not_hidden_by_its_copy_and_a_damaged_copy_hides_no_file() {
    let (team, id) = committed();
    let sound = team.read(&task_path(&id));
    replace(&team, &task_path(&id), "{");
    team.refused(&format!("task claim {id}"), "is damaged");
    std::fs::write(team.safe_copy(&task_path(&id)).unwrap(), "{").unwrap();
    replace(&team, &task_path(&id), &sound);
    assert_eq!(state(&team, &id), "queued");
    // A file that git has made and not yet filled.
    replace(&team, &task_path(&id), "");
    assert_eq!(state(&team, &id), "queued");
}

#[cfg(unix)]
#[test]
fn where_no_copy_can_be_kept_a_change_says_so_and_follows_no_link() {
    let (team, id) = committed();
    std::fs::remove_dir_all(team.path(".agent-team")).unwrap();
    std::fs::create_dir(team.path("../elsewhere")).unwrap();
    std::os::unix::fs::symlink("../elsewhere", team.path(".agent-team")).unwrap();
    let ran = team.run(&format!("task claim {id}"));
    assert!(ran.code == Some(0) && ran.stderr.contains("NO_SAFE_COPY"), "{ran:?}");
    assert_eq!(team.path("../elsewhere").read_dir().unwrap().count(), 0);
}
