//! A promotion that the main branch has lost again.

use super::*;

/// Promoted and absorbed. Also returns where the main branch was before.
fn promoted() -> (Case, String) {
    let case = Case::new().ready();
    let before = case.git("rev-parse main");
    case.step("promote");
    case.step(ABSORB);
    (case, before)
}

#[test]
fn it_is_named_and_stops_the_cleanup_and_what_depends_on_it_until_it_is_promoted_again() {
    let (case, before) = promoted();
    let dependent = case.enqueue("design", &format!("--after {}", case.id));
    case.git(&format!("reset -q --keep {before}"));
    let reconcile = format!("agent-team temporary reconcile {}", case.id);
    assert_eq!(case.findings("undone_promotion")[0]["remedy"], reconcile);
    assert_eq!(case.next(), reconcile);
    case.no(CLEANUP, "no longer holds its work");
    assert_eq!(field(&case.not_now("reconcile"), 2), "promotion-undone");
    assert!(!case.task(&case.id)["verified"].to_string().contains("is in main"));
    case.refused(&format!("task claim {dependent}"), &case.id);
    case.finish();
    assert_eq!(case.read("export/month.csv"), "a,b\n");
    case.ok(&format!("task claim {dependent}"));
}

#[test]
fn promoting_again_puts_it_back_and_the_user_may_give_it_up_instead() {
    let (case, before) = promoted();
    case.git(&format!("reset -q --keep {before}"));
    assert!(!case.step("promote").contains("idempotent") && case.path("export/month.csv").exists());
    case.git(&format!("reset -q --keep {before}"));
    case.not_now("reconcile");
    case.step("abandon --evidence 'message 30: leave it out'");
    case.step(CLEANUP);
    case.assert_gone();
}

#[test]
fn a_rebase_or_a_squash_of_the_main_branch_loses_nothing() {
    let (case, before) = promoted();
    let delivered = case.git("rev-parse main");
    case.git(&format!("reset -q --keep {before}"));
    case.work_on_main("src/app.txt", "pulled\n");
    case.git(&format!("cherry-pick {delivered}"));
    case.work_on_main("export/month.csv", "edited since\n");
    assert_eq!(case.findings("undone_promotion").len(), 0);
    case.git(&format!("reset -q --soft {before}"));
    case.work_on_main("export/month.csv", "a,b\n");
    case.step(CLEANUP);
}
