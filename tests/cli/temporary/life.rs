//! The ordinary path, and what the commands say along it.

use serde_json::{Value, json};

use super::*;
use crate::support::{LAYER, fixture, task_path};

#[cfg(unix)]
#[test]
fn the_manual_runs_as_printed_in_9_calls_from_enqueue_to_the_archive_receipt() {
    let page = include_str!("../../../docs/outsourcing.md").replace("\r\n", "\n");
    let blocks = page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let script: String = blocks.collect();
    let flags = script.split_whitespace().filter(|word| word.starts_with("--")).count();
    assert!(script.matches("agent-team ").count() == 9 && flags <= 25, "{flags} flags");

    let project = repository();
    let folder = std::path::Path::new(project.command("").get_program()).parent().unwrap().to_owned();
    let script = format!("set -euo pipefail\nPATH={}:$PATH\n{script}\necho $T", quote(folder));
    let ran = crate::support::Ran::from(project.program("bash").args(["-c", &script]).output().unwrap());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let case = Case { id: ran.stdout.lines().last().unwrap().to_owned(), project };
    case.assert_gone();
    assert_eq!(case.git("show main:export/month.csv"), "date,amount");
    assert_eq!(case.temp()["integration"]["tree_oid"], case.git("rev-parse main^{tree}"));
    assert_eq!(case.temp()["temporary_session"]["state"], "archived");
    assert_eq!(case.json("task list --open")["total"], 0);
    assert_eq!(case.git("status --porcelain -- :!docs"), "", "no tracked file had to change");
    let task = case.task(&case.id);
    assert_eq!([&task["artifacts"], &task["unverified"]], [&json!(["export"]), &json!(["none"])]);
    assert_eq!(case.json("doctor")["findings"], json!([]));
}

#[test]
fn following_show_leads_from_provision_to_the_end_and_each_step_can_be_repeated() {
    let mut case = Case::new();
    case.project.set_env("AGENT_TEAM_ACTOR", "lead/lead-1");
    let digest = value(&case.step(PROVISION), "rule_sha256");
    assert!(case.step("show").contains(&digest) && case.inbox("dev").contains("outsourced"));
    case.work("export/month.csv", "a,b\n");
    let mut taken = Vec::new();
    let blanks = [
        ("USER_MESSAGE", "fine"),
        ("=MESSAGE", "=closed"),
        ("THREAD", "temp-1"),
        ("COMMIT", "HEAD"),
        ("WHERE_KNOWLEDGE_WENT", "logged"),
    ];
    while let Some(printed) = case.next().strip_prefix("agent-team ") {
        let line = &blanks.iter().fold(printed.to_owned(), |line, (blank, value)| line.replace(blank, value));
        if line != printed {
            case.refused(printed, "placeholder");
        }
        taken.push(line.split(' ').nth(1).unwrap().to_owned());
        let (receipt, files) = (case.ok(line), case.files());
        assert_eq!(case.ok(line), format!("{} | idempotent\n", receipt.trim()));
        assert!(case.files() == files, "{line} wrote again");
        if receipt.starts_with("TEMP_INTEGRATE_OK") {
            assert!(case.next().starts_with("agent-team task claim"));
            case.give_verdict(&value(&receipt, "audit"), "pass");
        }
    }
    assert_eq!(taken.join(" "), "session-mark deliver integrate land session-mark");
    assert_eq!(field(&case.step("show"), 2), "done");
}

#[test]
fn the_caller_is_told_whom_to_ask_and_whom_to_tell() {
    let case = Case::new().active();
    let later = case.enqueue("design", &format!("--after {}", case.id));
    case.work("export/a", "a");
    assert!(case.run(&case.line("candidate")).stderr.starts_with("FIRST | show the user the candidate"));
    case.step("accept --state confirmed --evidence fine");
    assert!(case.run(&case.line("submit --evidence tried")).stderr.starts_with("HANDOFF | to:lead"));
    case.step(&format!("acknowledge {AS_LEAD}"));
    case.pass();
    assert!(case.run(&case.line("promote")).stderr.contains(&format!("{later} can go ahead")));
}

