//! Takes a running guest through its steps, one at a time.

use std::sync::Arc;
use std::time::Duration;

use lab_api::node::{Bootstrap, LabNodeStatus, Role, StepState, StepStatus};

use super::{Vm, bootstrap_secret, neighbours};
use crate::controller::pass::Pass;
use crate::controller::secrets::data_of;
use crate::guest::recipe::Circumstances;
use crate::guest::session::Session;
use crate::guest::sessions::Link;
use crate::guest::step::{self, Records, Step};
use crate::guest::{patience, recipe};
use crate::halt::{Class, Halt, Result};
use crate::plan::steps::{self, Next, Outcome, Record};

/// Succeeds once every step has.
pub async fn advance(vm: &mut Vm<'_>, disk: u64, status: &mut LabNodeStatus) -> Result<()> {
    let (node, pass, emulated) = (vm.node, vm.pass, vm.domain.emulated);
    let kubernetes = node.spec.kubernetes.as_ref();
    let circumstances = Circumstances {
        emulated,
        joined: vm.state.data.bootstrapped,
        grown_disk: (disk > vm.state.data.first_disk).then_some(disk),
        hosts: if vm.state.data.without_dns { neighbours::hosts_file(node, pass).await? } else { None },
    };
    let preparation = recipe::preparation(&node.spec, circumstances)?;
    status.bootstrap = vm.state.data.bootstrapped.then_some(Bootstrap::Done);
    status.summary.phase = Some("Booting".into());
    let (session, state) = (connect(vm)?, &mut vm.state);
    let guest = Guest { pass, records: step::records(&session).await?, session };

    let outcomes = recipe::BOOTSTRAP_STEPS.map(|name| guest.records.get(name).map(|record| record.outcome));
    if outcomes.contains(&Some(Outcome::Succeeded)) {
        state.data.bootstrapped = true;
        state.save(pass).await?;
        status.bootstrap = Some(Bootstrap::Done);
    }
    // A change to the spec must not start an earlier step under a running kubeadm.
    if !outcomes.contains(&Some(Outcome::Running)) {
        for step in &preparation {
            guest.run(step, status).await?;
        }
    }
    status.step = None;
    if state.data.bootstrapped || kubernetes.is_none_or(|kubernetes| kubernetes.role == Role::Bake) {
        return Ok(());
    }

    status.bootstrap = Some(Bootstrap::Awaiting);
    let Some(secret) = pass.secrets().get(&bootstrap_secret(&pass.key.name)).await? else {
        status.summary.phase = Some("Prepared".into());
        let wait = Halt::waiting("Prepared", "prepared, and waiting for its turn with kubeadm", patience(45, emulated));
        return Err(wait.advise("The LabCluster's status says what it waits for"));
    };
    let result = guest.run(&recipe::bootstrap(&data_of(&secret), emulated), status).await;
    if status.step.as_ref().is_some_and(|step| step.state == StepState::Running) {
        status.bootstrap = Some(Bootstrap::Running);
    }
    result
}

fn connect(vm: &Vm) -> Result<Arc<Session>> {
    let (domain, emulated) = (vm.owner.libvirt_name(), vm.domain.emulated);
    match vm.pass.context.sessions.ensure(&vm.pass.key, &vm.site.hypervisor, &domain, &vm.state.data.keys) {
        Link::Live(session) => Ok(session),
        Link::Connecting { last_error } => {
            let last_error = last_error.map(|error| format!("The last try ended with: {error}. ")).unwrap_or_default();
            let advice = format!(
                "{last_error}The image needs cloud-init, systemd and an SSH server, or else cloudInit.wait: false; the guest's console is in \
                 /var/log/libvirt/qemu/{domain}-serial.log on the host"
            );
            Err(Halt::waiting("Booting", "waiting for the guest to boot", patience(5, emulated)).advise(advice).brief())
        }
    }
}

struct Guest<'a> {
    pass: &'a Pass,
    session: Arc<Session>,
    records: Records,
}

impl Guest<'_> {
    async fn run(&self, step: &Step, status: &mut LabNodeStatus) -> Result<()> {
        let (inputs, known) = (step.digest(), self.records.get(step.name));
        let (record, retry_in) = match (steps::next(known, &inputs), known) {
            (Next::Start { attempt }, _) => {
                step::start(&self.session, step, attempt).await?;
                let failure = known.and_then(|record| record.failure.clone()).filter(|_| attempt > 1);
                (Record { attempt, inputs, outcome: Outcome::Running, failure }, None)
            }
            (Next::Wait, Some(record)) => (record.clone(), None),
            (Next::RetryIn(left), Some(record)) => (record.clone(), Some(left)),
            _ => return Ok(()),
        };
        if retry_in.is_none() {
            self.pass.context.sessions.watch_step(&self.pass.key, self.session.clone(), step.name);
        }
        status.summary.phase = Some(step.reason.into());
        status.step = Some(StepStatus {
            name: step.name.into(),
            state: if retry_in.is_none() { StepState::Running } else { StepState::Failed },
            attempt: record.attempt,
            exit_code: record.failure.as_ref().map(|failure| failure.exit_code),
            output: record.failure.as_ref().map(|failure| failure.output.clone()),
        });
        Err(halt_for(step, &record).recheck_in(retry_in.unwrap_or(Duration::from_secs(30))))
    }
}

fn halt_for(step: &Step, record: &Record) -> Halt {
    // The guest enforces the step's own deadline.
    let Some(failure) = &record.failure else { return Halt::following(step.reason, step.doing) };
    let failed = format!("the step {} exited with {}", step.name, failure.exit_code);
    let mut halt = match &failure.cause {
        Some((reason, text)) => Halt::following(reason, format!("{failed}: {text}")),
        None => {
            let mut lines = failure.output.lines().rev();
            let telling = lines
                .clone()
                .find(|line| line.to_lowercase().contains("error") && !line.contains("stack trace"))
                .or(lines.next());
            Halt::following(
                "StepFailed",
                format!("{failed}, and is tried again; status.step has its output: {}", telling.unwrap_or_default()),
            )
        }
    };
    if record.is_stuck() {
        halt.class = Class::Stalled;
    }
    halt
}
