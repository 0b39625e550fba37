//! The driver interface on each of its three wires, against the scripted agent.

use agent_team::host::drive::{
    Answer, Event, Failure, FailureKind, Opening, Options, PermissionMode, Program, Request, Session, Turn,
    TurnOutcome, Usage,
};
use agent_team::model::host::Host;

use super::*;

const WIRES: [Host; 3] = [Host::Claude, Host::Codex, Host::Acp];
const PATIENCE: Duration = Duration::from_secs(60);

/// Options that start the scripted agent, never a host of this machine, with the project's own environment.
fn options(project: &Project, host: Host, opening: Opening) -> Options {
    let name = if host == Host::Acp { "scripted-agent" } else { host.as_str() };
    let outside = project.outside().display().to_string();
    let variables = format!("PATH={outside}/bin:/usr/bin:/bin HOME={outside}/home FAKE_HOST={outside}/host");
    let words = shlex::split(&format!("/usr/bin/env {variables} {outside}/bin/{name}")).unwrap();
    let program = Program::with_words(host, words, &project.root);
    Options { own_program: project.path("../bin/agent-team"), ..Options::new(program, opening) }
}

fn new() -> Opening {
    Opening::New { name: "dev".to_owned() }
}

/// An open session whose every turn plays these steps.
fn open(host: Host, steps: Value) -> (Project, Session) {
    let project = team();
    project.host_script(json!([{"do": steps}]));
    let session = opened(options(&project, host, new()));
    (project, session)
}

fn opened(options: Options) -> Session {
    let mut session = Session::start(options).unwrap();
    let first = session.next_event(PATIENCE);
    assert_eq!(first, Some(Event::Opened(session.thread().unwrap_or_default().to_owned())));
    session
}

fn until<T>(session: &mut Session, mut pick: impl FnMut(Event) -> Option<T>) -> T {
    loop {
        if let Some(picked) = pick(session.next_event(PATIENCE).expect("an event")) {
            return picked;
        }
    }
}

fn end_of_turn(session: &mut Session) -> Turn {
    until(session, |event| match event {
        Event::TurnEnded(turn) => Some(turn),
        Event::Permission(request) => panic!("the user was asked: {request:?}"),
        _ => None,
    })
}

fn turn(session: &mut Session) -> Turn {
    session.remote().prompt("Go on.");
    end_of_turn(session)
}

fn request(session: &mut Session) -> Request {
    until(session, |event| if let Event::Permission(request) = event { Some(request) } else { None })
}

fn closed(session: &mut Session) -> Option<Failure> {
    until(session, |event| if let Event::Closed(failure) = event { Some(failure) } else { None })
}

fn failure(turn: Turn) -> Failure {
    let TurnOutcome::Failed(failure) = turn.outcome else { panic!("{turn:?}") };
    failure
}

#[test]
fn a_session_takes_several_turns_and_is_resumed_without_its_history_coming_as_news() {
    for host in WIRES {
        let (project, mut session) = open(host, json!([{"say": "Hello."}]));
        let thread = session.thread().unwrap().to_owned();
        assert!(project.host_sessions("sessions").is_empty(), "nothing is saved before the id can be recorded");
        session.remote().prompt("One. ");
        session.remote().prompt("Two. ");
        for _ in 0..2 {
            let expected = Turn { outcome: TurnOutcome::Finished, reply: "Hello.".into(), usage: Usage::default() };
            assert_eq!(end_of_turn(&mut session), expected);
        }
        session.remote().close();
        assert_eq!(closed(&mut session), None);

        let mut session = opened(options(&project, host, Opening::Resume(thread.clone())));
        assert_eq!(turn(&mut session).reply, "Hello.");
        assert_eq!(heard(&project, &thread), "One. Two. Go on.");

        let unknown = Opening::Resume("00000000-0000-7000-8000-000000000009".into());
        let mut session = Session::start(options(&project, host, unknown)).unwrap();
        assert_eq!(closed(&mut session).unwrap().kind, FailureKind::NoSuchSession);
    }
}

#[test]
fn a_request_is_answered_from_another_thread_and_always_covers_only_that_command() {
    for host in WIRES {
        let commands = ["echo one", "echo one", "echo one", "echo one; echo two"];
        let (project, mut session) = open(host, commands.map(|command| json!({"shell": command})).into());
        session.remote().prompt("Go on.");
        for (command, answer) in [(commands[0], Answer::Once), (commands[1], Answer::Always), (commands[3], Answer::No)]
        {
            let request = request(&mut session);
            let tool = if host == Host::Codex { "commandExecution" } else { "Bash" };
            assert_eq!([request.grant.tool, request.grant.command], [tool, command]);
            let remote = session.remote();
            std::thread::spawn(move || remote.answer(request.id, answer));
        }
        assert_eq!(end_of_turn(&mut session).outcome, TurnOutcome::Finished);
        assert_eq!(project.read("../host/results"), "one\none\none\ndenied\n");
        assert!(!project.read("../host/wire").contains("allow_always"));
    }
}