#[test]
fn any_execution_department_is_a_parent_with_a_rule_for_its_role() {
    let project = Project::team_with("--language zh", &["lead", "design", "review"]);
    project.commit("Start");
    let audit = project.enqueue("review", ASKED);
    project.refused(&format!("temporary {PROVISION} {audit}"), "only an execution department");
    let case = Case { id: project.enqueue("design", ASKED), project };
    case.step(&format!("{PROVISION} --current-brief '画图\n## 允许写入\n- src'"));
    let rule = case.read(&case.inside(".agent-team/临时执行规则.md"));
    assert!(
        rule.contains("设计部的质量标准") && !rule.contains("conventions.md") && rule.contains(&case.inside("")[..43])
    );
    assert_eq!(rule.matches("\n## 允许写入").count(), 1, "the brief stays text");
    case.step(&case.confirmation());
    case.work("export/图.svg", "<svg/>");
    case.hand_in();
    case.pass();
    case.finish();
    assert_eq!(case.read("export/图.svg"), "<svg/>");
}

#[test]
fn the_log_command_in_the_rule_file_files_an_event_under_the_task() {
    let case = Case::new().active();
    let rule = case.read(&case.inside(".agent-team/rules.md"));
    let line = rule.split('`').find_map(|code| code.strip_prefix("agent-team ").filter(|it| it.starts_with("log")));
    let line = line.unwrap().replace("PATH", "src/app.txt");
    case.ok(&line);
    assert!(case.ok(&format!("log list --task-id {}", case.id)).contains("TEXT"));
    let week = case.path(&format!("{LAYER}/departments/dev/logs")).read_dir().unwrap().next().unwrap().unwrap();
    assert!(std::fs::read_to_string(week.path()).unwrap().contains(&format!("temporary-task:{}", case.id)));
    case.refused(&format!("{line} --executor-id other"), "--executor-id must be");
}

#[test]
fn steps_that_need_no_git_work_without_it() {
    let case = Case::new();
    case.step(PROVISION);
    let confirm = case.confirmation();
    case.step(&confirm);
    case.work("export/a", "a");
    case.step("candidate");
    std::fs::rename(case.path(".git"), case.outside().join("git")).unwrap();
    for rest in [
        "show",
        "accept --state delegated --evidence yes",
        "review --decision pass --evidence read",
        "session-mark --state standby --evidence idle",
        &confirm,
        "pause --reason lunch",
        "abandon --evidence no",
    ] {
        assert_eq!(case.command(&case.line(rest)).env("PATH", "").output().unwrap().status.code(), Some(0), "{rest}");
    }
    case.refused(&case.line(CLEANUP), "not in a git checkout");
}

#[test]
fn a_freeze_allows_only_what_stops_work() {
    let case = Case::new().active();
    let other = case.enqueue("design", ASKED);
    case.ok(&format!("task freeze-new-work {AS_LEAD} --evidence enough"));
    case.refused(&format!("temporary {PROVISION} {other}"), "P0_FREEZE_ACTIVE");
    case.no("candidate", "P0_FREEZE_ACTIVE");
    case.step("session-mark --state standby --evidence idle");
    case.no(&case.confirmation(), "P0_FREEZE_ACTIVE");
    case.step("pause --reason frozen");
    assert!(case.run(&case.line("pause --reason frozen")).stderr.starts_with("FIRST | new work is frozen"));
    assert!(case.step("show").contains("first: new work is frozen"));
    case.no("resume --evidence go", "P0_FREEZE_ACTIVE");
    case.step("abandon --evidence stop");
    case.ok("temporary pending-archives");
}

