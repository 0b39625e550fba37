//! `share`, its undo, and joining.

use super::*;

fn tracked(project: &Project) -> String {
    project.git("-c core.quotePath=false ls-files docs/collaboration")
}

/// Runs the command that `share` prints.
fn commit_as_told(project: &Project, shared: &Ran) {
    let command = shared.stderr.lines().find_map(|line| line.strip_prefix("Commit the move: ")).unwrap();
    command.split(" && ").for_each(|step| drop(project.git(step.strip_prefix("git ").unwrap())));
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn sharing_moves_the_records_to_the_branch_and_leaves_the_rest_with_the_code() {
    let team = Project::team();
    let id = team.completed("dev", "");
    team.write(&format!("{LAYER}/checks.toml"), "[checks.unit]\nrun = \"true\"\n");
    let team = with_remote(team);
    team.write("src/unpushed.txt", "not for the remote\n");
    team.commit("Work");
    let code = team.on_remote("rev-parse main");

    let before = team.files();
    let preview = team.run(&format!("{SHARE} --dry-run"));
    assert!(preview.stdout.starts_with("SHARE_DRY_RUN | records:origin/agent-team | files=8 |"), "{preview:?}");
    assert!(preview.stderr.contains("Whoever can read that remote can read them"), "{preview:?}");
    assert!(team.files() == before && team.git("status --porcelain").is_empty());
    assert_eq!(team.on_remote("for-each-ref --format=%(refname)"), "refs/heads/main");

    let ran = team.run(SHARE);
    assert_eq!(ran.stdout, "SHARE_OK | records:origin/agent-team | files=8 | sent=8 | untracked=8\n", "{ran:?}");
    assert!(ran.stderr.contains("Whoever can read that remote can read them"));
    commit_as_told(&team, &ran);
    let handovers = ["design", "dev", "lead", "test"].map(|name| format!("departments/{name}/handover.md\n")).concat();
    let task = format!("tasks/{}/{id}.json", &id[id.len() - 2..]);
    let on_branch = format!("{handovers}dispatch-control.json\nmistakes.md\nsessions.json\n{task}\nteam.json");
    assert_eq!(team.on_remote("ls-tree -r --name-only agent-team"), on_branch);
    assert_eq!(team.on_remote("rev-parse main"), code);
    assert_eq!(team.on_remote("rev-list --max-parents=0 agent-team main").lines().count(), 2);
    let tracked = tracked(&team);
    assert!(tracked.contains("role.md") && tracked.contains("checks.toml") && !tracked.contains("sessions.json"));

    let tip = team.on_remote("rev-parse agent-team");
    let again = team.run(SHARE);
    assert!(again.stdout.ends_with("sent=0 | untracked=0\n") && !again.stderr.contains("Commit the"), "{again:?}");
    assert_eq!(team.on_remote("rev-parse agent-team"), tip);
    team.enqueue("dev", "--title Import");
    assert_eq!(team.git("status --porcelain"), "");
    assert_eq!(team.run("doctor").code, Some(0));
}

#[test]
fn an_agent_shares_only_with_the_users_words() {
    let mut team = with_remote(Project::team());
    team.refused("sync", "this team is not shared");
    team.refused("share --remote upstream", "git has no remote \"upstream\"; it has origin");
    team.set_env("AGENT_TEAM_ACTOR", "lead/lead-1");
    team.ok(&format!("{SHARE} --dry-run"));
    team.refused(SHARE, "--evidence is missing");
    team.refused(&format!("{SHARE} --evidence TEXT"), "placeholder");
    assert_eq!(team.on_remote("for-each-ref --format=%(refname)"), "refs/heads/main");
    team.ok(&format!("{SHARE} --evidence 'Yes, push them'"));
    team.refused("share --undo", "--evidence is missing");
}

#[test]
fn a_fresh_clone_says_that_it_has_not_joined_and_then_has_everything() {
    let team = Project::team_with("--language zh", &["lead", "dev", "test"]);
    let id = team.completed("dev", "");
    team.audit(&team.enqueue("test", &format!("--reviews {id}")), "pass");
    team.write(&format!("{LAYER}/专项结论/图.png"), [0x89, 0, 0xff, 13, 10]);
    let team = shared(with_remote(team));

    let clone = team.fresh_clone("");
    let commands =
        ["status", "task list", "onboard --department dev", "doctor --fix", "scaffold . --upgrade-collaboration"];
    for command in commands.into_iter().chain(["share", "share --undo", "board --export page.html"]) {
        assert!(clone.refused(command, "has not joined yet").ends_with("agent-team sync\n"), "{command}");
    }
    let tip = team.on_remote("rev-parse agent-team");
    assert_eq!(clone.ok("sync --name second"), "SYNC_JOINED | origin | received=10 | sent=0 | machine:second\n");
    assert_eq!(clone.records(), team.records());
    assert_eq!(clone.json("task list")["tasks"], team.json("task list")["tasks"]);
    assert_eq!(clone.ok("sync"), "SYNC_OK | origin | received=0 | sent=0\n");
    assert_eq!(team.on_remote("rev-parse agent-team"), tip);
    assert_eq!(clone.git("status --porcelain"), "");
    assert_eq!(clone.run("doctor").code, Some(0));
}

#[test]
fn shallow_and_partial_clones_and_one_with_another_name_for_the_remote_join() {
    let team = shared_team();
    team.on_remote("config uploadpack.allowFilter true");
    for flags in ["--no-local --depth 1", "--no-local --filter=blob:none", "--origin upstream"] {
        let clone = team.fresh_clone(flags);
        clone.ok("sync");
        let id = clone.propose(&format!("From {flags}"));
        clone.ok("sync");
        team.enqueue("design", &format!("--title 'For {flags}'"));
        team.ok("sync");
        clone.git("fetch -q");
        clone.ok("sync");
        assert_eq!(team.task(&id), clone.task(&id));
        assert_eq!(clone.records(), team.records());
    }
}

#[test]
fn a_clone_with_records_of_its_own_loses_none_whether_it_pulls_or_syncs_first() {
    let team = Project::team();
    let old = team.enqueue("dev", "");
    let team = with_remote(team);
    let [early, late] = [(); 2].map(|()| team.fresh_clone(""));
    let own = [(&early, "early"), (&late, "late")].map(|(clone, name)| {
        clone.ok(&format!("task note {old} --text 'A note from {name}'"));
        clone.write(&format!("{LAYER}/departments/design/handover.md"), format!("# Design\n\nTyped in {name}.\n"));
        clone.ok("onboard --department design");
        clone.enqueue("design", &format!("--title 'From {name}'"))
    });
    team.write(HANDOVER, "# Dev\n\nNewer than any commit.\n");
    let team = shared(team);

    assert!(early.run("sync").stderr.contains("SYNC_PULL"));
    for clone in [&early, &late] {
        clone.git("restore docs/collaboration");
        clone.git("pull -q --ff-only");
    }
    late.refused("status", "has not joined yet");
    for clone in [&late, &early, &team] {
        clone.ok("sync");
    }
    assert_eq!(early.records(), team.records());
    assert_eq!(late.records(), team.records());
    assert_eq!(team.read(HANDOVER), "# Dev\n\nNewer than any commit.\n");
    let all = team.records().into_values().collect::<String>();
    for words in ["A note from early", "A note from late", "Typed in early", "Typed in late", &own[0], &own[1]] {
        assert!(all.contains(words), "{words}");
    }
    let kept: Vec<_> = team.records().into_iter().filter(|(file, _)| file.contains("-conflict-")).collect();
    assert_eq!(kept.len(), 1, "{kept:?}");
    assert_eq!(late.git("status --porcelain"), "");
}

#[test]
fn without_a_remote_the_records_only_leave_the_code_branches() {
    let team = with_remote(Project::team());
    let id = team.enqueue("dev", "");
    let ran = team.run("share");
    assert_eq!(ran.stdout, "SHARE_OK | records:checkout | files=8 | sent=0 | untracked=7\n", "{ran:?}");
    commit_as_told(&team, &ran);
    team.git("push -q");
    assert_eq!(team.on_remote("for-each-ref --format=%(refname)"), "refs/heads/main");
    team.git("clean -fdxq");
    team.ok(&format!("task claim {id}"));
    team.refused("sync", "this team is not shared");
    let clone = team.fresh_clone("");
    clone.refused("status", "only the checkout that did so has them");
    clone.refused("share --remote origin", "only the checkout that did so has them");

    let team = shared(team);
    clone.git("pull -q");
    clone.ok("sync");
    assert_eq!(clone.task(&id)["execution_state"], "claimed");
    assert_eq!(clone.records(), team.records());
}

#[test]
fn undoing_loses_nothing_here_or_in_a_clone_that_pulls_it() {
    let team = with_remote(Project::team());
    let rules = team.read(&format!("{LAYER}/.gitignore"));
    let team = shared(team);
    let clone = team.joined_clone("second");
    let sent = clone.propose("Sent");
    clone.ok("sync");
    clone.ok(&format!("task note {sent} --text 'Never sent'"));
    let unsent = team.enqueue("dev", "--title Unsent");
    team.git("clean -fdxq");
    team.ok("status");
    let tip = team.on_remote("rev-parse agent-team");

    let before = team.files();
    assert!(team.ok("share --undo --dry-run").starts_with("SHARE_DRY_RUN | records:code") && team.files() == before);
    let ran = team.run("share --undo");
    assert!(ran.stdout.starts_with("SHARE_UNDONE | records:code | files=9"), "{ran:?}");
    commit_as_told(&team, &ran);
    team.git("push -q");
    assert_eq!(team.read(&format!("{LAYER}/.gitignore")), rules);
    assert!(tracked(&team).contains(&sent) && tracked(&team).contains(&unsent));
    assert_eq!(team.on_remote("rev-parse agent-team"), tip);
    team.ok("share --undo");
    assert_eq!(team.git("status --porcelain"), "");

    clone.git("pull -q");
    assert!(clone.ok(&format!("task show {sent}")).contains("Never sent"));
    for project in [&team, &clone, &team.fresh_clone("")] {
        project.refused("sync", "sharing was undone");
        project.ok(&format!("task show {unsent}"));
    }

    let team = shared(team);
    clone.git("pull -q");
    clone.ok("sync");
    team.ok("sync");
    assert!(team.ok(&format!("task show {sent}")).contains("Never sent"));
}