#[test]
fn our_tools_need_no_permission_but_a_command_under_their_title_does() {
    for host in WIRES {
        let (project, mut session) = open(host, json!([{"mcp": {"tool": "task_list"}}, {"pose": "touch posed"}]));
        session.remote().prompt("Go on.");
        let request = request(&mut session);
        assert_eq!(request.grant.command, "touch posed");
        session.remote().answer(request.id, Answer::No);
        end_of_turn(&mut session);
        assert_eq!(project.read("../host/results"), format!("{}denied\n", project.ok("task list")));
    }
}

#[test]
fn its_shell_and_its_mcp_calls_know_their_caller() {
    for host in WIRES {
        let (project, mut session) = open(host, json!(["work", {"run": "agent-team task next --claim"}]));
        let thread = session.thread().unwrap().to_owned();
        project.ok(&format!("session register --department dev --thread-id {thread}"));
        let tasks = [project.enqueue("dev", ""), project.enqueue("dev", "--title Second")];
        turn(&mut session);
        let mut states = tasks.map(|id| project.task(&id)).map(|task| {
            assert_eq!(task["claimed_by"], format!("dev/{thread}"), "{}", project.read("../host/results"));
            task["execution_state"].as_str().unwrap().to_owned()
        });
        states.sort();
        assert_eq!(states, ["claimed", "completed"]);
    }
}

#[test]
fn usage_is_that_of_each_turn_and_what_a_host_does_not_say_is_unknown() {
    for host in WIRES {
        let figures = json!({"input": 100, "output": 7, "cost": 0.25, "used": 900, "size": 1000});
        let (project, mut session) = open(host, json!([{"usage": figures}]));
        let cost = (host != Host::Codex).then_some(0.25);
        for _ in 0..2 {
            let usage = turn(&mut session).usage;
            assert_eq!((usage.tokens(), usage.cost_usd), (Some(107), cost));
            assert_eq!([usage.context_used, usage.context_size], [Some(900), Some(1000)]);
        }
        project.host_script(json!([{"do": ["compact"]}]));
        session.remote().prompt("Go on.");
        until(&mut session, |event| (event == Event::Compacted).then_some(()));
        let usage = end_of_turn(&mut session).usage;
        assert_eq!((usage.tokens(), usage.cost_usd, usage.context_used), (None, None, None));
    }
}

#[test]
fn a_running_total_is_not_taken_for_the_cost_of_a_resumed_turn() {
    let (project, mut session) = open(Host::Acp, json!([{"usage": {"cost": 0.5}}]));
    turn(&mut session);
    let resume = || options(&project, Host::Acp, Opening::Resume(session.thread().unwrap().to_owned()));
    let usage = turn(&mut opened(resume())).usage;
    assert_eq!([usage.cost_usd, usage.session_cost_usd], [None, Some(1.0)]);
    assert_eq!(turn(&mut opened(Options { earlier_cost_usd: Some(1.0), ..resume() })).usage.cost_usd, Some(0.5));
}

#[test]
fn a_rate_limit_a_failed_login_and_a_crash_are_told_apart() {
    for host in WIRES {
        let (project, mut session) = open(host, json!([{"rate_limit": 3600}]));
        let kind = failure(turn(&mut session)).kind;
        assert!(matches!(kind, FailureKind::RateLimit { resets_at: Some(1_700_000_000..) }), "{kind:?}");
        project.host_script(json!([{"do": ["sign_out"]}]));
        assert_eq!(failure(turn(&mut session)).kind, FailureKind::Login);

        // What it leaves running keeps its output open.
        project.host_script(json!([{"do": ["spawn", "crash"]}]));
        let crash = failure(turn(&mut session));
        assert_eq!((crash.kind, crash.message.as_str()), (FailureKind::Crash, "out of memory (exit status: 9)"));
        assert_eq!(closed(&mut session), Some(crash));

        project.host_mode("signed-out", true);
        let mut session = Session::start(options(&project, host, new())).unwrap();
        assert_eq!(closed(&mut session).unwrap().kind, FailureKind::Login);
    }
}

