use clap::{Args, Subcommand};

use super::reply::Runner;
use crate::error::Result;
use crate::ops::temporary;

#[derive(Debug, Args)]
pub struct Group {
    /// Who acts, as DEPARTMENT/THREAD [default: AGENT_TEAM_ACTOR, then the host's session]
    #[arg(long, global = true, display_order = 899)]
    pub actor: Option<String>,
    #[command(subcommand)]
    pub command: TemporaryCommand,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum TemporaryCommand {
    /// Say where an outsourced task stands, with the command that comes next
    Show(temporary::Target),
    /// Say what a department's own task will change, so that outsourced work can run beside it
    DeclareImpact(temporary::DeclareImpact),
    /// Ask whether a task could be outsourced now; it changes nothing
    Preflight(temporary::Preflight),
    /// Give a task that the user wants outsourced its branch, worktree and rule file
    Provision(Box<temporary::Provision>),
    /// Record the temporary session: active once it has read its rules, and archived at the end
    SessionMark(temporary::SessionMark),
    /// Change the brief or the write paths; the candidate is void and the rules must be read again
    Amend(temporary::Amend),
    /// Stop the work for now; nothing is removed
    Pause(temporary::Pause),
    /// Go on after a pause, if admission still allows it
    Resume(temporary::Restart),
    /// Fix the workspace's clean head as the commit to deliver
    Candidate(temporary::FixCandidate),
    /// Record the user's answer to the candidate
    Accept(temporary::Accept),
    /// Record an independent review of the candidate, if the user asked for one
    Review(temporary::Review),
    /// Hand the accepted candidate to the lead, under a ref that keeps it
    Submit(temporary::OnCandidate),
    /// Take a delivery over, or close an abandoned task after its cleanup (lead)
    Acknowledge(temporary::Acknowledge),
    /// Send the work back for a new attempt; its files and commits stay
    Rework(temporary::Restart),
    /// Build the commit to be tested, and queue its audit with a report template (lead)
    Integrate(temporary::Integrate),
    /// Take an acknowledged audit's verdict as the test of its commit
    RecordIntegrationTest(Box<temporary::RecordTest>),
    /// Move the main branch to the tested tree
    Promote(temporary::Promote),
    /// Record that what the work taught is kept by its department and the project
    Absorb(temporary::Absorb),
    /// Give the task up, on the user's explicit word; nothing is removed
    Abandon(temporary::WithEvidence),
    /// Remove the worktree and its branch, keeping their commits and ignored files
    Cleanup(temporary::Cleanup),
    /// List the temporary sessions that still await an archive receipt
    PendingArchives,
    /// Get on after a crash, a deleted workspace or a moved project; with no task, for all
    Reconcile(temporary::AnyTask),
    /// Settle an interrupted provision
    ReconcileProvision(temporary::Target),
    /// Return a task whose provision made nothing to the queue
    ResetFailedProvision(temporary::WithEvidence),
    /// Write an edited rule file afresh; the session must confirm it again
    ReconcileRule(temporary::WithEvidence),
    /// Settle an interrupted promotion by what the main branch holds
    ReconcilePromotion(temporary::Target),
    /// Settle an interrupted cleanup
    ReconcileCleanup(temporary::Target),
}

impl TemporaryCommand {
    pub fn run(self, runner: &Runner) -> Result<u8> {
        match self {
            Self::Show(request) => runner.run(temporary::show, request),
            Self::DeclareImpact(request) => runner.run(temporary::declare_impact, request),
            Self::Preflight(request) => runner.run(temporary::preflight, request),
            Self::Provision(request) => runner.run(temporary::provision, *request),
            Self::SessionMark(request) => runner.run(temporary::session_mark, request),
            Self::Amend(request) => runner.run(temporary::amend, request),
            Self::Pause(request) => runner.run(temporary::pause, request),
            Self::Resume(request) => runner.run(temporary::resume, request),
            Self::Candidate(request) => runner.run(temporary::candidate, request),
            Self::Accept(request) => runner.run(temporary::accept, request),
            Self::Review(request) => runner.run(temporary::review, request),
            Self::Submit(request) => runner.run(temporary::submit, request),
            Self::Acknowledge(request) => runner.run(temporary::acknowledge, request),
            Self::Rework(request) => runner.run(temporary::rework, request),
            Self::Integrate(request) => runner.run(temporary::integrate, request),
            Self::RecordIntegrationTest(request) => runner.run(temporary::record_integration_test, *request),
            Self::Promote(request) => runner.run(temporary::promote, request),
            Self::Absorb(request) => runner.run(temporary::absorb, request),
            Self::Abandon(request) => runner.run(temporary::abandon, request),
            Self::Cleanup(request) => runner.run(temporary::cleanup, request),
            Self::PendingArchives => runner.run(temporary::pending_archives, ()),
            Self::Reconcile(request) => runner.run(temporary::reconcile, request),
            Self::ReconcileProvision(request) => runner.run(temporary::reconcile_provision, request),
            Self::ResetFailedProvision(request) => runner.run(temporary::reset_failed_provision, request),
            Self::ReconcileRule(request) => runner.run(temporary::reconcile_rule, request),
            Self::ReconcilePromotion(request) => runner.run(temporary::reconcile_promotion, request),
            Self::ReconcileCleanup(request) => runner.run(temporary::reconcile_cleanup, request),
        }
    }
}