#[test]
fn an_amendment_that_clashes_is_saved_and_can_be_taken_back() {
    let case = Case::new().active();
    let formal = case.enqueue("design", "");
    case.ok(&format!("task declare-impact {formal} --write-path art"));
    case.ok(&format!("task claim {formal}"));
    assert!(case.not_now("amend --write-path export --write-path art").contains("admission:unsafe"));
    assert_eq!(case.task(&case.id)["execution_state"], "blocked");
    let receipt = case.step("amend --write-path export --current-brief 'Only CSV'");
    assert_eq!(case.temp()["rule"]["digest"], value(&receipt, "rule_sha256"));
    case.step("resume --evidence clear");
    case.step(&case.confirmation());
    let history = case.task(&case.id)["history"].to_string();
    assert!(history.contains("Export the month as CSV") && case.temp()["brief_revision"] == 3);
}

#[cfg(unix)]
#[test]
fn a_note_can_be_added_while_git_runs_and_is_kept() {
    let case = Case::new();
    let program = quote(case.command("").get_program());
    case.write(".git/hooks/post-checkout", format!("#!/bin/sh\n{program} task note {} --text meanwhile\n", case.id));
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(case.path(".git/hooks/post-checkout"), executable).unwrap();
    case.step(PROVISION);
    let task = case.task(&case.id);
    assert!(task["history"].to_string().contains("meanwhile") && task["execution_state"] == "claimed");
}

/// Loads a record of the Python scripts, after `edit`, into a Chinese team.
fn older(name: &str, edit: impl FnOnce(&mut Value)) -> Case {
    let project = Project::team_with("--language zh", &["lead", "dev", "test"]);
    let text = std::fs::read_to_string(fixture(&format!("temporary-tasks-1.4/{name}.json"))).unwrap();
    let mut record: Value = serde_json::from_str(&text).unwrap();
    edit(&mut record["temporary_executor"]);
    let id = record["task_id"].as_str().unwrap().to_owned();
    project.write(&task_path(&id), record.to_string());
    Case { project, id }
}

#[test]
fn older_records_load_and_keep_every_key() {
    assert_eq!(field(&older("archived", |_| ()).step("show"), 2), "done");
    let case = older("submitted", |temp| {
        for object in ["workspace", "operation", "candidate", "absorption", "rule"] {
            temp[object]["later"] = json!({"a": [1]});
        }
    });
    let mut expected = case.temp();
    case.step(&format!("acknowledge {AS_LEAD}"));
    expected["promotion_state"] = "reviewing".into();
    assert_eq!(case.temp(), expected);
}

#[test]
fn what_an_older_record_cannot_prove_is_decided_again() {
    let case = older("archived", |temp| {
        for (object, key) in [
            ("", "promotion_operation"),
            ("", "cleanup_operation"),
            ("/operation", "history"),
            ("/operation", "request_digest"),
            ("/user_acceptance", "candidate_digest"),
            ("/integration", "test_task_id"),
        ] {
            temp.pointer_mut(object).unwrap().as_object_mut().unwrap().remove(key).unwrap();
        }
        (temp["promotion_state"], temp["workspace"]["state"]) = ("ready".into(), "ready".into());
        temp["temporary_session"]["state"] = "standby".into();
    });
    case.step("absorb --scope preflight --evidence listed");
    let temp = case.temp();
    assert_eq!([&temp["promotion_state"], &temp["user_acceptance"]["state"]], ["reviewing", "pending"]);
    assert_eq!(temp["operation"]["history"][0]["via"], "legacy-normalize");
    assert!(temp["integration"].is_null() && temp["unproven_integration"]["result"] == "pass");
}

#[test]
fn the_session_is_told_why_its_work_came_back() {
    let case = Case::new().active().taken_over();
    let ran = case.run(&case.line(&format!("rework --evidence 'add the header row' {AS_LEAD}")));
    assert!(ran.stderr.contains("why its work came back: add the header row"), "{ran:?}");
    assert_eq!(case.task(&case.id)["history"].as_array().unwrap().last().unwrap()["by"], "lead/lead-1");
    case.step(&case.confirmation());
    assert!(case.step("show").contains("\nsent back: add the header row\n"));
}
