//! The name of each command that changes a record.

use super::words;

words! {
    /// A task's history holds these words, and also those of later versions.
    Action {
        Enqueue = "enqueue",
        Propose = "propose",
        /// The user's request to the lead
        Tell = "tell",
        Accept = "accept",
        Decline = "decline",
        Claim = "claim",
        Note = "note",
        Block = "block",
        Wait = "wait",
        /// A question to the user that belongs to no work
        Ask = "ask",
        Answer = "answer",
        /// The department that asked such a question has seen its answer. `task ack` gives this.
        Heard = "heard",
        Resume = "resume",
        Release = "release",
        /// The task's checks were run
        Check = "check",
        Complete = "complete",
        Ack = "ack",
        /// An audit is acknowledged because the lead has settled the work that it judged. It follows from another command.
        AckWithWork = "ack-with-work",
        /// An audit's failure stops holding the work up. It follows from another command.
        Lift = "lift",
        Rework = "rework",
        Trial = "trial",
        Amend = "amend",
        Authorize = "authorize",
        /// The user stops work that has begun.
        Stop = "stop",
        Resolve = "resolve",
        Supersede = "supersede",
        DeclareImpact = "declare-impact",
        /// Two versions of the record were merged. No command gives this or the next.
        Merge = "merge",
        /// A merge found keys that were changed by hand.
        Edit = "edit",
        /// The lead has seen what lost in a merge.
        AckMerge = "ack-merge",
        /// The machine that holds the department from which a task was moved has seen that. A sync gives this and the next.
        SeeMove = "see-move",
        /// A task that was outsourced before the team was shared has its workspace on this machine.
        LocateWorkspace = "locate-workspace",
        Provision = "temporary-provision",
        ResetProvision = "temporary-reset-failed-provision",
        MarkSession = "temporary-session-mark",
        AmendOutsourced = "temporary-amend",
        PauseOutsourced = "temporary-pause",
        ResumeOutsourced = "temporary-resume",
        Candidate = "temporary-candidate",
        AcceptCandidate = "temporary-accept",
        ReviewCandidate = "temporary-review",
        Submit = "temporary-submit",
        ReceiveDelivery = "temporary-acknowledge",
        ReworkOutsourced = "temporary-rework",
        Integrate = "temporary-integrate",
        RecordTest = "temporary-record-integration-test",
        /// Checks renewed a test that the main branch had outdated. `integrate`, `promote` and `land` do this.
        Retest = "temporary-retest",
        Promote = "temporary-promote",
        Absorb = "temporary-absorb",
        Abandon = "temporary-abandon",
        Cleanup = "temporary-cleanup",
        Reconcile = "temporary-reconcile",
        Freeze = "freeze-new-work",
        Unfreeze = "unfreeze-new-work",
        /// Registering, switching or taking over a session
        ChangeSession = "session",
        SetNotification = "set-notification",
        RetireSession = "retire",
        UseExperts = "expert-use",
        AddDepartments = "add-roles",
        DeactivateDepartments = "deactivate-roles",
        Log = "log",
    }
}
