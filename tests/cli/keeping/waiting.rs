//! `task watch`, the board and the MCP server ride out a checkout.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::*;
use crate::board::Board;
use crate::support::Ran;

/// A team on `main`. The branch `earlier` has older records, and `bare` has no layer.
fn branches() -> (Project, String) {
    let team = Project::team();
    team.git("init -q -b main");
    team.git("add src docs/spec.md");
    team.git("commit -qm Code");
    team.git("branch bare");
    team.commit("Team");
    team.git("branch earlier");
    let id = team.claimed("dev", "--title Walrus");
    team.ok("session takeover --department design --thread-id design-2 --evidence lost");
    team.commit("Work");
    (team, id)
}

#[test]
fn a_waiter_outlives_checkouts_and_then_reports_its_work() {
    let (team, _) = branches();
    std::fs::remove_dir_all(team.path(&layer(".locks"))).unwrap();
    let mut watch = team.command("task watch --department design --timeout 120");
    let mut waiter = watch.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // Its first look at the layer makes the cache.
    while !team.path(&layer(".locks/tasks-open.cache")).exists() {
        assert!(waiter.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    for branch in ["earlier", "bare", "main"].repeat(15) {
        team.git(&format!("switch -q {branch}"));
        team.run("task list");
    }
    let id = team.enqueue("design", "");
    let ran = Ran::from(waiter.wait_with_output().unwrap());
    assert!(ran.code == Some(0) && ran.stdout.contains(&id), "{ran:?}");
}

#[test]
fn the_board_and_the_server_show_the_same_through_checkouts() {
    let (team, id) = branches();
    let board = Board::of(&team);
    let mut server = team.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    write!(input, "{}", crate::mcp::initialize("test")).unwrap();
    replies.next().unwrap().unwrap();
    let mut list = || {
        let params = json!({"name": "task_list", "arguments": {}});
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})).unwrap();
        serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap()["result"].to_string()
    };

    team.git("switch -q bare");
    assert!(list().contains("the team is on the branch"));
    team.git("switch -q main");
    std::thread::scope(|scope| {
        let git = scope
            .spawn(|| ["earlier", "main"].repeat(20).iter().for_each(|it| drop(team.git(&format!("switch -q {it}")))));
        loop {
            board.page("/", &["Walrus"]);
            let listed = list();
            assert!(listed.contains(&id) && listed.contains("in progress"), "{listed}");
            if git.is_finished() {
                break;
            }
        }
    });
    drop(input);
    assert!(server.wait().unwrap().success());
}
