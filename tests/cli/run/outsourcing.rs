//! The session of an outsourced task.

use super::*;

#[test]
fn a_provisioned_task_gets_its_session_in_its_workspace_and_only_the_user_accepts_its_work() {
    let project = team();
    project.commit("Start");
    let id = project.enqueue("dev", "--authorization-state user_confirmed --authorization-evidence 'message 12'");
    project.ok(&format!("temporary provision {id} --write-path export --scan-boundary-evidence 'no watcher'"));
    project.host_script(json!([
        {"when": "^.*can go on", "do": [{"run": "agent-team temporary submit {task}"}]},
        {"do": [
            {"run": "pwd; mkdir -p export; echo more >> export/a.csv; git add export; git commit -qm Export"},
            {"run": "agent-team temporary deliver {task} --commit HEAD --evidence 'the user: fine'"},
            {"run": "agent-team temporary candidate {task}"},
        ]},
    ]));
    let session = || project.task(&id)["temporary_executor"]["temporary_session"].take();
    assert_eq!(outcomes(&until_idle(&project, "--host codex")), ["progress"]);
    let results = host_file(&project, "results");
    assert!(
        results.contains(&format!("/workspaces/{id}\n")) && results.contains("cannot record the user's acceptance"),
        "{results}"
    );
    let first = session()["thread_id"].as_str().unwrap().to_owned();
    assert!(host_file(&project, &format!("sessions/{first}")).contains("export"), "it was given its rules");
    assert_eq!(entry(&project, "dev")["step"], "pending");

    std::fs::remove_file(project.path(&format!("../host/sessions/{first}"))).unwrap();
    project.ok(&format!("reply {id} --yes"));
    assert_eq!(outcomes(&until_idle(&project, "--host codex")), ["progress"], "{}", host_file(&project, "results"));
    assert_eq!(project.task(&id)["temporary_executor"]["promotion_state"], "submitted");
    assert_ne!(session()["thread_id"], first);

    project.ok(&format!("temporary abandon {id} --evidence 'message 30'"));
    project.ok(&format!("temporary cleanup {id} --evidence done"));
    let output = until_idle(&project, "--host codex");
    assert!(output.contains("RUN_SESSION_CLOSED") && outcomes(&output).is_empty(), "{output}");
    assert_eq!(session()["state"], "archived");
}
