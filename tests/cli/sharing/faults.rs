//! A remote that is away, refuses, hangs, or has lost its branch. Each gets a message of its own and loses nothing.

use std::io::{Read, Write};
use std::net::TcpListener;

use super::*;

/// Has a task wait to be sent while the remote is at `address`, and then sends it. Returns what the failed sync said.
fn fails_at(team: &Project, address: &str, title: &str) -> String {
    let id = team.enqueue("dev", &format!("--title {title}"));
    team.git(&format!("remote set-url origin {address}"));
    let before = team.files();
    let ran = team.run("sync");
    assert!(ran.code == Some(4) && ran.stdout.is_empty() && team.files() == before, "{ran:?}");
    team.ok(&format!("task note {id} --text Offline"));
    assert!(agent_team::store::Layer::open(&team.root).unwrap().last_exchange().fault.is_some());
    team.git("remote set-url origin ../remote.git");
    assert_eq!(team.ok("sync"), "SYNC_OK | origin | received=0 | sent=1\n");
    ran.stderr
}

#[test]
fn a_remote_that_is_away_wants_a_login_or_hangs_exits_4_and_says_which() {
    let mut team = shared_team();
    assert!(fails_at(&team, "../unplugged.git", "Away").contains("origin cannot be reached"));

    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let mut request = Vec::new();
            let mut byte = [0];
            while !request.ends_with(b"\r\n\r\n") && stream.read_exact(&mut byte).is_ok() {
                request.extend(byte);
            }
            let _ = stream.write_all(
                b"HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm=x\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
            );
        }
    });
    assert!(fails_at(&team, &format!("http://{address}/team.git"), "Missing").contains("origin wants a login"));
    let said = fails_at(&team, &format!("http://ana:hunter2@{address}/team.git"), "Wrong");
    assert!(said.contains("origin wants a login") && !said.contains("hunter2"), "{said}");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    team.git(&format!("remote set-url origin git://{}/team.git", silent.local_addr().unwrap()));
    team.set_env("AGENT_TEAM_REMOTE_TIMEOUT", "1");
    let ran = team.run("sync");
    assert!(ran.code == Some(4) && ran.stderr.contains("origin gave no answer for 1 s"), "{ran:?}");
}

#[test]
#[cfg(unix)]
fn a_refused_push_changes_nothing_and_a_reader_can_still_join() {
    let team = with_remote(Project::team());
    team.remote_hook("pre-receive", Some("echo 'Protected by policy' >&2; exit 1"));
    assert!(team.refused(SHARE, "origin refused the push").contains("Protected by policy"));
    assert_eq!(team.git("status --porcelain"), "");
    team.refused("sync", "not shared");

    team.remote_hook("pre-receive", None);
    let team = shared(team);
    team.remote_hook("pre-receive", Some("exit 1"));
    let clone = team.joined_clone("reader");
    let id = clone.propose("From a reader");
    clone.refused("sync", "origin refused the push");
    team.remote_hook("pre-receive", None);
    clone.ok("sync");
    team.ok("sync");
    assert_eq!(team.task(&id), clone.task(&id));
}

#[test]
#[cfg(unix)]
fn a_push_whose_reply_is_lost_is_found_on_the_remote_and_not_made_again() {
    let team = shared_team();
    let commits = || team.on_remote("rev-list --count agent-team").parse::<usize>().unwrap();
    let before = commits();
    team.remote_hook("reference-transaction", Some(r#"[ "$1" != committed ] || kill -9 $PPID"#));
    team.enqueue("dev", "");
    assert_eq!(team.ok("sync"), "SYNC_OK | origin | received=0 | sent=1\n");
    assert_eq!(commits(), before + 1);
}

#[test]
fn a_branch_that_was_rewritten_or_deleted_is_put_back_only_on_the_users_word() {
    let team = shared_team();
    let clone = team.joined_clone("second");
    let mut ids = Vec::new();
    for (change, how) in
        [("refs/heads/agent-team agent-team~", "was rewritten"), ("-d refs/heads/agent-team", "was deleted")]
    {
        ids.push(team.enqueue("dev", &format!("--title 'Before it {how}'")));
        team.ok("sync");
        clone.ok("sync");
        ids.push(clone.propose(&format!("Unsent when it {how}")));
        team.on_remote(&format!("update-ref {change}"));
        let refs = team.on_remote("for-each-ref");
        assert!(team.refused("sync", how).contains("share --remote"));
        team.refused("share", how);
        assert_eq!(team.on_remote("for-each-ref"), refs);
        team.ok("share --remote origin");
        clone.refused("sync", "was rewritten");
        clone.ok("share --remote origin");
        team.ok("sync");
        assert_eq!(clone.records(), team.records());
    }
    let fresh = team.joined_clone("third");
    ids.iter().for_each(|id| drop(fresh.task(id)));
    team.on_remote("update-ref -d refs/heads/agent-team");
    let late = team.fresh_clone("");
    late.refused("sync", "the team is shared, but there is no branch agent-team on origin");
    late.refused("share --remote origin", "has not joined");
}

#[test]
fn a_branch_of_code_or_of_another_team_is_left_alone() {
    let team = with_remote(Project::team());
    team.git("push -q origin main:agent-team");
    team.refused(SHARE, "holds no team");
    let other = shared_team();
    team.git(&format!("remote add other {}", quote(other.remote_folder())));
    team.refused("share --remote other", "holds another team");
    team.refused("sync --remote other", "holds another team");
}
