//! Too few tasks are ready at a time to keep the threads busy.

use paradyn_model::Path;

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::Site;
use crate::signal::{REGION_TIME, SLEEP_CODE, TASK_TIME, WAIT_REGION, WORK_CODE};
use crate::waits::Kind;
use crate::window::Window;
use crate::words::{count, in_code, percent};

/// A region runs on tasks if they take this part of its elapsed time.
const MOSTLY_TASKS: f64 = 0.4;

pub struct LowTaskParallelism;

impl Hypothesis for LowTaskParallelism {
    fn name(&self) -> &str {
        "LowTaskParallelism"
    }

    fn parent(&self) -> Option<&'static str> {
        Some(super::WAITING)
    }

    fn threshold(&self) -> f64 {
        0.1
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        let (tasks, elapsed) = (window.of(TASK_TIME)?, window.of(REGION_TIME)?);
        let runs_on_tasks = |region: &&Path| tasks.row(region) > MOSTLY_TASKS * elapsed.row(region);
        Some(window.parallel_regions().into_iter().filter(runs_on_tasks).cloned().collect())
    }

    fn share(&self, window: &Window, region: &Path) -> Option<f64> {
        let locks: f64 = window.waits_in(Some(region), &[Kind::Lock]).iter().map(|w| w.1).sum();
        window.share(window.own_wait(window.of(WAIT_REGION)?.row(region) - locks)?)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (region, window) = (case.suspect, case.window.clone());
        let mut waits = window.waits_in(Some(region), &[Kind::Barrier]);
        waits.extend(window.waits(&[Kind::Tasks])?);
        waits.iter().any(|(object, _)| !case.is_covered(object)).then(|| case.cite(WAIT_REGION))?;
        let (tasks, elapsed) = (case.cite(TASK_TIME)?, case.cite(REGION_TIME)?);
        let is_task = |(path, _): &(&Path, f64)| elapsed.row(path) == 0.0;
        let task = tasks.rows(2).into_iter().find(is_task).map_or(region, |(task, _)| task);
        let all = window.team()?.all;
        let pair = match all.sleep > all.work {
            true => SLEEP_CODE.into(),
            false => WORK_CODE.on(&case.within(Some(region))),
        };
        let code = case.hottest(pair).or_else(|| case.hottest(WORK_CODE));
        Some(Explanation {
            source: Site::of(task).source(),
            symptom: format!(
                "Threads find no task for {} of their time in the region at {}.",
                percent(case.share),
                Site::of(region)
            ),
            cause: format!(
                "Of the tasks at {}, {} run at a time on {} threads; they spend their time {}.",
                Site::of(task),
                count(tasks.row(region) / elapsed.row(region)),
                count(window.roster.team_size),
                in_code(code.as_ref())
            ),
            advice: "Remove a taskwait or a dependence that is not needed, or split the longest \
                     tasks. `-e task_graph` and `paradyn-fe tasks` show the critical path."
                .to_owned(),
            saving: Some(case.share),
            ..Explanation::of_waits(code.as_ref(), waits)
        })
    }
}