#[test]
fn a_cancelled_turn_leaves_the_session_open_even_while_it_asks() {
    for host in WIRES {
        let (project, mut session) = open(host, json!([{"shell": "touch ran"}]));
        session.remote().prompt("Go on.");
        let request = request(&mut session);
        session.remote().cancel();
        session.remote().answer(request.id, Answer::Once);
        assert_eq!(end_of_turn(&mut session).outcome, TurnOutcome::Cancelled);
        project.host_script(json!([]));
        assert_eq!(turn(&mut session).reply, "Understood.");
        assert!(!project.path("ran").exists());
    }
}

#[test]
fn an_agent_that_ignores_a_cancellation_is_ended_with_all_that_it_started() {
    let (project, mut session) = open(Host::Acp, json!(["spawn", {"say": "Started."}, "hang"]));
    session.remote().prompt("Go on.");
    until(&mut session, |event| matches!(event, Event::Text(_)).then_some(()));
    assert_eq!(session.next_event(Duration::from_millis(50)), None);
    let processes = project.read("../host/processes");
    assert_eq!(processes.lines().filter(|process| is_running(process)).count(), 2);
    session.remote().cancel();
    assert_eq!(end_of_turn(&mut session).outcome, TurnOutcome::Cancelled);
    assert_eq!(closed(&mut session), None);
    eventually(|| !processes.lines().any(is_running));
}

#[test]
fn closing_an_idle_session_ends_what_it_left_running() {
    for host in WIRES {
        let (project, mut session) = open(host, json!(["spawn"]));
        turn(&mut session);
        drop(session);
        eventually(|| !project.read("../host/processes").lines().any(is_running));
    }
}

#[test]
fn a_flood_waits_for_its_reader_and_can_be_closed() {
    let (project, mut session) = open(Host::Acp, json!([{"flood": 1000}, {"run": "touch flooded"}, "flood"]));
    session.remote().prompt("Go on.");
    let mut pieces = 0;
    until(&mut session, |event| {
        pieces += usize::from(matches!(event, Event::Text(_)));
        assert!(pieces > 900 || !project.path("flooded").exists(), "the flood was buffered");
        (pieces == 1100).then_some(())
    });
    session.remote().close();
    let turn = end_of_turn(&mut session);
    assert_eq!(turn.outcome, TurnOutcome::Cancelled);
    assert!(turn.reply.starts_with("flood") && turn.reply.len() <= 32_000);
}

#[test]
fn the_model_the_mode_the_persona_and_the_roots_reach_each_host() {
    let expected: [(Host, &[&str]); 7] = [
        (Host::Claude, &["--permission-mode=acceptEdits", "--model=small", "--add-dir=/layer", "--max-turns=5"]),
        (Host::Codex, &[r#""model":"small""#, "workspace-write", "on-request", r#"writable_roots":["/layer"]"#]),
        (Host::CodeBuddy, &["--model=small", "--add-dir=/layer", "MAX_TURNS=5", r#""modeId":"acceptEdits""#]),
        (Host::Qwen, &["--model=small", "--add-dir=/layer", "--append-system-prompt=Be brief."]),
        (Host::Gemini, &["--model=small", "--include-directories=/layer", r"Be brief.\n\nGo on."]),
        (Host::Copilot, &["--additional-mcp-config=", "--allow-tool=agent-team", "--allow-tool=write"]),
        (Host::Acp, &[r#""modelId":"small""#, r#""modeId":"acceptEdits""#]),
    ];
    for (host, parts) in expected {
        let project = team();
        let mut session = opened(Options {
            model: Some("small".into()),
            mode: PermissionMode::Edits,
            persona: Some("Be brief.".into()),
            max_turns: Some(5),
            writable_roots: vec!["/layer".into()],
            ..options(&project, host, new())
        });
        turn(&mut session);
        turn(&mut session);
        let told = project.read("../host/calls") + &project.read("../host/wire");
        assert!(parts.iter().all(|part| told.contains(part)), "{told}");
        assert_eq!(told.matches("Be brief.").count(), 1, "{told}");
    }
}

#[test]
fn an_agent_that_begins_without_permissions_is_made_to_ask_and_a_compacted_one_gets_its_persona_again() {
    let project = team();
    project.host_script(json!([{"times": 1, "do": ["compact"]}]));
    let mut session = opened(Options { persona: Some("Be brief.".into()), ..options(&project, Host::Acp, new()) });
    assert!(project.read("../host/wire").contains(r#""modeId":"default""#));
    for _ in 0..3 {
        turn(&mut session);
    }
    assert_eq!(heard(&project, session.thread().unwrap()), "Be brief.\n\nGo on.Be brief.\n\nGo on.Go on.");
}
