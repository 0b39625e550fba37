//! Saying what a task will touch, and asking whether it could be outsourced now.

use super::job::{ForTask, OutsourcingJob, TemporaryChanged};
use crate::git::Repo;
use crate::model::rules::{AdmissionFacts, Command, TaskCommand};
use crate::model::task::{Admission, Footprint, Task};
use crate::model::team::Team;
use crate::model::temporary::Judgement;
use crate::ops::NOT_NOW;
use crate::ops::prelude::*;
use crate::ops::task::ImpactArgs;
use crate::views::refusal::with_remedy;

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct ImpactAt {
    #[command(flatten)]
    #[serde(flatten)]
    pub impact: ImpactArgs,
    /// The commit that the work starts from [default: HEAD]
    #[arg(long, value_name = "REVISION")]
    pub base_revision: Option<String>,
}

impl ImpactAt {
    /// The footprint, and the base as it was given.
    pub(super) fn checked(&self) -> Result<(Footprint, String)> {
        let mut faults = Faults::default();
        let footprint = faults.take(self.impact.footprint().and_then(without_effects));
        let base = faults.take(text::line_or("--base-revision", self.base_revision.as_deref(), 300, "HEAD"));
        faults.finish().map(|()| (footprint, base))
    }
}

pub(super) fn without_effects(footprint: Footprint) -> Result<Footprint> {
    if !footprint.has_external_effects() {
        return Ok(footprint);
    }
    Err(Error::invalid(
        "--external-effect must be none: work beside an outsourcing acts on nothing outside the project",
    )
    .hint("leave such a task to its department, at a time when nothing is outsourced"))
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct ManualArg {
    /// What the user said in letting the work start although `preflight` could not rule out a clash
    #[arg(long, value_name = "EVIDENCE")]
    pub manual_decision: Option<String>,
}

impl ManualArg {
    pub(super) fn checked(&self) -> Result<Option<String>> {
        self.manual_decision.as_deref().map(|given| evidence::line("--manual-decision", given)).transpose()
    }

    /// What admission needs to judge these write paths. It looks at every task, so the job's next save does too.
    pub(super) fn facts(
        &self,
        job: &mut OutsourcingJob,
        repo: &Repo,
        write_paths: &[String],
    ) -> Result<AdmissionFacts> {
        job.next_check = Check::AllTasks;
        Ok(AdmissionFacts { manual_decision: self.checked()?, checkout: repo.checkout(write_paths)? })
    }
}

pub(super) fn require_parent(team: &Team, task: &Task, given: Option<&str>) -> Result<()> {
    let named =
        given.map(|given| team.find(given).map_err(|error| error.at_flag("--parent-department"))).transpose()?;
    match named.filter(|(name, _)| *name != task.department) {
        None => Ok(()),
        Some((name, _)) => {
            Err(Error::invalid(format!("--parent-department is {name}, but the task belongs to {}", task.department)))
        }
    }
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct DeclareImpact {
    #[command(flatten)]
    #[serde(flatten)]
    pub impact: ImpactAt,
    /// Refuse unless the task is at this revision
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
}

pub fn declare_impact(call: &Call, request: ForTask<DeclareImpact>) -> Result<TemporaryChanged> {
    let (footprint, base) = request.flags.impact.checked()?;
    OutsourcingJob::run(call, Action::DeclareImpact, &request, |job| {
        let base = job.repo()?.resolve("--base-revision", &base)?;
        let command = Command::Task(
            job.id(),
            TaskCommand::DeclareImpact {
                footprint,
                base,
                revision: request.flags.expected_revision,
                asks_admission: true,
            }
            .into(),
        );
        job.save(|_| Ok(command))?;
        let verdict = job.task.impact_declaration.as_ref().map_or(Admission::Manual, |impact| impact.admission);
        let revision = format!("revision:{}", job.task.revision);
        Ok(receipt!("TEMP_IMPACT_OK", job.id(), revision, format!("admission:{verdict}")))
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Preflight {
    /// Refuse unless the task belongs to this department
    #[arg(long, value_name = "DEPARTMENT")]
    pub parent_department: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub impact: ImpactAt,
}

#[derive(Debug, Serialize)]
pub struct PreflightVerdict {
    pub task_id: TaskId,
    pub admission: Admission,
    pub reasons: Vec<String>,
    #[serde(skip)]
    description: String,
}

pub fn preflight(call: &Call, request: ForTask<Preflight>) -> Result<PreflightVerdict> {
    let (footprint, base) = request.flags.impact.checked()?;
    let mut snapshot = Snapshot::take(call, Check::AllTasks)?;
    snapshot.layer.dispatch()?.require_unfrozen()?;
    let task_id = snapshot.index.resolve(request.task.given())?;
    require_parent(&snapshot.team, &snapshot.index.read(task_id)?, request.flags.parent_department.as_deref())?;
    let repo = Repo::open(snapshot.layer.root())?;
    repo.resolve("--base-revision", &base)?;
    let judgement = Judgement::of(task_id, &footprint, snapshot.tasks(), &repo.checkout(&footprint.write_paths)?);
    if judgement.verdict != Admission::Safe {
        call.warn("NEXT", with_remedy(&judgement).hint.unwrap_or_default());
    }
    Ok(PreflightVerdict {
        task_id,
        admission: judgement.verdict,
        description: judgement.describe(),
        reasons: judgement.reasons,
    })
}

impl Outcome for PreflightVerdict {
    fn text(&self) -> String {
        receipt!(format!("TEMP_ADMISSION_{}", self.admission.as_str().to_uppercase()), self.task_id, self.description)
    }

    fn exit_code(&self) -> u8 {
        if self.admission == Admission::Safe { 0 } else { NOT_NOW }
    }
}
