//! Consent, an answer and a trial's result count only for the words that were shown.

use crate::support::{AS_LEAD, Project, enqueue_line, field};

/// The offered step for the user's word, filled in, and the same without its guard.
fn offered(team: &Project, id: &str) -> (String, String) {
    let step = team.next_step(id).replace("USER_MESSAGE", "yes").replace("TEXT", "yes");
    let (unguarded, _) = step.split_once(" --shown ").unwrap();
    (format!("{step} {AS_LEAD}"), format!("{unguarded} {AS_LEAD}"))
}

/// Neither the old guard nor none will do after `reword`, not even once the new words have their answer.
#[track_caller]
fn only_the_new_guard_counts(team: &Project, id: &str, reword: &str, new_words: &str) {
    let (old, unguarded) = offered(team, id);
    team.ok(&format!("{reword} {AS_LEAD}"));
    team.refused(&old, new_words);
    let refusal = team.refused(&unguarded, new_words);
    let (new, _) = offered(team, id);
    assert!(new.contains(refusal.trim_end().rsplit_once("with ").unwrap().1), "{refusal}");
    team.ok(&new);
    team.refused(&unguarded, "has changed");
}

#[test]
fn a_yes_to_a_brief_that_was_replaced() {
    let team = Project::team();
    let id = team.enqueue("dev", "--authorization-state user_required");
    only_the_new_guard_counts(
        &team,
        &id,
        &format!("task amend {id} --details 'Delete it all' --reason r"),
        "Delete it",
    );
}

#[test]
fn an_answer_to_a_question_that_was_replaced_whoever_was_asked() {
    for addressee in ["--for user", "--for lead", ""] {
        let team = Project::team();
        let id = team.claimed("dev", "");
        team.ok(&format!("task wait {id} {addressee} --reason 'Keep a copy?'"));
        only_the_new_guard_counts(
            &team,
            &id,
            &format!("task wait {id} {addressee} --reason 'Delete it?'"),
            "Delete it?",
        );
    }
}

#[test]
fn a_verdict_on_a_trial_that_was_replaced() {
    let team = Project::team();
    let id = team.completed("dev", "");
    team.ok(&format!("task trial {id} --evidence 'Open the export' {AS_LEAD}"));
    only_the_new_guard_counts(&team, &id, &format!("task trial {id} --evidence 'Print it'"), "Print it");
}

#[test]
fn neither_a_no_nor_an_amendment_of_something_else_carries_a_yes_past_the_guard() {
    let team = Project::team();
    let id = team.enqueue("dev", "--authorization-state user_required");
    let (_, unguarded) = offered(&team, &id);
    team.ok(&format!("task amend {id} --details 'Delete it all' --reason r {AS_LEAD}"));
    team.ok(&format!("task authorize {id} --state user_rejected --evidence no {AS_LEAD}"));
    team.refused(&unguarded, "Delete it all");
    let amend = format!("task amend {id} --priority 0 --reason r --evidence yes {AS_LEAD}");
    let refusal = team.refused(&amend, "Delete it all");
    team.ok(&format!("{amend} {}", refusal.trim_end().rsplit_once("with ").unwrap().1));
    assert_eq!(team.task(&id)["authorization_state"], "user_confirmed");
}

#[test]
fn a_replacement_does_not_shed_the_users_refusal() {
    let team = Project::team();
    let old = team.enqueue("dev", "--authorization-state user_rejected --authorization-evidence no");
    let new = field(&team.ok(&enqueue_line("dev", &format!("--replaces {old} --authorization-state none"))), 1);
    team.refused(&format!("task claim {new}"), "needs the user's confirmation");
}

#[test]
fn a_flag_is_never_taken_for_a_value_and_no_value_is_dropped() {
    let team = Project::team();
    let (one, other) = (team.enqueue("dev", ""), team.enqueue("dev", ""));
    let sweep = format!("task resolve {AS_LEAD} --in-state queued --older-than 0 --state abandoned --reason r");
    team.refused(&format!("{sweep} --evidence --dry-run"), "--evidence");
    team.refused(&enqueue_line("test", &format!("--reviews {one} --reviews {other}")), "--reviews");
}
